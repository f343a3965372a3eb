//go:build linux

// Package cluster runs a throwaway two-node Slurm with the iotrace plugin, for tests and the demonstration.
//
// It lives in private network, mount, UTS, IPC and PID namespaces and one temporary folder. It adds no user to the
// machine, reaches no other Slurm, and leaves no process behind even if the program that started it is killed.
package cluster

import (
	_ "embed"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// Nodes are the names of the nodes, which are also their short host names.
var Nodes = []string{"n1", "n2"}

//go:embed setup.sh
var setupScript string

// Cluster is a running Slurm, with one iotrace daemon that serves both nodes.
type Cluster struct {
	User   User
	Socket string // where the plugin looks for the daemon

	config     Config
	dir        string
	owner      harness.T
	namespaces *namespaces
	daemon     *harness.Process
}

// Start returns a cluster whose nodes are idle. It ends with t.
func Start(t harness.T, config Config) *Cluster {
	t.Helper()
	harness.RequireRoot(t)
	// The cluster's user must be able to read what root sets up.
	defer syscall.Umask(syscall.Umask(0o022))
	c := &Cluster{User: newUser(), config: config, dir: harness.TempDir(t), owner: t}
	c.Socket = c.path("control.sock")
	c.writeFiles(t)
	c.namespaces = newNamespaces(t, config.OneCPU)
	c.Admin(t, "sh", "-c", setupScript, "setup", c.dir, config.Cgroups)

	munged := c.Start(t, c.rootCommand(t, "munged", "--foreground", "--force", "--key-file=/run/munge/key",
		"--pid-file=/run/munge/pid", "--seed-file=/run/munge/seed"))
	services := []*harness.Process{munged}
	await(t, "munged", services, func() bool { return c.Start(t, c.rootCommand(t, "munge", "-n")).Wait(t).Status == 0 })
	services = append(services, c.Start(t, c.rootCommand(t, "slurmctld", "-D")))
	for _, node := range Nodes {
		// A full host name, as on most clusters: labels must hold the short one.
		argv := []string{"sh", "-c", `hostname "$1.lab.test" && exec "$0" -D -N "$1"`, c.program(t, "slurmd"), node}
		if config.PIDNamespaces {
			// The shell stays, to reap each slurmstepd.
			argv = append([]string{"unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", `"$@" & wait`, "init"}, argv...)
		}
		cmd := c.rootCommand(t, argv...)
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUTS
		services = append(services, c.Start(t, cmd))
	}
	// Registered after the services, so that it runs first and spares the wait for each to stop.
	t.Cleanup(c.namespaces.destroy)

	c.StartDaemon(t)
	t.Cleanup(func() { c.StopDaemon(t) })
	await(t, "idle nodes", services, func() bool {
		states := c.Start(t, c.rootCommand(t, "sinfo", "--noheader", "--Node", "--format=%t")).Wait(t).Stdout
		return states == strings.Repeat("idle\n", len(Nodes))
	})
	return c
}

// await is harness.Await, cut short when one of the services dies.
func await(t harness.T, what string, services []*harness.Process, done func() bool) {
	t.Helper()
	harness.Await(t, what, func() bool {
		for _, service := range services {
			if service.Ended() {
				t.Fatalf("%v: %v\n%s", service.Cmd.Args, service.Cmd.ProcessState, service.Stderr())
			}
		}
		return done()
	})
}

// Command returns a command of the cluster's user, to be started in dir with Start.
func (c *Cluster) Command(t harness.T, dir string, argv ...string) *exec.Cmd {
	t.Helper()
	cmd := c.rootCommand(t, argv...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Env, "HOME="+c.path("home"), "USER="+c.User.Name,
		"OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_btl_tcp_if_include=lo")
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: c.User.UID, Gid: c.User.GID, Groups: []uint32{c.User.Project}}
	return cmd
}

// Start starts cmd inside the cluster.
func (c *Cluster) Start(t harness.T, cmd *exec.Cmd) *harness.Process {
	t.Helper()
	return c.namespaces.start(t, cmd)
}

// Run runs a command of the cluster's user in dir. It must succeed.
func (c *Cluster) Run(t harness.T, dir string, argv ...string) harness.Result {
	t.Helper()
	return c.Start(t, c.Command(t, dir, argv...)).Succeed(t)
}

// WithoutQueueing drops what srun says when it must wait, as it does if an earlier job is still leaving its node.
func WithoutQueueing(output string) string {
	return regexp.MustCompile(`(?m)^srun: job \d+ (queued|has been allocated).*\n`).ReplaceAllString(output, "")
}

// Admin runs a command as root, and returns its output. It must succeed.
func (c *Cluster) Admin(t harness.T, argv ...string) string {
	t.Helper()
	return c.Start(t, c.rootCommand(t, argv...)).Succeed(t).Stdout
}

// WorkDir returns a new folder that belongs to the cluster's user.
func (c *Cluster) WorkDir(t harness.T) string {
	t.Helper()
	dir := harness.TempDir(t)
	harness.Check(t, os.Chown(dir, int(c.User.UID), int(c.User.GID)))
	return dir
}

// NodeLog returns what a node's slurmd and its steps have logged, the plugin's debug lines included.
func (c *Cluster) NodeLog(t harness.T, node string) string {
	t.Helper()
	data, err := os.ReadFile(c.path("log/" + node + ".log"))
	harness.Check(t, err)
	return string(data)
}

// Diagnosis is for a failed test: the errors that Slurm has logged, which its commands seldom repeat, and the daemon's log.
func (c *Cluster) Diagnosis(t harness.T) string {
	t.Helper()
	var lines strings.Builder
	for _, name := range append([]string{"slurmctld"}, Nodes...) {
		for line := range strings.Lines(c.NodeLog(t, name)) {
			if strings.Contains(line, " error: ") {
				lines.WriteString(name + ": " + line)
			}
		}
	}
	return "Slurm's errors:\n" + lines.String() + "the daemon's log:\n" + c.DaemonLog()
}

func (c *Cluster) rootCommand(t harness.T, argv ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(c.program(t, argv[0]), argv[1:]...)
	cmd.Dir = c.dir
	cmd.Env = []string{"PATH=" + c.searchPath(), "SLURM_CONF=" + c.path("etc/slurm.conf")}
	// Away from the terminal, which salloc would take.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (c *Cluster) searchPath() string {
	path := "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	if prefix := c.config.Prefix; prefix != "" {
		path = prefix + "/sbin:" + prefix + "/bin:" + path
	}
	return path
}

// program finds a command on the cluster's PATH.
func (c *Cluster) program(t harness.T, name string) string {
	t.Helper()
	if filepath.IsAbs(name) {
		return name
	}
	for _, dir := range filepath.SplitList(c.searchPath()) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	t.Fatalf("%s is not in %s: `make test` installs it", name, c.searchPath())
	return ""
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }
