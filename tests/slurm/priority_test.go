//go:build linux

package slurm_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// niceness returns the nice values of a process and of its session's autogroup. read reads a file in /proc/PID.
func niceness(read func(name string) string) string {
	_, stat, _ := strings.Cut(read("stat"), ") ")
	_, session, _ := strings.Cut(read("autogroup"), " nice ")
	return fmt.Sprintf("process %s, session %s", strings.Fields(stat)[16], strings.TrimSpace(session))
}

func nicenessOf(t *testing.T, pid int) string {
	return niceness(func(name string) string {
		data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
		harness.Check(t, err)
		return string(data)
	})
}

func TestPriority(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{"dir=logs": "process -20, session -20", "dir=logs,stack=2": "process 0, session 0"} {
		s := login(t)
		srun := s.start("srun -w n1 --iotrace=" + flags + " $W await go")
		writer := s.awaitWriter()
		expect(t, "writer with "+flags, niceness(func(name string) string { return lab.Admin(t, "cat", "/proc/"+writer+"/"+name) }), want)
		harness.MakeFile(t, s.dir, "go", 0)
		srun.Succeed(t)
	}
	expect(t, "daemon", nicenessOf(t, lab.DaemonPID()), "process -20, session -20")
}

func TestDaemonLeavesItsCallersSessionAlone(t *testing.T) {
	t.Parallel()
	_, session, _ := strings.Cut(nicenessOf(t, os.Getpid()), ", ")
	tracer := harness.StartDaemon(t, "")
	tracer.RequestOK(t, "op=status") // it sets its priority before it answers
	expect(t, "daemon", nicenessOf(t, tracer.Daemon.Cmd.Process.Pid), "process -20, "+session)
}
