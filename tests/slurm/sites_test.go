//go:build linux

package slurm_test

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/cluster"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// These tests each start a cluster that is set up as some sites do.

// release is Slurm's, as in 22.05, and so compares as text.
func release(t *testing.T) string {
	return strings.Fields(lab.Admin(t, "slurmd", "-V"))[1][:len("22.05")]
}

func siteWith(t *testing.T, change func(*cluster.Config)) session {
	t.Parallel()
	config := cluster.ConfigFromEnvironment()
	change(&config)
	site := cluster.Start(t, config)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(site.Diagnosis(t))
		}
	})
	return session{t, site.WorkDir(t), site}
}

// tracesSteps checks what any site must give: a log for each task, of a step, of a batch script, and through attach.
func (s session) tracesSteps() {
	s.Helper()
	s.run("srun -w n1 -n4 --iotrace " + writeByRank("a"))
	s.expectTasks("1", ranks("0", "a", "n1", "n1", "n1", "n1")...)

	job := s.submit("--iotrace -w n2", "$W write script 3 1000")
	s.finish(job, "COMPLETED")
	s.expectTasks(job, task{"batch", 0, "n2", "script", 3000})

	srun := s.start(`srun -w n1 -n2 sh -c '$W hold b$SLURM_PROCID 9 + say ready + await go + write-fd 9 $((SLURM_PROCID + 1)) 1000 + say done + await end'`)
	srun.AwaitOutput(s, "ready\nready")
	attach := s.start("exec " + harness.Iotrace(s) + " attach --socket " + s.lab.Socket + " 3")
	awaitMessage(s.T, attach, "(tasks: 2)")
	harness.MakeFile(s, s.dir, "go", 0)
	srun.AwaitOutput(s, "done\ndone")
	harness.Check(s, attach.Cmd.Process.Signal(syscall.SIGINT))
	attach.Succeed(s)
	harness.MakeFile(s, s.dir, "end", 0)
	srun.Succeed(s)
	s.expectTasks("3", ranks("0", "b", "n1", "n1")...)
}

// The bystanders hold the ids that the tasks have in their own namespace, and would run a program if they were adopted.
func TestSlurmdInAPIDNamespace(t *testing.T) {
	s := siteWith(t, func(c *cluster.Config) {
		if c.PIDNamespaces = release(t) < "25.11"; !c.PIDNamespaces {
			c.Settings, c.OneCPU = append(c.Settings, "NamespaceType=namespace/linux", "PrologFlags=Contain"), true
			const node = "\n- {nodes: [%[1]s], options: {auto_base_path: true, base_path: /run/%[1]s, clone_ns_flags: [CLONE_NEWPID], dirs: /dev/shm}}"
			c.Files = map[string]string{"namespace.yaml": "node_confs:" + fmt.Sprintf(node, "n1") + fmt.Sprintf(node, "n2") + "\n"}
		}
	})
	bystanders := s.start("for i in $(seq 150); do (while [ ! -e go ]; do sleep 0.5; done; exec $W write bystander 1 1) & done; echo ready; wait")
	bystanders.AwaitOutput(t, "ready")
	s.tracesSteps()
	bystanders.Succeed(t)
	if s.run("readlink /proc/self/ns/pid").Stdout == s.run("srun readlink /proc/self/ns/pid").Stdout {
		t.Error("tasks have no PID namespace of their own")
	}
	for _, job := range []string{"1", "2", "3"} {
		expect(t, "a bystander's events", harness.Logs(s.path("iotrace-"+job)).Events(t).Under(s.path("bystander")), nil)
	}
}

func TestContainSpank(t *testing.T) {
	siteWith(t, func(c *cluster.Config) {
		if release(t) >= "24.05" {
			c.SlurmdParameters = ",contain_spank"
			return
		}
		c.Plugin = harness.TempDir(t) + "/contain.so"
		harness.Start(t, exec.Command(harness.Tool(t, "cc"), "-shared", "-fPIC", `-DREAL_PLUGIN="`+harness.Plugin(t)+`"`,
			"-I", c.Prefix+"/include", "-o", c.Plugin, harness.Root(t)+"/tests/slurm/testdata/contain.c")).Succeed(t)
	}).tracesSteps()
}

func TestLogsGoInTheJobsOwnTmpfs(t *testing.T) {
	s := siteWith(t, func(c *cluster.Config) {
		setting, file := "JobContainerType=job_container/tmpfs", "job_container.conf"
		if release(t) >= "25.11" {
			setting = "NamespaceType=namespace/tmpfs"
		}
		c.Settings, c.OneCPU = append(c.Settings, setting, "PrologFlags=Contain"), true
		c.Files = map[string]string{file: "AutoBasePath=true\nNodeName=n1 BasePath=/run/n1\nNodeName=n2 BasePath=/run/n2\n"}
	})
	const script = `srun -n2 --iotrace=dir=/dev/shm/x sh -c "echo 1234 >/dev/shm/out" && echo job && srun -n1 ls /dev/shm/x/0 && echo node && ls /dev/shm`
	listed := s.run("cd / && salloc -w n1 -n2 sh -c '" + script + "'").Stdout
	expect(t, "what the job and its node have in /dev/shm", strings.Fields(listed), []string{"job", "iotrace-0@n1.iot", "iotrace-1@n1.iot", "node"})
}
