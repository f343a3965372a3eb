//go:build linux

package capture

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// interrupt sends the blocked main thread a signal whose handler has the kernel restart the call.
func interrupt(t *testing.T, pid, call, fd int) {
	t.Helper()
	awaitBlocked(t, pid, call, fd)
	harness.Check(t, unix.Tgkill(pid, pid, unix.SIGURG))
	harness.Await(t, "the signal to be taken", func() bool {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		harness.Check(t, err)
		return strings.Contains(string(status), "SigPnd:\t0000000000000000")
	})
	awaitBlocked(t, pid, call, fd)
}

func TestRestartedCallIsNeitherAnErrorNorCountedTwice(t *testing.T) {
	dir := harness.TempDir(t)
	holder, err := os.Create(dir + "/file")
	harness.Check(t, err)
	defer holder.Close()
	harness.Check(t, unix.Flock(int(holder.Fd()), unix.LOCK_EX))

	cmd, logs := harness.Shared(t).Prepare(t, dir, "verbose", workload(t, "pid + hold file 20 + say ready + gate + flock-fd 20 + write-fd 20 1 7")...)
	process := startGated(t, cmd)
	pid := numbers(process.Stdout())[0]
	interrupt(t, pid, unix.SYS_READ, 0)
	process.release(t)
	interrupt(t, pid, unix.SYS_FLOCK, 20)
	harness.Check(t, unix.Flock(int(holder.Fd()), unix.LOCK_UN))
	process.Succeed(t)

	events := logs.Events(t)
	reads := events.Op("read").Where(func(e harness.Event) bool { return e.Size == 1 && strings.HasPrefix(e.Path, "pipe:") })
	for call, attempts := range map[string]harness.Events{"read": reads, "flock": events.Under(dir).Op("lock")} {
		// The runtime may add signals of its own.
		if len(attempts) < 2 {
			t.Fatalf("want an interrupted %s and its restart, got %+v", call, attempts)
		}
		for i, e := range attempts {
			if e.Errno != "" || e.Interrupted != (i < len(attempts)-1) {
				t.Errorf("attempt %d of %d is %+v", i+1, len(attempts), e)
			}
		}
	}
	equal(t, "bytes read", reads.Bytes(), 1)
	hasTotals(t, logs.CompleteReport(t), written(holder.Name(), 1, 7))
}
