//go:build linux

package capture

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

type cgroup string

// newCgroup makes an empty cgroup at the top of the v2 hierarchy.
func newCgroup(t *testing.T) cgroup {
	t.Helper()
	mounts, err := os.ReadFile("/proc/self/mounts")
	harness.Check(t, err)
	for line := range strings.Lines(string(mounts)) {
		if fields := strings.Fields(line); fields[2] == "cgroup2" {
			return cgroup(fields[1]).child(t, "iotrace-test-"+filepath.Base(harness.TempDir(t)))
		}
	}
	t.Fatal("no cgroup2 file system is mounted")
	return ""
}

func (c cgroup) child(t *testing.T, name string) cgroup {
	t.Helper()
	path := filepath.Join(string(c), name)
	harness.Check(t, os.Mkdir(path, 0o755))
	t.Cleanup(func() {
		harness.Await(t, path+" to empty", func() bool {
			err := os.Remove(path)
			if !errors.Is(err, syscall.EBUSY) {
				harness.Check(t, err)
			}
			return err == nil
		})
	})
	return cgroup(path)
}

func (c cgroup) adopt(t *testing.T, process gated) {
	t.Helper()
	harness.Check(t, os.WriteFile(string(c)+"/cgroup.procs", []byte(strconv.Itoa(process.Cmd.Process.Pid)), 0))
}

// spawn runs cmd by CLONE_INTO_CGROUP, which is no move and so passes no attach tracepoint.
func (c cgroup) spawn(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	dir, err := os.Open(string(c))
	harness.Check(t, err)
	defer dir.Close()
	cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(dir.Fd())}
	harness.Start(t, cmd).Succeed(t)
}

// The test plays slurmstepd, for the tasks 4 and 5 of a step that sit in the node's task_0 and task_1.
func TestOutsidersInATasksCgroupJoinThatTask(t *testing.T) {
	tracer, dir := harness.Shared(t), harness.TempDir(t)
	step := newCgroup(t).child(t, "job_77").child(t, "step_3")
	user := step.child(t, "user")
	cgroups := map[int]cgroup{4: user.child(t, "task_0"), 5: user.child(t, "task_1")}
	stepDaemon := step.child(t, "slurm")

	tracer.RequestOK(t, "op=step", "job=77", "step=3", "uid=0", "gid=0", "user=root", "host=node9", "cwd="+dir, "tasks=8", "arg=app")
	t.Cleanup(func() { tracer.Request(t, "op=end") })
	tasks := map[int]gated{}
	for id, group := range cgroups {
		steps := fmt.Sprintf("say ready + gate + exec %s task write own-%d 1 10 + say running + gate", harness.Workload(t), id)
		task := startGated(t, untraced(dir, workload(t, steps)...))
		group.adopt(t, task)
		tracer.RequestOK(t, "op=task", fmt.Sprint("task=", id), fmt.Sprint("pid=", task.Cmd.Process.Pid))
		task.release(t)
		task.AwaitOutput(t, "running")
		tasks[id] = task
	}

	moveIn := func(group cgroup, argv ...string) (pid int) {
		outsider := startGated(t, untraced(dir, argv...))
		group.adopt(t, outsider)
		outsider.release(t)
		outsider.Succeed(t)
		return outsider.Cmd.Process.Pid
	}
	shell := moveIn(cgroups[4], "sh", "-c", "echo early >before-the-move; echo ready; read line; echo 1234 >moved")
	threaded := moveIn(cgroups[5], workload(t, "gated-threads 4 thread- 3 10 + child write child 2 10")...)
	// Without clone3, as on RHEL 8, a move is the only way in.
	if _, _, errno := syscall.Syscall(unix.SYS_CLONE3, 0, 0, 0); errno == syscall.ENOSYS {
		moveIn(cgroups[4], workload(t, "say ready + gate + write spawned 6 10")...)
	} else {
		cgroups[4].spawn(t, untraced(dir, workload(t, "write spawned 6 10")...))
	}
	moveIn(stepDaemon, workload(t, "say ready + gate + write bystander 1 10")...)

	var reply map[string][]string
	for id, task := range tasks {
		task.release(t)
		task.Succeed(t)
		reply = tracer.RequestOK(t, "op=exit", fmt.Sprint("task=", id), "status=0")
	}
	equal(t, "folder in the last reply", len(reply["dir"]) == 1 && harness.Within(reply["dir"][0], dir+"/iotrace-77"), true)

	logs := harness.Logs(dir + "/iotrace-77")
	equal(t, "logs", logs.Paths(t), []string{string(logs) + "/3/iotrace-4@node9.iot", string(logs) + "/3/iotrace-5@node9.iot"})
	logs.CompleteReport(t)
	events := logs.Events(t)
	want := map[string]int64{
		"iotrace-4@node9 own-4": 10, "iotrace-4@node9 moved": 5, "iotrace-4@node9 spawned": 60,
		"iotrace-5@node9 own-5": 10, "iotrace-5@node9 child": 20,
	}
	wroteAs(t, events, dir+"/moved", 1, shell, shell)
	for tid, path := range threadFiles(t, dir+"/thread-", 4) {
		wroteAs(t, events, path, 3, threaded, tid)
		want["iotrace-5@node9 "+filepath.Base(path)] = 30
	}
	got := map[string]int64{}
	for _, event := range events.Op("write") {
		got[event.Label+" "+filepath.Base(event.Path)] += event.Bytes
	}
	equal(t, "bytes written by label and file", got, want)
}
