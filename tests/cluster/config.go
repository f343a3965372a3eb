//go:build linux

package cluster

import (
	"cmp"
	_ "embed"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// Config chooses among the kinds of cluster. Its zero value is the Slurm on PATH, tracking processes by descent.
type Config struct {
	// Prefix is another installation of Slurm. The plugin must have been built against it.
	Prefix string
	// Cgroups is "v1" or "v2" to have Slurm confine jobs in the machine's own hierarchy. That is for a virtual
	// machine that has prepared it, and has no other cluster.
	Cgroups string
	// Debug gives the plugin its debug argument.
	Debug bool
	// Daemon is the text of the daemon's configuration file.
	Daemon string
	// Settings are more lines for slurm.conf.
	Settings []string
	// SlurmdParameters are more of those, each after a comma.
	SlurmdParameters string
	// Files are more files to lie beside slurm.conf, by name.
	Files map[string]string
	// Plugin is another plugin than this tree's.
	Plugin string
	// PIDNamespaces puts each slurmd, and so its steps, in a PID namespace below the daemon's.
	PIDNamespaces bool
	// OneCPU keeps the whole cluster on one CPU, for a Slurm that gives each job a mount namespace. Slurm binds that
	// to a file, which the kernel allows only if its id is above the cluster's. Linux 6.18 counts these ids per CPU.
	OneCPU bool
}

// ConfigFromEnvironment reads $SLURM_PREFIX, $IOTRACE_TEST_CGROUPS and $IOTRACE_TEST_SLURM_CONF, in which spaces
// separate the settings.
func ConfigFromEnvironment() Config {
	return Config{
		Prefix:   os.Getenv("SLURM_PREFIX"),
		Cgroups:  os.Getenv("IOTRACE_TEST_CGROUPS"),
		Settings: strings.Fields(os.Getenv("IOTRACE_TEST_SLURM_CONF")),
	}
}

// User is the account that submits jobs. It exists only inside the cluster.
type User struct {
	Name     string
	UID, GID uint32
	Project  uint32 // a supplementary group
}

//go:embed slurm.conf.tmpl
var slurmConf string

func newUser() User {
	id := uint32(42000)
	for taken(id) || taken(id+1) {
		id++
	}
	return User{Name: "labuser", UID: id, GID: id, Project: id + 1}
}

func taken(id uint32) bool {
	text := strconv.FormatUint(uint64(id), 10)
	_, userErr := user.LookupId(text)
	_, groupErr := user.LookupGroupId(text)
	return userErr == nil || groupErr == nil
}

// patientTimeout keeps a test from depending on how busy the machine is.
const patientTimeout = "30"

// SetTimeout gives the plugin another timeout= until t ends. An empty one selects the plugin's default.
func (c *Cluster) SetTimeout(t harness.T, timeout string) {
	t.Helper()
	write := func(timeout string) {
		harness.Check(t, os.WriteFile(c.path("etc/plugstack.conf"), []byte(c.pluginLine(timeout)), 0o644))
	}
	write(timeout)
	t.Cleanup(func() { write(patientTimeout) })
}

func (c *Cluster) pluginLine(timeout string) string {
	line := fmt.Sprintf("optional %s socket=%s", cmp.Or(c.config.Plugin, c.path("bin/iotrace.so")), c.Socket)
	if timeout != "" && c.config.Plugin == "" { // a released plugin may not know the argument
		line += " timeout=" + timeout
	}
	if c.config.Debug {
		line += " debug"
	}
	return line + "\n"
}

// writeFiles fills the cluster's folder. The binaries are copies, so that the plugin finds iotrace next to itself.
func (c *Cluster) writeFiles(t harness.T) {
	t.Helper()
	read := func(path string) string {
		data, err := os.ReadFile(path)
		harness.Check(t, err)
		return string(data)
	}
	var conf strings.Builder
	harness.Check(t, template.Must(template.New("").Parse(slurmConf)).Execute(&conf, struct {
		Config
		Dir string
	}{c.config, c.dir}))
	cgroupConf, ok := map[string]string{
		"":   "CgroupPlugin=cgroup/v1\n", // unused, but Slurm refuses to choose on a machine with both versions
		"v1": "CgroupPlugin=cgroup/v1\n",
		"v2": "CgroupPlugin=cgroup/v2\nIgnoreSystemd=yes\n",
	}[c.config.Cgroups]
	if !ok {
		t.Fatalf("cgroups must be v1, v2 or empty, not %q", c.config.Cgroups)
	}

	u := c.User
	files := map[string]string{
		"bin/iotrace":        read(harness.Iotrace(t)),
		"bin/iotrace.so":     read(harness.Plugin(t)),
		"etc/slurm.conf":     conf.String(),
		"etc/cgroup.conf":    cgroupConf,
		"etc/plugstack.conf": c.pluginLine(patientTimeout),
		"etc/iotrace.toml":   c.config.Daemon,
		"etc/hosts":          "127.0.0.1 localhost n1 n2 n1.lab.test n2.lab.test\n",
		"etc/passwd":         read("/etc/passwd") + fmt.Sprintf("%s:*:%d:%d::%s:/bin/sh\n", u.Name, u.UID, u.GID, c.path("home")),
		"etc/group":          read("/etc/group") + fmt.Sprintf("%s:*:%d:\nlabproject:*:%d:%[1]s\n", u.Name, u.GID, u.Project),
		// Under --export=NONE a job's environment comes from a login.
		"home/.profile": fmt.Sprintf("export PATH='%s'\n", c.searchPath()),
	}
	for name, text := range c.config.Files {
		files["etc/"+name] = text
	}
	for name, text := range files {
		harness.Check(t, os.MkdirAll(filepath.Dir(c.path(name)), 0o755))
		harness.Check(t, os.WriteFile(c.path(name), []byte(text), 0o755))
	}
	for _, name := range append([]string{"state", "log"}, Nodes...) {
		harness.Check(t, os.Mkdir(c.path(name), 0o755))
	}
	harness.Check(t, os.Chown(c.path("home"), int(u.UID), int(u.GID)))
}
