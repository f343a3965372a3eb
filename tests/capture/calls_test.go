//go:build linux

package capture

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

var whoAndWhen = cmpopts.IgnoreFields(harness.Event{}, "Time", "Duration", "Label", "Job", "Step", "Task", "Host", "PID", "TID")

// The workload prints the event that each of its calls must give, and the trace must hold those and no others.
func TestCalls(t *testing.T) {
	exercised := map[string]bool{}
	sets := strings.Fields(harness.Start(t, untraced("/", workload(t, "call-sets")...)).Succeed(t).Stdout)
	ran := 0
	for _, set := range sets {
		t.Run(set, func(t *testing.T) {
			ran++
			dir := harness.TempDir(t)
			logs, result := trace(t, "/", "", "pid + calls "+set+" "+dir)
			pid, printed, _ := strings.Cut(result.Stdout, "\n")
			want := harness.ParseEvents(t, printed)
			for _, event := range want {
				exercised[event.Call] = true
			}

			got := logs.Events(t).Where(func(e harness.Event) bool { return !isOwnLifecycle(e) })
			equal(t, "events", got, want, whoAndWhen)
			for _, event := range got {
				equal(t, event.Call+"'s pid and tid", []int{event.PID, event.TID}, numbers(pid+" "+pid))
			}
			hasTotals(t, logs.CompleteReport(t), totalsOf(want)...)
		})
	}
	if ran < len(sets) || t.Failed() {
		return // -run chose some of the sets, or one did not finish
	}
	for _, call := range systemCalls() {
		if !exercised[call] {
			t.Errorf("no set of calls in tests/workload makes %s", call)
		}
	}
}

func isOwnLifecycle(e harness.Event) bool {
	return e.Op == "fork" || e.Op == "exit" || e.Op == "exec" && e.Errno == ""
}

// systemCalls lists the ways in that are system calls on this architecture.
func systemCalls() []string {
	others := []string{"clone", "exit"} // see process_test.go
	if runtime.GOARCH == "arm64" {
		others = append(others, strings.Fields("open creat stat lstat access getdents unlink rename link mkdir rmdir")...)
	}
	var names []string
	for id := 1; id < 256; id++ {
		name := tracelog.Call(id).String()
		if name != "" && !strings.HasPrefix(name, "call") && !slices.Contains(others, name) {
			names = append(names, name)
		}
	}
	return names
}

// totalsOf sums events as a report must. It leaves out files with failed calls, which the contract does not settle.
func totalsOf(events harness.Events) []harness.FileTotals {
	sums := map[string]harness.FileTotals{}
	for _, e := range events {
		sum := sums[e.Path]
		sum.Path = e.Path
		switch e.Op {
		case "open":
			sum.Opens++
		case "stat":
			sum.Stats++
		case "read":
			sum.Add(harness.FileTotals{Reads: 1, BytesRead: e.Bytes})
		case "write":
			sum.Add(harness.FileTotals{Writes: 1, BytesWritten: e.Bytes})
		}
		sums[e.Path] = sum
	}
	var totals []harness.FileTotals
	for path, sum := range sums {
		if !slices.ContainsFunc(events, func(e harness.Event) bool { return e.Path == path && e.Errno != "" }) {
			totals = append(totals, sum)
		}
	}
	return totals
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
	awaitBlockedRead(t, numbers(process.Stdout())[0])
	time.Sleep(blocked)
	process.release(t)
	process.Succeed(t)

	reads := logs.Events(t).Op("read").Where(func(e harness.Event) bool { return e.Size == 1 && e.Bytes == 1 })
	if len(reads) != 1 || time.Duration(reads[0].Duration) < blocked {
		t.Errorf("want one read that lasts at least %v, got %+v", blocked, reads)
	}
}
