//go:build linux

package capture

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func madeBy(call string) func(detailed) bool { return func(e detailed) bool { return e.Call == call } }

// announced returns the events that the workload printed.
func announced(t *testing.T, result harness.Result, call string) []detailed {
	t.Helper()
	want := parseDetailed(t, result.Stdout, madeBy(call))
	if len(want) == 0 {
		t.Fatal("the workload announced no request")
	}
	return want
}

func matchesRequests(t *testing.T, logs harness.Logs, dir string, want []detailed) {
	t.Helper()
	got := detailsWhere(t, logs, madeBy(want[0].Call))
	equal(t, "requests", gists(got), gists(want))
	for i := range min(len(got), len(want)) {
		equal(t, "offset2", got[i].Offset2, want[i].Offset2)
	}
	end := time.Unix(0, harness.Footer(t, logs.Only(t)).End)
	for _, e := range got {
		if e.Duration <= 0 || e.Time.Add(e.Duration).After(end) {
			t.Errorf("%+v does not end between its start and the task's end, %v", e, end)
		}
	}
	equal(t, "unknown results", reportInDetail(t, logs).blindSpot("unknown-results"), 0)
	countsOnce(t, logs, dir, want)
}

// countsOnce checks the bytes read of each file. The workload reads only through its requests.
func countsOnce(t *testing.T, logs harness.Logs, dir string, requests []detailed) {
	t.Helper()
	want := map[string]int64{}
	for _, e := range requests {
		if (e.Op == "read" || e.Op == "copy") && harness.Within(e.Path, dir) {
			want[e.Path] += max(e.Bytes, 0)
		}
	}
	report := logs.CompleteReport(t)
	for path, bytes := range want {
		equal(t, "bytes read of "+path, report.File(path).BytesRead, bytes)
	}
}

// hasURing is false in a guest whose kernel lacks it, as RHEL's do before 9.3, or has it turned off. On the machine
// itself, that fails the tests.
func hasURing() bool {
	_, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 0, 0, 0)
	return !harness.Emulated || errno != unix.ENOSYS && errno != unix.EPERM
}

// needsURing skips a test of a way in that the kernel lacks. Every guest of Debian's must run it.
func needsURing(t *testing.T, way string) {
	t.Helper()
	if strings.HasPrefix(way, "uring") && !hasURing() {
		t.Skip("this kernel has no io_uring")
	}
}

// showsURing reports whether the probe was on, and checks that the trace otherwise owns up to it.
func showsURing(t *testing.T, logs harness.Logs) bool {
	t.Helper()
	on := probeWasOn(t, logs, "io_uring")
	equal(t, "has the blind spot io_uring", reportInDetail(t, logs).blindSpot("io_uring") > 0, !on)
	if !on {
		equal(t, "requests", gists(detailsWhere(t, logs, madeBy("io_uring"))), nil)
	}
	return on
}

func TestURingRequests(t *testing.T) {
	needsURing(t, "uring")
	for set := range strings.FieldsSeq("data position paths fixed chains streams failures") {
		for mode := range strings.FieldsSeq("plain sqpoll workers") {
			t.Run(set+"/"+mode, func(t *testing.T) {
				dir := harness.TempDir(t)
				logs, result := trace(t, "/", "", fmt.Sprintf("uring %s %s %s", set, mode, dir))
				if showsURing(t, logs) {
					matchesRequests(t, logs, dir, announced(t, result, "io_uring"))
				}
			})
		}
	}
}

func TestURingWithoutItsProbeIsABlindSpot(t *testing.T) {
	needsURing(t, "uring")
	dir, tracer := harness.TempDir(t), harness.SharedWith(t, withoutProbes)
	harness.MakeFile(t, dir, "file", 100)
	logs, _ := tracer.Trace(t, dir, "", workload(t, "read-by uring file 10 10")...)
	equal(t, "shown", showsURing(t, logs), false)

	logs, _ = tracer.Trace(t, dir, "", workload(t, "read file 10 10")...)
	equal(t, "the blind spot of a task without a ring", reportInDetail(t, logs).blindSpot("io_uring"), 0)
}

// readsWithUnknownResults checks count reads of size bytes in sequence, of which only the first few have a result.
func readsWithUnknownResults(t *testing.T, logs harness.Logs, call, file string, count, size, known int64) {
	t.Helper()
	var want []gist
	for i := range count {
		e := gist{Op: "read", Call: call, Path: file, Offset: i * size, Size: size, Bytes: size}
		if i >= known {
			e.Bytes, e.Unknown = harness.Absent, true
		}
		want = append(want, e)
	}
	equal(t, "reads", gists(detailsOn(t, logs, "read", file)), want)
	equal(t, "unknown results", reportInDetail(t, logs).blindSpot("unknown-results"), count-known)
	hasTotals(t, logs.CompleteReport(t), harness.FileTotals{Path: file, Opens: 1, Reads: count, BytesRead: known * size})
}

func TestURingResultsThatAreNeverPosted(t *testing.T) {
	needsURing(t, "uring")
	for way, known := range map[string]int64{"uring-skip": 0, "uring-overflow": 8} {
		t.Run(way, func(t *testing.T) {
			dir := harness.TempDir(t)
			file := harness.MakeFile(t, dir, "file", 5000)
			logs, _ := trace(t, dir, "", "read-by "+way+" file 50 100")
			if showsURing(t, logs) {
				readsWithUnknownResults(t, logs, "io_uring", file, 50, 100, known)
			}
		})
	}
}

func TestAIORequests(t *testing.T) {
	withAndWithoutFentry(t, func(t *testing.T, tracer *harness.Tracer) {
		for set := range strings.FieldsSeq("buffered append direct refused reused") {
			t.Run(set, func(t *testing.T) {
				dir := dirOnStorage(t)
				logs, result := tracer.Trace(t, "/", "", workload(t, "aio "+set+" "+dir)...)
				want := announced(t, result, "libaio")
				// Only the completion itself shows where an append went.
				want[0].Uncertain = set == "append" && !probeWasOn(t, logs, "fentry-aio")
				matchesRequests(t, logs, dir, want)
			})
		}
		t.Run("reaped from the ring", func(t *testing.T) {
			const count = 100 // more than the tracer tells apart for one iocb
			dir := dirOnStorage(t)
			file := harness.MakeFile(t, dir, "file", count*4096)
			logs, _ := tracer.Trace(t, dir, "", workload(t, fmt.Sprint("read-by aio-ring,direct file ", count, " 4096"))...)
			var known int64
			if probeWasOn(t, logs, "fentry-aio") {
				known = count
			}
			readsWithUnknownResults(t, logs, "libaio", file, count, 4096, known)
		})
	})
}

func TestTerseTotalsOfAsynchronousReads(t *testing.T) {
	for _, way := range []string{"uring", "aio"} {
		t.Run(way, func(t *testing.T) {
			needsURing(t, way)
			dir := harness.TempDir(t)
			file := harness.MakeFile(t, dir, "file", 20_000)
			logs, _ := trace(t, dir, "terse", "read-by "+way+" file 200 100")
			equal(t, "events", logs.Events(t).Under(file), nil)
			if way == "aio" || showsURing(t, logs) {
				hasTotals(t, logs.CompleteReport(t), read(file, 200, 100))
			}
		})
	}
}
