//go:build linux

package capture

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// The workload prints the event that each of its calls must give, and the trace must hold those and no others.
func TestCalls(t *testing.T) {
	eachABI(t, func(t *testing.T, program, arch string) {
		exercised := map[string]bool{}
		sets := strings.Fields(harness.Start(t, untraced("/", program, "call-sets")).Succeed(t).Stdout)
		ran := 0
		for _, set := range sets {
			t.Run(set, func(t *testing.T) {
				ran++
				for _, event := range checkCalls(t, program, set) {
					exercised[event.Call] = true
				}
			})
		}
		if ran < len(sets) || t.Failed() {
			return // -run chose some of the sets, or one did not finish
		}
		for _, call := range systemCalls(arch) {
			if !exercised[call] {
				t.Errorf("no set of calls in tests/workload makes %s", call)
			}
		}
	})
}

func checkCalls(t *testing.T, program, set string) (want harness.Events) {
	dir := harness.TempDir(t)
	logs, result := harness.Shared(t).Trace(t, "/", "", program, "pid", "+", "calls", set, dir)
	pid, printed, _ := strings.Cut(result.Stdout, "\n")
	want = harness.ParseEvents(t, printed)

	got := logs.Events(t).Where(func(e harness.Event) bool { return !isOwnLifecycle(e) })
	equal(t, "events", got.Deeds(), want.Deeds())
	for _, event := range got {
		equal(t, event.Call+"'s pid and tid", []int{event.PID, event.TID}, numbers(pid+" "+pid))
	}
	report := logs.CompleteReport(t)
	hasTotals(t, report, totalsOf(want)...)
	equal(t, "the task's bytes", taskBytes(report), bytesOf(want))
	return want
}

// isOwnLifecycle tells what any program does just by starting, running and ending.
func isOwnLifecycle(e harness.Event) bool {
	return e.Op == "fork" || e.Call == "exit" || e.Op == "exec" && e.Errno == "" ||
		e.Op == "fault" && strings.HasPrefix(filepath.Base(e.Path), "workload")
}

// systemCalls lists the ways in that are synchronous system calls on an architecture.
func systemCalls(arch string) []string {
	others := strings.Fields("clone exit io_uring libaio page_fault fault_around " + map[string]string{
		"amd64": "mmap2",
		"arm":   "mmap utime",
		"arm64": `mmap2 open creat stat lstat access getdents unlink rename link mkdir rmdir
			chmod chown lchown utime utimes futimesat readlink symlink mknod dup2`,
	}[arch])
	var names []string
	for id := 1; id < 256; id++ {
		name := tracelog.Call(id).String()
		if name != "" && !strings.HasPrefix(name, "call") && !slices.Contains(others, name) {
			names = append(names, name)
		}
	}
	return names
}

// totalsOf sums events as a report must. A pipe's totals are zero: the report must not list it.
func totalsOf(events harness.Events) []harness.FileTotals {
	sums := map[string]*harness.FileTotals{}
	add := func(path string, counts harness.FileTotals) {
		if sums[path] == nil {
			sums[path] = &harness.FileTotals{Path: path}
		}
		if filepath.IsAbs(path) {
			sums[path].Add(counts)
		}
	}
	for _, e := range events {
		switch bytes := max(e.Bytes, 0); {
		case e.Op == "open" && e.Errno == "":
			add(e.Path, harness.FileTotals{Opens: 1})
		case e.Op == "stat":
			add(e.Path, harness.FileTotals{Stats: 1})
		case e.Op == "read":
			add(e.Path, harness.FileTotals{Reads: 1, BytesRead: bytes})
		case e.Op == "write":
			add(e.Path, harness.FileTotals{Writes: 1, BytesWritten: bytes})
		case e.Op == "copy":
			add(e.Path, harness.FileTotals{Reads: 1, BytesRead: bytes})
			add(e.Path2, harness.FileTotals{Writes: 1, BytesWritten: bytes})
		}
	}
	var totals []harness.FileTotals
	for _, sum := range sums {
		totals = append(totals, *sum)
	}
	return totals
}

// bytesOf is what taskBytes must be after events.
func bytesOf(events harness.Events) [2]int64 {
	var sum harness.FileTotals
	for _, file := range totalsOf(events) {
		sum.Add(file)
	}
	return [2]int64{sum.BytesRead, sum.BytesWritten}
}

// Totals that the kernel sums must treat the two ends of a copy as the collector does.
func TestTerseCountsBothEndsOfCopies(t *testing.T) {
	logs, result := trace(t, "/", "terse", "calls copies "+harness.TempDir(t))

	want, report := harness.ParseEvents(t, result.Stdout), logs.CompleteReport(t)
	hasTotals(t, report, totalsOf(want)...)
	equal(t, "the task's bytes", taskBytes(report), bytesOf(want))
}

func TestEventsLieInOrderWithinTheRun(t *testing.T) {
	const slack = 50 * time.Millisecond // between the wall clock and the log's anchor
	dir := harness.TempDir(t)
	harness.Shared(t)
	before := time.Now()
	logs, _ := trace(t, dir, "", "write file 200 4096")
	after := time.Now()

	events := logs.Events(t).Under(dir)
	equal(t, "events", len(events), 202)
	idle := before.Add(-slack)
	for i, event := range events {
		if event.Time.Before(idle.Add(-2*tracelog.Tick)) || event.Duration <= 0 {
			t.Fatalf("event %d starts at %v and lasts %d ns, on a thread busy until %v", i, event.Time, event.Duration, idle)
		}
		idle = event.Time.Add(time.Duration(event.Duration))
	}
	if idle.After(after.Add(slack)) {
		t.Errorf("the last event ends at %v, after the run did at %v", idle, after)
	}
}

func TestDurationCoversABlockedCall(t *testing.T) {
	const blocked = 200 * time.Millisecond
	cmd, logs := harness.Shared(t).Prepare(t, "/", "verbose", workload(t, "pid + say ready + gate")...)
	process := startGated(t, cmd)
	awaitBlocked(t, numbers(process.Stdout())[0], unix.SYS_READ, 0)
	time.Sleep(blocked)
	process.release(t)
	process.Succeed(t)

	reads := logs.Events(t).Op("read").Where(func(e harness.Event) bool { return e.Size == 1 && e.Bytes == 1 })
	if len(reads) != 1 || time.Duration(reads[0].Duration) < blocked {
		t.Errorf("want one read that lasts at least %v, got %+v", blocked, reads)
	}
}
