//go:build linux

package capture

import (
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// hangsThenEnds follows the one operation on file, which cannot end before release is called.
func hangsThenEnds(t *testing.T, process gated, logs harness.Logs, file, op string, release func()) detailed {
	t.Helper()
	const threshold = 10 * time.Second
	harness.Await(t, "the event in flight", func() bool {
		time.Sleep(500 * time.Millisecond)
		return len(detailsOn(t, logs, op, file)) > 0
	})
	if waited := time.Since(detailsOn(t, logs, op, file)[0].Time); waited < threshold {
		t.Errorf("the event is in the log after %v", waited)
	}
	time.Sleep(2 * time.Second) // time to log it again by mistake
	equal(t, "calls while it hangs, the open alone", reportInDetail(t, logs).file(t, file).Calls, 1)
	release()
	process.Succeed(t)

	events := detailsOn(t, logs, op, file)
	if len(events) != 2 || !events[0].InFlight || events[1].InFlight || !events[0].Time.Equal(events[1].Time) {
		t.Fatalf("want one event in flight, then its end with the same start; got %+v", events)
	}
	if events[0].Bytes != harness.Absent || events[1].Duration < threshold || events[1].Errno != "" {
		t.Errorf("want no result, then success after more than %v; got %+v", threshold, events)
	}
	logs.CompleteReport(t)
	equal(t, "calls, with the open and close", reportInDetail(t, logs).file(t, file).Calls, 3)
	return events[1]
}

func TestHungCallIsInTheLogWhileItHangs(t *testing.T) {
	t.Parallel()
	dir := harness.TempDir(t)
	file := harness.MakeFile(t, dir, "file", 0)
	holder, err := os.Open(file)
	harness.Check(t, err)
	defer holder.Close()
	harness.Check(t, unix.Flock(int(holder.Fd()), unix.LOCK_EX))
	cmd, logs := harness.Shared(t).Prepare(t, dir, "", workload(t, "wait-for-lock file")...)

	end := hangsThenEnds(t, startGated(t, cmd), logs, file, "lock", func() { harness.Check(t, unix.Flock(int(holder.Fd()), unix.LOCK_UN)) })
	equal(t, "call and lock", []string{end.Call, end.Lock}, []string{"flock", "LOCK_EX"})
}

func TestHungRequestIsInTheLogWhileItHangs(t *testing.T) {
	needsURing(t, "uring")
	t.Parallel()
	dir := harness.TempDir(t)
	file := harness.MakeFile(t, dir, "file", 100)
	cmd, logs := harness.Shared(t).Prepare(t, dir, "", workload(t, "read-by uring-gated file 1 100")...)
	process := startGated(t, cmd)
	harness.Await(t, "the log's header", func() bool {
		paths := logs.Paths(t)
		return len(paths) == 1 && statOf(t, paths[0]).Size > 0
	})

	if probeWasOn(t, logs, "io_uring") {
		end := hangsThenEnds(t, process, logs, file, "read", func() { process.release(t) })
		equal(t, "the read", end.gist, gist{Op: "read", Call: "io_uring", Path: file, Size: 100, Bytes: 100})
	} else {
		process.release(t)
		process.Succeed(t)
	}
	showsURing(t, logs)
}
