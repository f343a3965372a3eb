//go:build linux

package capture

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestKilledTaskLosesNothing(t *testing.T) {
	eachCollector(t, func(t *testing.T, tracer *harness.Tracer) {
		dir := harness.TempDir(t)
		file := harness.MakeFile(t, dir, "file", 100_000)
		cmd, logs := tracer.Prepare(t, dir, "", workload(t, "read file 10000 10 + kill 9")...)
		equal(t, "signal", harness.Start(t, cmd).Wait(t).Status.Signal(), unix.SIGKILL)

		equal(t, "reads", len(logs.Events(t).Under(file).Op("read")), 10_000)
		equal(t, "footer", harness.Footer(t, logs.Only(t)).Exit, &tracelog.Exit{Signal: int(unix.SIGKILL)})
		hasTotals(t, logs.CompleteReport(t), read(file, 10_000, 10))
	})
}

func TestAppendsAreAtTheEndOfTheFile(t *testing.T) {
	dir := harness.TempDir(t)
	file := harness.MakeFile(t, dir, "file", 1000)
	logs, _ := trace(t, dir, "", "append file 2 50 + pwrite-append file 7 25 + append file 1 1")

	equal(t, "offsets", offsets(logs.Events(t).Under(file).Op("write")), []int64{1000, 1050, 1100, 1125})
	equal(t, "the file's size", statOf(t, file).Size, 1126)
}

// Three processes read one file together, each in its own size, and none ends before all have read.
func TestNeighboursStayOutOfTheLog(t *testing.T) {
	eachCollector(t, func(t *testing.T, tracer *harness.Tracer) {
		const count = 5000
		dir := harness.TempDir(t)
		file := harness.MakeFile(t, dir, "file", 100)
		steps := func(size int) []string {
			return workload(t, fmt.Sprintf("say ready + gate + reread file %d %d + say done + gate", count, size))
		}
		first, firstLogs := tracer.Prepare(t, dir, "", steps(11)...)
		second, secondLogs := tracer.Prepare(t, dir, "", steps(13)...)
		all := []gated{startGated(t, first), startGated(t, second), startGated(t, untraced(dir, steps(17)...))}
		for _, process := range all {
			process.release(t)
		}
		for _, process := range all {
			process.AwaitOutput(t, "done")
		}
		for _, process := range all {
			process.release(t)
			process.Succeed(t)
		}

		for logs, size := range map[harness.Logs]int64{firstLogs: 11, secondLogs: 13} {
			events := logs.Events(t)
			equal(t, "events on the file", len(events.Under(file)), count+2)
			equal(t, "bytes", events.Bytes(), count*size)
			equal(t, "events of other processes", events.Where(func(e harness.Event) bool { return e.PID != events[0].PID }), nil)
			hasTotals(t, logs.CompleteReport(t), read(file, count, size))
		}
	})
}

func TestStaticGoProgramCopiesAFile(t *testing.T) {
	const size = 16 << 20
	dir := harness.TempDir(t)
	source, target := harness.MakeFile(t, dir, "source", size), dir+"/target"
	logs, _ := trace(t, dir, "", "copy source target")

	copies := logs.Events(t).Op("copy").Where(func(e harness.Event) bool {
		return e.Call == "copy_file_range" && e.Path == source && e.Path2 == target
	})
	// Go goes by the release, and before 5.3, as on RHEL 8, reads and writes instead.
	if release := harness.OpenLog(t, logs.Only(t)).Header().Kernel; strings.HasPrefix(release, "4.") {
		copies = logs.Events(t).Under(target).Op("write")
	}
	equal(t, "bytes copied", copies.Bytes(), size)
	report := logs.CompleteReport(t)
	equal(t, "read from the source", report.File(source).BytesRead, size)
	equal(t, "written to the target", report.File(target).BytesWritten, size)
	equal(t, "the task's bytes", taskBytes(report), [2]int64{size, size})
}

func Test32BitProgramReadsAFile(t *testing.T) {
	dir := harness.TempDir(t)
	file := harness.MakeFile(t, dir, "file", 3000)
	logs, _ := harness.Shared(t).Trace(t, dir, "", harness.Workload32(t), "read", "file", "3", "1000")

	reads := logs.Events(t).Under(file).Where(func(e harness.Event) bool { return e.Op == "read" && e.Call == "read" })
	equal(t, "offsets", offsets(reads), []int64{0, 1000, 2000})
	hasTotals(t, logs.CompleteReport(t), read(file, 3, 1000))
}

func TestEveryOneOfManyDistinctFilesHasItsPath(t *testing.T) {
	count, dir := harness.Scaled(100_000, 5000), harness.TempDir(t)
	logs, _ := trace(t, dir, "", fmt.Sprint("mount tmpfs none ", dir, " - + churn ", dir, "/file- ", count))

	hasEachFile(t, logs.Report(t), dir+"/file-", count)
}

// hasEachFile checks the totals of the workload's "write-each" or "churn".
func hasEachFile(t *testing.T, report harness.Report, prefix string, count int) {
	t.Helper()
	rows := map[string][]harness.FileTotals{}
	for _, file := range report.Files {
		rows[file.Path] = append(rows[file.Path], file)
	}
	var wrong []string
	for i := range count {
		if path := fmt.Sprint(prefix, i); !slices.Equal(rows[path], []harness.FileTotals{written(path, 1, 1)}) {
			wrong = append(wrong, path)
		}
	}
	if len(wrong) > 0 {
		t.Errorf("%d of %d files have wrong totals; %s has %+v", len(wrong), count, wrong[0], rows[wrong[0]])
	}
}

func TestMetadataCallsAreCountedWithTheirPaths(t *testing.T) {
	dir := harness.TempDir(t)
	logs, _ := trace(t, dir, "", "handle-each file- 100")

	var want []string
	for i := range 100 {
		path := fmt.Sprint(dir, "/file-", i)
		want = append(want, "openat2 "+path, "ftruncate "+path, "close "+path, "statx "+path,
			"renameat2 "+path+" "+path+".new", "unlinkat "+path+".new")
	}
	equal(t, "calls", column(logs.Events(t).Under(dir), callAndPaths), want)
}

func callAndPaths(e harness.Event) string {
	return strings.TrimSpace(e.Call + " " + e.Path + " " + e.Path2)
}

func TestPathInAPageThatWasNeverTouched(t *testing.T) {
	// The second path starts in one page and ends in another, beyond what one fault maps ahead.
	for _, offset := range []int{0, 2<<20 - 10} {
		dir := harness.TempDir(t)
		file := harness.MakeFile(t, dir, strings.Repeat("long", 50), 0)
		harness.Check(t, os.WriteFile(dir+"/holder", append(make([]byte, offset), file+"\x00"...), 0o644))
		logs, _ := trace(t, dir, "", fmt.Sprint("open-untouched holder ", offset))

		calls := logs.Events(t).Where(func(e harness.Event) bool { return e.Op == "stat" || e.Op == "open" })
		equal(t, "calls", column(calls, callAndPaths), []string{"openat " + dir + "/holder", "statx " + file, "openat " + file})
	}
}

func TestMissingFilesProbedByRelativePath(t *testing.T) {
	dir := harness.TempDir(t)
	logs, _ := trace(t, dir, "", "mkdir sub + chdir sub + probe ../lib/missing- 500")

	var want []string
	for i := range 500 {
		want = append(want, fmt.Sprint("ENOENT ", dir, "/lib/missing-", i))
	}
	equal(t, "opens", column(logs.Events(t).Op("open"), func(e harness.Event) string { return e.Errno + " " + e.Path }), want)
}
