//go:build linux

package capture

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func shortHost(t *testing.T) string {
	t.Helper()
	name, err := os.Hostname()
	harness.Check(t, err)
	short, _, _ := strings.Cut(name, ".")
	return short
}

func monotonic(t *testing.T) int64 {
	t.Helper()
	var now unix.Timespec
	harness.Check(t, unix.ClockGettime(unix.CLOCK_MONOTONIC, &now))
	return now.Nano()
}

// mountOf returns the mount that holds path.
func mountOf(t *testing.T, path string) (found tracelog.Mount) {
	t.Helper()
	mounts, err := os.ReadFile("/proc/self/mounts")
	harness.Check(t, err)
	for line := range strings.Lines(string(mounts)) {
		fields := strings.Fields(line)
		if point := fields[1]; harness.Within(path, strings.TrimSuffix(point, "/")) && len(point) >= len(found.Point) {
			found = tracelog.Mount{Source: fields[0], Point: point, FSType: fields[2]}
		}
	}
	return found
}

func between(t *testing.T, what string, low, value, high int64) {
	t.Helper()
	if value < low || value > high {
		t.Errorf("%s is %d, want %d to %d", what, value, low, high)
	}
}

func TestHeaderAndFooter(t *testing.T) {
	eachCollector(t, func(t *testing.T, tracer *harness.Tracer) {
		dir, argv := harness.TempDir(t), workload(t, "write file 7 100")
		wallBefore, monotonicBefore := time.Now().UnixNano(), monotonic(t)
		logs, result := tracer.Trace(t, dir, "Verbose", argv...)
		wallAfter, monotonicAfter := time.Now().UnixNano(), monotonic(t)
		var system unix.Utsname
		harness.Check(t, unix.Uname(&system))

		header := harness.OpenLog(t, logs.Only(t)).Header()
		label := "iotrace-0@" + shortHost(t)
		equal(t, "log", logs.Only(t), filepath.Join(string(logs), header.Step, label+".iot"))
		equal(t, "task, tasks and uid", []int{header.Task, header.Tasks, header.UID}, []int{0, 1, 0})
		equal(t, "command", header.Command, argv)
		equal(t, "working directory", header.WorkDir, dir)
		equal(t, "flags", header.Flags, "level=verbose,dir="+string(logs))
		equal(t, "kernel", header.Kernel, unix.ByteSliceToString(system.Release[:]))
		between(t, "the wall clock", wallBefore, header.Clock.Wall, wallAfter)
		between(t, "the monotonic clock", monotonicBefore, header.Clock.Monotonic, monotonicAfter)
		if slices.Contains([]string{header.Job, header.Step, header.User, header.Tracer, header.Arch}, "") || len(header.Probes) == 0 {
			t.Errorf("a field of the header is empty: %+v", header)
		}
		if own := mountOf(t, dir); !slices.Contains(header.Mounts, own) {
			t.Errorf("the mounts lack %+v: %+v", own, header.Mounts)
		}
		if !strings.Contains(result.Stderr, string(logs)) {
			t.Errorf("run did not say where the log is: %q", result.Stderr)
		}

		events, footer := logs.Events(t), harness.Footer(t, logs.Only(t))
		for _, e := range events {
			equal(t, "who", []string{e.Label, e.Job, e.Step, e.Host}, []string{label, header.Job, header.Step, shortHost(t)})
		}
		equal(t, "exit", footer.Exit, &tracelog.Exit{})
		equal(t, "events", footer.Events, int64(len(events)))
		equal(t, "losses", footer.Losses, tracelog.Losses{})
		between(t, "the end", header.Clock.Wall, footer.End, wallAfter)
	})
}

func TestDefaultFolder(t *testing.T) {
	dir := harness.TempDir(t)
	harness.Start(t, harness.Shared(t).Command(t, dir, "--", harness.Workload(t), "exit", "0")).Succeed(t)

	log := harness.Logs(dir).Only(t)
	header := harness.OpenLog(t, log).Header()
	equal(t, "log", log, fmt.Sprintf("%s/iotrace-%s/%s/iotrace-0@%s.iot", dir, header.Job, header.Step, shortHost(t)))
}

func TestDirAndNamePatterns(t *testing.T) {
	dir := harness.TempDir(t)
	cmd := harness.Shared(t).Command(t, dir, "--flags", `dir="my logs/%N/100%%"`, "--", harness.Workload(t), "exit", "0")
	cmd.Env = append(cmd.Env, "IOTRACE=dir=overridden,name=task-%t-of-%j")
	harness.Start(t, cmd).Succeed(t)

	log := harness.Logs(dir).Only(t)
	header := harness.OpenLog(t, log).Header()
	equal(t, "log", log, fmt.Sprintf("%s/my logs/%s/100%%/%s/task-0-of-%s.iot", dir, shortHost(t), header.Step, header.Job))
}

func TestOutputFolderIsTakenLiterally(t *testing.T) {
	const name = `50%j, "odd"`
	dir := harness.TempDir(t)
	harness.Start(t, harness.Shared(t).Command(t, dir, "-o", name, "--", harness.Workload(t), "exit", "0")).Succeed(t)

	equal(t, "folder", filepath.Dir(filepath.Dir(harness.Logs(dir).Only(t))), dir+"/"+name)
}

func TestLogsAreNeverOverwritten(t *testing.T) {
	dir, logs := harness.TempDir(t), harness.Logs(harness.TempDir(t))
	earlier := map[string]string{}
	for run := 1; run <= 3; run++ {
		args := append([]string{"-o", string(logs), "--flags", "name=same", "--"}, workload(t, fmt.Sprint("write ", run, " 1 10"))...)
		harness.Start(t, harness.Shared(t).Command(t, dir, args...)).Succeed(t)

		paths := logs.Paths(t)
		equal(t, "logs", len(paths), run)
		for _, path := range paths {
			content, err := os.ReadFile(path)
			harness.Check(t, err)
			if old, ok := earlier[path]; ok && old != string(content) {
				t.Errorf("run %d changed %s", run, path)
			}
			earlier[path] = string(content)
		}
	}
	hasTotals(t, logs.CompleteReport(t), written(dir+"/1", 1, 10), written(dir+"/2", 1, 10), written(dir+"/3", 1, 10))
}

func TestCutOffLogReadsToItsLastWholeChunk(t *testing.T) {
	const reads = 200_000 // several chunks
	dir := harness.TempDir(t)
	file := harness.MakeFile(t, dir, "file", reads)
	// On one processor, events reach the log in their order, so what is left has no holes.
	logs, _ := harness.Shared(t).Trace(t, dir, "", append([]string{"taskset", "1"}, workload(t, fmt.Sprint("read file ", reads, " 1"))...)...)
	log := logs.Only(t)
	harness.Check(t, os.Truncate(log, statOf(t, log).Size*3/4))

	result := logs.Read(t, "cat", "--format", "jsonl")
	if !strings.Contains(result.Stderr, "unfinished") {
		t.Errorf("cat does not say that the log is unfinished: %q", result.Stderr)
	}
	kept := offsets(harness.ParseEvents(t, result.Stdout).Under(file).Op("read"))
	between(t, "the number of reads left", 1, int64(len(kept)), reads-1)
	for i, offset := range kept {
		if offset != int64(i) {
			t.Fatalf("read %d is at offset %d", i, offset)
		}
	}
	report := logs.Report(t)
	equal(t, "complete", report.Complete, false)
	equal(t, "reads in the report", report.File(file).Reads, int64(len(kept)))
}

func TestLogIsReadableWhileItGrows(t *testing.T) {
	dir := harness.TempDir(t)
	cmd, logs := harness.Shared(t).Prepare(t, dir, "", workload(t, "write early 3 10 + say ready + gate")...)
	process := startGated(t, cmd)

	harness.Await(t, "the first events", func() bool {
		paths := logs.Paths(t)
		return len(paths) == 1 && statOf(t, paths[0]).Size > 0 && len(logs.Events(t).Under(dir).Op("write")) == 3
	})
	equal(t, "complete while running", logs.Report(t).Complete, false)
	process.release(t)
	process.Succeed(t)
	hasTotals(t, logs.CompleteReport(t), written(dir+"/early", 3, 10))
}
