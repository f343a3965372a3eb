//go:build linux && guest

package guest

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestOutOfMemoryKillWritesTheFlightRecorder(t *testing.T) {
	const cgroup = "/sys/fs/cgroup/small"
	harness.Check(t, os.WriteFile("/sys/fs/cgroup/cgroup.subtree_control", []byte("+memory"), 0))
	harness.Check(t, os.Mkdir(cgroup, 0o755))
	harness.Check(t, os.WriteFile(cgroup+"/memory.max", []byte("8M"), 0))
	dir := harness.TempDir(t)
	cmd, logs := harness.Shared(t).Prepare(t, dir, "last=3,class=data,path="+dir, "sh", "-ec",
		`"$0" write out 20 10; echo $$ >`+cgroup+`/cgroup.procs; exec dd if=/dev/zero of=/dev/null bs=64M count=1`, harness.Workload(t))
	harness.Start(t, cmd).Wait(t)

	events, err := os.ReadFile(cgroup + "/memory.events")
	harness.Check(t, err)
	equal(t, "the kernel killed it: "+string(events), strings.Contains(string(events), "oom_kill 1\n"), true)
	equal(t, "exit", harness.Footer(t, logs.Only(t)).Exit, new(tracelog.ExitFromWaitStatus(int(syscall.SIGKILL))))
	var offsets []int64
	logs.Scan(t, func(e *tracelog.Event) {
		if e.Op == tracelog.OpWrite {
			offsets = append(offsets, e.Offset)
		}
	})
	equal(t, "the writes that were kept", offsets, []int64{170, 180, 190})
	equal(t, "all writes", logs.CompleteReport(t).File(dir+"/out").Writes, 20)
}
