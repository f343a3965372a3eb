//go:build linux

package capture

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

var pageSize = int64(os.Getpagesize())

// strayFaults allows for those of the workload's own code and stack in the kernel's count.
const strayFaults = 8

// showsFaults reports whether the probes see faults on a kind of file system, and checks the blind spot against that.
func showsFaults(t *testing.T, logs harness.Logs, fsType string) bool {
	t.Helper()
	shown := probeWasOn(t, logs, "fentry-faults") || probeWasOn(t, logs, "filemap") && fsType != "tmpfs"
	equal(t, "has the blind spot page-faults", reportInDetail(t, logs).blindSpot("page-faults") > 0, !shown)
	return shown
}

// readsWholeMapping checks the trace of "map-read" on all of a file.
func readsWholeMapping(t *testing.T, logs harness.Logs, result harness.Result, file, mount, fsType string, size int64) {
	t.Helper()
	mappings := detailsOn(t, logs, "mmap", file)
	if len(mappings) != 1 {
		t.Fatalf("want one mapping of %s, got %+v", file, mappings)
	}
	m := mappings[0]
	equal(t, "the mapping", []any{m.Offset, m.Size, m.Prot, m.MapFlags, m.Mount, m.FSType},
		[]any{int64(0), size, "PROT_READ", "MAP_SHARED", mount, fsType})

	faults, report := detailsOn(t, logs, "fault", file), reportInDetail(t, logs)
	row := report.file(t, file)
	equal(t, "the file's row", []any{row.Mappings, row.Faults, row.Mount, row.FSType}, []any{int64(1), int64(len(faults)), mount, fsType})
	equal(t, "the task's mappings", report.Tasks[0].Mappings, 1)
	equal(t, "bytes read", logs.CompleteReport(t).File(file).BytesRead, 0)
	if !showsFaults(t, logs, fsType) {
		// tmpfs maps neighbours as the page cache does, but serves single faults itself.
		equal(t, "single faults", slices.ContainsFunc(faults, madeBy("page_fault")), false)
		equal(t, "faults without a probe", len(faults) > 0 && !probeWasOn(t, logs, "filemap"), false)
		return
	}

	counted, calls := int64(numbers(result.Stdout)[0]), []string{"page_fault"}
	most := counted
	if probeWasOn(t, logs, "filemap") {
		// A fault can give both calls, and both again when it is retried.
		most, calls = 4*counted, append(calls, "fault_around")
	}
	between(t, "the number of faults", max(counted-strayFaults, 1), int64(len(faults)), most)
	for _, e := range faults {
		if !slices.Contains(calls, e.Call) || e.Offset < 0 || e.Offset%pageSize != 0 || e.Size < pageSize || e.Offset+e.Size > size || e.Bytes != harness.Absent {
			t.Fatalf("this is no fault on the mapping: %+v", e)
		}
	}
}

func TestMappingAndItsFaults(t *testing.T) {
	const size = 16 << 20
	steps := fmt.Sprint("map-read in/file 0 ", size)
	test := func(t *testing.T, tracer *harness.Tracer) {
		folders := func(t *testing.T) string {
			dir := dirOnStorage(t)
			for _, name := range []string{"in", "lower", "upper", "work"} {
				harness.Check(t, os.Mkdir(dir+"/"+name, 0o755))
			}
			return dir
		}
		for _, state := range []string{"warm", "cold"} {
			t.Run(state, func(t *testing.T) {
				dir := folders(t)
				file, mount := harness.MakeFile(t, dir, "in/file", size), mountOf(t, dir)
				harness.MakeFile(t, dir, "small", 100)
				if state == "cold" {
					evict(t, file)
				}
				logs, result := tracer.Trace(t, dir, "", workload(t, "read small 1 100 + "+steps)...)
				readsWholeMapping(t, logs, result, file, mount.Point, mount.FSType, size)

				report := reportInDetail(t, logs)
				equal(t, "ranked above a small read", slices.Index(report.Files, report.file(t, file)) < slices.Index(report.Files, report.file(t, dir+"/small")), true)
				if state == "cold" && (probeWasOn(t, logs, "fentry-faults") || probeWasOn(t, logs, "fault-times")) {
					between(t, "bytes from storage", size, report.file(t, file).Storage, size+metadataBytes)
					first := detailsOn(t, logs, "fault", file)[0]
					equal(t, "the first fault, and whether it is timed", []any{first.Fault, first.Duration > 0}, []any{"major", true})
				}
				if state == "cold" && probeWasOn(t, logs, "fentry-faults") {
					// Most of these only wait for read-ahead, and are major just for being tried again.
					major := detailsWhere(t, logs, func(e detailed) bool { return e.Path == file && e.Fault == "major" })
					counted := int64(numbers(result.Stdout)[1])
					between(t, "major faults", counted-1, int64(len(major)), counted+strayFaults)
				}
			})
		}
		t.Run("overlay", func(t *testing.T) {
			dir := folders(t)
			harness.MakeFile(t, dir, "lower/file", size)
			logs, result := tracer.Trace(t, dir, "", workload(t, "mount overlay overlay in lowerdir=lower,upperdir=upper,workdir=work + "+steps)...)
			readsWholeMapping(t, logs, result, dir+"/in/file", dir+"/in", "overlay", size)
		})
		t.Run("tmpfs", func(t *testing.T) {
			dir := folders(t)
			logs, result := tracer.Trace(t, dir, "", workload(t, "mount tmpfs tmpfs in size=32m + write in/file 16 1048576 + "+steps)...)
			readsWholeMapping(t, logs, result, dir+"/in/file", dir+"/in", "tmpfs", size)
		})
	}
	withAndWithoutFentry(t, test)
	t.Run("without any probe", func(t *testing.T) {
		dir := harness.TempDir(t)
		file, mount := harness.MakeFile(t, dir, "file", size), mountOf(t, dir)
		logs, result := harness.SharedWith(t, withoutProbes).Trace(t, dir, "", workload(t, fmt.Sprint("map-read file 0 ", size))...)
		readsWholeMapping(t, logs, result, file, mount.Point, mount.FSType, size)
		equal(t, "the blind spot's count", reportInDetail(t, logs).blindSpot("page-faults"), 1)
	})
}

// The kernel copies one page at a time, so here the faults are exactly known.
func TestEachWrittenPageOfAPrivateMappingFaultsOnce(t *testing.T) {
	const skipped, pages = 3, 200
	dir := dirOnStorage(t)
	file := harness.MakeFile(t, dir, "file", (skipped+pages)*int(pageSize))
	steps := fmt.Sprint("map-copy file ", skipped*pageSize, " ", pages*pageSize)
	logs, _ := trace(t, dir, "", steps)

	var want []gist
	if showsFaults(t, logs, mountOf(t, dir).FSType) {
		for page := range int64(pages) {
			want = append(want, gist{Op: "fault", Call: "page_fault", Path: file, Offset: (skipped + page) * pageSize, Size: pageSize, Bytes: harness.Absent})
		}
	}
	faults := detailsOn(t, logs, "fault", file)
	equal(t, "faults", gists(faults), want)
	if probeWasOn(t, logs, "fentry-faults") || probeWasOn(t, logs, "fault-times") && runtime.GOARCH == "amd64" {
		for _, e := range faults {
			equal(t, "access, kind and whether it is timed", []any{e.Access, e.Fault, e.Duration > 0}, []any{"write", "minor", true})
		}
	}

	logs, _ = trace(t, dir, "terse", steps)
	row := reportInDetail(t, logs).file(t, file)
	equal(t, "mappings and faults at terse", []int64{row.Mappings, row.Faults}, []int64{1, int64(len(want))})
}

func TestMsyncNamesItsFile(t *testing.T) {
	dir := harness.TempDir(t)
	file := harness.MakeFile(t, dir, "file", 10*int(pageSize))
	logs, _ := trace(t, dir, "", fmt.Sprint("map-sync file ", 2*pageSize, " ", 5*pageSize))

	syncs := detailsWhere(t, logs, madeBy("msync"))
	equal(t, "events", gists(syncs), []gist{{Op: "sync", Call: "msync", Path: file, Offset: 3 * pageSize, Size: 4 * pageSize, Bytes: harness.Absent}})
	for _, e := range syncs {
		equal(t, "flags", e.SyncFlags, "MS_SYNC")
	}
}
