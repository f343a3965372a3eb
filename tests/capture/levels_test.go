//go:build linux

package capture

import (
	"slices"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

const (
	procFile = "/proc/version"
	sysFile  = "/sys/devices/system/cpu/online"

	// Each size is used once, and so tells its events apart.
	mixedSteps = "write file 30 100 + read file 20 150 + pipe 777 + socket 888 + read " + procFile + " 1 11 + read " + sysFile +
		" 1 1 + read /dev/zero 2 333 + write /dev/null 2 444"
)

func mixedTotals(dir string) harness.FileTotals {
	totals := written(dir+"/file", 30, 100)
	totals.Add(read(dir+"/file", 20, 150))
	return totals
}

// holdsOnlyTheFile checks that nothing but mixedSteps' one regular file is in the totals.
func holdsOnlyTheFile(t *testing.T, report harness.Report, dir string) {
	t.Helper()
	files := slices.DeleteFunc(report.Files, func(f harness.FileTotals) bool { return f.Path == harness.Workload(t) })
	equal(t, "files", files, []harness.FileTotals{mixedTotals(dir)})
	equal(t, "the task's bytes", []int64{report.Tasks[0].BytesRead, report.Tasks[0].BytesWritten}, []int64{3000, 3000})
}

func TestTerseKeepsOnlyTotals(t *testing.T) {
	dir := harness.TempDir(t)
	logs, _ := trace(t, dir, "terse", mixedSteps)

	equal(t, "I/O events", logs.Events(t).Where(func(e harness.Event) bool { return !isOwnLifecycle(e) }), nil)
	holdsOnlyTheFile(t, logs.CompleteReport(t), dir)
}

func TestTerseTotalsAcrossThreadsAndChildren(t *testing.T) {
	dir := harness.TempDir(t)
	logs, _ := trace(t, dir, "terse", "threads 8 thread- 2000 3 + append shared 5 10 + child append shared 6 10")

	report := logs.CompleteReport(t)
	for _, path := range threadFiles(t, dir+"/thread-", 8) {
		hasTotals(t, report, written(path, 2000, 3))
	}
	hasTotals(t, report, harness.FileTotals{Path: dir + "/shared", Opens: 2, Writes: 11, BytesWritten: 110})
}

func TestTypicalLeavesOutWhatIsNoFile(t *testing.T) {
	dir := harness.TempDir(t)
	logs, _ := trace(t, dir, "", mixedSteps)

	events := logs.Events(t).Where(func(e harness.Event) bool { return !isOwnLifecycle(e) })
	equal(t, "events on the file", len(events.Under(dir)), 2+30+2+20)
	equal(t, "other events", events.Where(func(e harness.Event) bool { return !harness.Within(e.Path, dir) }), nil)
	holdsOnlyTheFile(t, logs.CompleteReport(t), dir)
}

func TestVerboseKeepsEverything(t *testing.T) {
	dir := harness.TempDir(t)
	logs, _ := trace(t, dir, "verbose", mixedSteps)

	events := logs.Events(t)
	for _, size := range []int64{777, 888} {
		moved := events.Where(func(e harness.Event) bool { return e.Bytes == size && e.Path != "" && e.Path[0] != '/' })
		equal(t, "through the pipe or socket", column(moved, func(e harness.Event) string { return e.Op }), []string{"write", "read"})
		equal(t, "offsets in a stream", offsets(moved), []int64{harness.Absent, harness.Absent})
	}
	for path, want := range map[string]int64{procFile: 11, sysFile: 1, "/dev/zero": 666, "/dev/null": 888} {
		equal(t, "bytes of "+path, events.Under(path).Bytes(), want)
	}
	hasTotals(t, logs.CompleteReport(t),
		mixedTotals(dir), read(procFile, 1, 11), read(sysFile, 1, 1), read("/dev/zero", 2, 333), written("/dev/null", 2, 444))
}
