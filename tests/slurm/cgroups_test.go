//go:build linux && guest

package slurm_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/cluster"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// Each of these tests needs a cluster that lays its cgroups out in one way, and fails on any other. tests/vm has them.

func TestCgroupOfATask(t *testing.T) {
	s, job, tasks := runWithOutsider(t, `task_\d+`)
	s.expectTasks(job, tasks...)
	expect(t, "who wrote the outsider's file", s.writers(job, "moved"), map[string]int64{"iotrace-3@n2": 70})
}

func TestCgroupThatTasksShare(t *testing.T) {
	s, job, tasks := runWithOutsider(t, "task_special")
	s.expectTasks(job, tasks...)
	expect(t, "who wrote the outsider's file", s.writers(job, "moved"), map[string]int64{})
}

func TestAttachFindsOrphansByCgroup(t *testing.T) {
	s := login(t)
	step := s.start(`srun -w n1 sh -c '($W say ready + await go + write orphan 7 10 + say done &); echo orphaned; $W await end'`)
	step.AwaitOutput(t, "ready")
	step.AwaitOutput(t, "orphaned")
	job := s.jobOf()
	attach := s.start("exec " + iotrace(t, "attach") + job)
	awaitMessage(t, attach, "on n1")
	harness.MakeFile(t, s.dir, "go", 0)
	step.AwaitOutput(t, "done")
	harness.MakeFile(t, s.dir, "end", 0)
	step.Succeed(t)
	attach.Succeed(t)
	expect(t, "who wrote the orphan's file", s.writers(job, "orphan"), map[string]int64{"iotrace-0@n1": 70})
}

// runWithOutsider runs two tasks on each node, whose children write. Meanwhile a process from outside the job is moved
// into the cgroup of task 3, whose name must match the pattern, and writes "moved".
func runWithOutsider(t *testing.T, name string) (session, string, []task) {
	t.Helper()
	s := login(t)
	step := s.start(`srun -N2 --ntasks-per-node=2 --iotrace sh -c 'cat /proc/self/cgroup >cgroup$SLURM_PROCID
		$W write out$SLURM_PROCID $((SLURM_PROCID + 1)) 1000; echo ready$SLURM_PROCID; until [ -e end ]; do sleep 1; done'`)
	step.AwaitOutput(t, "ready3")
	outsider := s.start("exec $W write early 1 10 + say ready + await go + child write moved 7 10")
	outsider.AwaitOutput(t, "ready")
	harness.Check(t, os.WriteFile(cgroupFolder(t, s.read("cgroup3"), name)+"/cgroup.procs", []byte(strconv.Itoa(outsider.Cmd.Process.Pid)), 0))
	harness.MakeFile(t, s.dir, "go", 0)
	outsider.Succeed(t)
	harness.MakeFile(t, s.dir, "end", 0)
	result := step.Succeed(t)

	job := s.jobOf()
	expect(t, "notices", notices(result.Stderr), []string{"logs are in " + s.path("iotrace-"+job)})
	expect(t, "who wrote before the move", s.writers(job, "early"), map[string]int64{})
	return s, job, ranks("0", "out", "n1", "n1", "n2", "n2")
}

// cgroupFolder finds a task's cgroup from its /proc/self/cgroup. Under v1 that is the one for memory.
func cgroupFolder(t *testing.T, membership, name string) string {
	t.Helper()
	controller := map[string]string{"v1": "memory", "v2": ""}[cluster.ConfigFromEnvironment().Cgroups]
	line := regexp.MustCompile(fmt.Sprintf(`(?m)^\d+:%s:(/.*/step_0/(user/)?%s)$`, controller, name)).FindStringSubmatch(membership)
	if line == nil {
		t.Fatalf("the task is in no cgroup called %s:\n%s", name, membership)
	}
	return strings.TrimSuffix("/sys/fs/cgroup/"+controller, "/") + line[1]
}

// writers sums the bytes written to a file by label.
func (s session) writers(job, file string) map[string]int64 {
	s.Helper()
	sums := map[string]int64{}
	for _, e := range harness.Logs(s.path("iotrace-" + job)).Events(s).Under(s.path(file)).Op("write") {
		sums[e.Label] += e.Bytes
	}
	return sums
}
