//go:build linux

package capture

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// areOneFile checks that events have one file_id, and that it is that of the file now at path.
func areOneFile(t *testing.T, events harness.Events, path string) {
	t.Helper()
	ids := slices.Compact(column(events, func(e harness.Event) string { return e.FileID }))
	stat := statOf(t, path)
	// Device numbers are left out: on btrfs and overlayfs, stat makes up its own.
	if len(ids) != 1 || !strings.Contains(ids[0], fmt.Sprintf(":%d:", stat.Ino)) {
		t.Errorf("want the one id of inode %d, got %q", stat.Ino, ids)
	}
}

func rowsWithWrites(report harness.Report) []harness.FileTotals {
	return slices.DeleteFunc(report.Files, func(f harness.FileTotals) bool { return f.Writes == 0 })
}

func TestOpenFileKeepsItsIdentityThroughRenameAndUnlink(t *testing.T) {
	for name, c := range map[string]struct{ change, path string }{
		"rename":                   {"rename a/b/file a/b/new", "/a/b/new"},
		"rename to another folder": {"rename a/b/file a/file", "/a/file"},
		"rename of a folder above": {"rename a c", "/c/b/file"},
		"rename by a child":        {"child rename a c", "/c/b/file"},
		"unlink":                   {"unlink a/b/file", "/a/b/file"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, level := range []string{"typical", "terse"} {
				dir := harness.TempDir(t)
				harness.Check(t, os.MkdirAll(dir+"/a/b", 0o755))
				file, witness := harness.MakeFile(t, dir, "a/b/file", 0), dir+"/witness"
				harness.Check(t, os.Link(file, witness))
				cmd, logs := harness.Shared(t).Prepare(t, dir, level, "sh", "-c", `exec 9<>a/b/file; "$0" write-fd 9 1 10 && "$0" `+c.change+
					` && "$0" write-fd 9 2 10`, harness.Workload(t))
				harness.Start(t, cmd).Succeed(t)

				equal(t, level+" rows", rowsWithWrites(logs.CompleteReport(t)), []harness.FileTotals{written(dir+c.path, 3, 10)})
				if level == "typical" {
					writes := logs.Events(t).Op("write")
					equal(t, "paths", pathsOf(writes), []string{file, dir + c.path, dir + c.path})
					areOneFile(t, writes, witness)
				}
			}
		})
	}
}

func TestNewOpenSeesARenameByAnUntracedProcess(t *testing.T) {
	for name, c := range map[string]struct{ from, to, path string }{
		"file":         {"/a/file", "/a/new", "/a/new"},
		"folder above": {"/a", "/b", "/b/file"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := harness.TempDir(t)
			steps := "mkdir a + write a/file 1 10 + say ready + gate + append " + dir + c.path + " 2 10"
			cmd, logs := harness.Shared(t).Prepare(t, dir, "", workload(t, steps)...)
			process := startGated(t, cmd)
			harness.Check(t, os.Rename(dir+c.from, dir+c.to))
			process.release(t)
			process.Succeed(t)

			writes := logs.Events(t).Op("write")
			equal(t, "paths", pathsOf(writes), []string{dir + "/a/file", dir + c.path, dir + c.path})
			areOneFile(t, writes, dir+c.path)
		})
	}
}

// Whether the inode number comes back is up to the file system. tests/tools has one where it does.
func TestRecreatedFileIsAnotherFile(t *testing.T) {
	dir := harness.TempDir(t)
	logs, _ := trace(t, dir, "", "write first 1 10 + unlink first + write second 1 20 + unlink second + write second 1 30")

	writes := logs.Events(t).Op("write")
	equal(t, "paths", pathsOf(writes), []string{dir + "/first", dir + "/second", dir + "/second"})
	ids := column(writes, func(e harness.Event) string { return e.FileID })
	equal(t, "distinct ids", len(slices.Compact(slices.Sorted(slices.Values(ids)))), 3)
	hasTotals(t, logs.CompleteReport(t), written(dir+"/first", 1, 10),
		harness.FileTotals{Path: dir + "/second", Opens: 2, Writes: 2, BytesWritten: 50})
}
