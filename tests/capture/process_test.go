//go:build linux

package capture

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// awaitBlocked waits until pid sleeps in a system call on a descriptor.
func awaitBlocked(t *testing.T, pid, number, fd int) {
	t.Helper()
	harness.Await(t, "the call to block", func() bool {
		call, err := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", pid))
		harness.Check(t, err)
		return strings.HasPrefix(string(call), fmt.Sprintf("%d %#x ", number, fd))
	})
}

// wroteAs checks that path took count writes, all from one thread.
func wroteAs(t *testing.T, events harness.Events, path string, count, pid, tid int) {
	t.Helper()
	writers := map[[2]int]int{}
	for _, event := range events.Under(path).Op("write") {
		writers[[2]int{event.PID, event.TID}]++
	}
	equal(t, "writes to "+path+" by pid and tid", writers, map[[2]int]int{{pid, tid}: count})
}

// threadFiles returns the files of the workload's "threads" by the id of the thread that wrote each.
func threadFiles(t *testing.T, prefix string, count int) map[int]string {
	t.Helper()
	paths, err := filepath.Glob(prefix + "*")
	harness.Check(t, err)
	if len(paths) != count {
		t.Fatalf("want %d files, found %q", count, paths)
	}
	files := map[int]string{}
	for _, path := range paths {
		files[numbers(strings.TrimPrefix(path, prefix))[0]] = path
	}
	return files
}

func scanOp(t *testing.T, logs harness.Logs, op tracelog.Op) []tracelog.Event {
	t.Helper()
	var events []tracelog.Event
	logs.Scan(t, func(e *tracelog.Event) {
		if e.Op == op {
			events = append(events, *e)
		}
	})
	return events
}

func TestThreads(t *testing.T) {
	dir := harness.TempDir(t)
	logs, result := trace(t, dir, "", "pid + threads 16 thread- 500 10")

	events, report := logs.Events(t), logs.CompleteReport(t)
	for tid, path := range threadFiles(t, dir+"/thread-", 16) {
		wroteAs(t, events, path, 500, numbers(result.Stdout)[0], tid)
		hasTotals(t, report, written(path, 500, 10))
	}
	equal(t, "the task's bytes", report.Tasks[0].BytesWritten, 16*500*10)
}

func TestChildrenAndGrandchildren(t *testing.T) {
	dir := harness.TempDir(t)
	logs, result := trace(t, dir, "", "pid + write 0 3 10 + child pid + write 1 3 10 + child pid + write 2 3 10")
	pids := numbers(result.Stdout)

	events := logs.Events(t)
	for generation, pid := range pids {
		wroteAs(t, events, fmt.Sprint(dir, "/", generation), 3, pid, pid)
	}
	pid := func(e harness.Event) int { return e.PID }
	equal(t, "pids that exec", column(events.Op("exec"), pid), pids)
	equal(t, "pids that exit", column(events.Op("exit"), pid), []int{pids[2], pids[1], pids[0]})

	parents := map[int]int{}
	for _, fork := range scanOp(t, logs, tracelog.OpFork) {
		parents[int(fork.Arg)] = int(fork.PID)
	}
	equal(t, "parents", []int{parents[pids[1]], parents[pids[2]]}, pids[:2])
}

func TestExitEventsHoldTheWaitStatus(t *testing.T) {
	logs, _ := harness.Shared(t).Trace(t, "/", "", "sh", "-c", `"$0" exit 7; "$0" kill 9; exit 0`, harness.Workload(t))

	var statuses []int64
	for _, exit := range scanOp(t, logs, tracelog.OpExit) {
		statuses = append(statuses, exit.Arg)
	}
	equal(t, "wait statuses", statuses, []int64{7 << 8, 9, 0})
}

// The thread takes over the leader's id, and the leader's exit must not end the trace.
func TestExecFromAThread(t *testing.T) {
	dir, program := harness.TempDir(t), harness.Workload(t)
	logs, result := trace(t, dir, "", "pid + write before 2 10 + thread-exec "+program+" again write after 4 10 + child write below 1 10")
	pid, tid := numbers(result.Stdout)[0], numbers(result.Stdout)[1]
	if pid == tid {
		t.Fatalf("the workload called exec from its leader")
	}

	events := logs.Events(t)
	wroteAs(t, events, dir+"/before", 2, pid, pid)
	wroteAs(t, events, dir+"/after", 4, pid, pid)
	own := events.Where(func(e harness.Event) bool { return e.PID == pid })
	equal(t, "execs", column(own.Op("exec"), func(e harness.Event) string { return e.Path }), []string{program, program})
	equal(t, "exits", len(own.Op("exit")), 1)
	hasTotals(t, logs.CompleteReport(t), written(dir+"/below", 1, 10))
}

func TestExecHoldsItsCommandLine(t *testing.T) {
	program := harness.Workload(t)
	second := []string{"another name", "say", "", "+", "say", "two words\nand\xffa line"}
	first := append([]string{program, "exec", program}, second...)
	logs, _ := harness.Shared(t).Trace(t, "/", "", first...)

	var lines [][]string
	for _, exec := range scanOp(t, logs, tracelog.OpExec) {
		lines = append(lines, strings.Split(exec.Text, "\x00"))
		equal(t, "program", exec.File.Path, program)
		equal(t, "flags", exec.Flags, 0)
	}
	equal(t, "command lines", lines, [][]string{first, second})
}

func TestLongCommandLineIsWholeOrFlagged(t *testing.T) {
	argv := []string{harness.Workload(t), "say", strings.Repeat("x", 100_000)}
	logs, _ := harness.Shared(t).Trace(t, "/", "", argv...)

	execs, whole := scanOp(t, logs, tracelog.OpExec), strings.Join(argv, "\x00")
	if len(execs) != 1 {
		t.Fatalf("%d execs, want 1", len(execs))
	}
	if text := execs[0].Text; len(text) < 256 || !strings.HasPrefix(whole, text) {
		t.Errorf("%.300q is not the command line's beginning", text)
	}
	equal(t, "flagged as cut", execs[0].Flags&tracelog.TextCut != 0, execs[0].Text != whole)
}

func TestDescriptorsOpenedBeforeTracing(t *testing.T) {
	eachCollector(t, func(t *testing.T, tracer *harness.Tracer) {
		dir := harness.TempDir(t)
		input, err := os.Open(harness.MakeFile(t, dir, "input", 1000))
		harness.Check(t, err)
		defer input.Close()
		_, err = input.Seek(300, io.SeekStart)
		harness.Check(t, err)
		output, err := os.Create(dir + "/output")
		harness.Check(t, err)
		defer output.Close()

		cmd, logs := tracer.Prepare(t, "/", "", workload(t, "read-fd 0 2 100 + write-fd 4 3 50")...)
		cmd.Stdin, cmd.ExtraFiles = input, []*os.File{nil, output}
		harness.Start(t, cmd).Succeed(t)

		events := logs.Events(t)
		equal(t, "reads", offsets(events.Under(input.Name()).Op("read")), []int64{300, 400})
		equal(t, "writes", offsets(events.Under(output.Name()).Op("write")), []int64{0, 50, 100})
		hasTotals(t, logs.CompleteReport(t),
			harness.FileTotals{Path: input.Name(), Reads: 2, BytesRead: 200},
			harness.FileTotals{Path: output.Name(), Writes: 3, BytesWritten: 150})
	})
}
