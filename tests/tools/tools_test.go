//go:build linux

// Package tools traces real programs, and compares the result with strace's or with what the programs were given.
package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// makeFiles fills dir/data with count different files of size bytes, a hundred to a folder.
func makeFiles(t *testing.T, count, size int) (dir string) {
	t.Helper()
	dir = harness.TempDir(t)
	for i := range count {
		path := fmt.Sprintf("%s/data/%d/file %d", dir, i/100, i)
		harness.Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		harness.Check(t, os.WriteFile(path, fmt.Appendf(nil, "%0*d", size, i), 0o644))
	}
	return dir
}

// filesUnder returns how many files below dir were read, and the sum of all that lie there.
func filesUnder(report harness.Report, dir string) (read int, sum harness.FileTotals) {
	for _, file := range report.Files {
		if harness.Within(file.Path, dir) {
			sum.Add(file)
			if file.BytesRead > 0 {
				read++
			}
		}
	}
	return read, sum
}

func wantBytes(t *testing.T, what string, got, want int64) {
	t.Helper()
	if got != want {
		t.Errorf("%s: %d B, want %d", what, got, want)
	}
}

func TestTarAgreesWithStrace(t *testing.T) {
	dir, tar := makeFiles(t, 300, 12_345), harness.Tool(t, "tar")

	packing := compareWithStrace(t, dir, tar, "cf", "all.tar", "data")
	wantBytes(t, "strace's reads", packing.bytes(readCalls), 300*12_345)

	harness.Check(t, os.RemoveAll(dir+"/data"))
	unpacking := compareWithStrace(t, dir, tar, "xf", "all.tar")
	wantBytes(t, "strace's writes", unpacking.bytes(writeCalls), 300*12_345)
}

// git adds children, threads, links and renames, and reuses inodes at once.
func TestGitAgreesWithStrace(t *testing.T) {
	const script = `export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
		git init -q && git add . && git -c user.name=test -c user.email=test@example.org commit -qm first &&
		git repack -adq && rm -r data && git checkout -q . && git status --short`
	harness.Tool(t, "git")
	dir := makeFiles(t, 200, 3000)

	seen := compareWithStrace(t, dir, "env", "-i", "PATH="+os.Getenv("PATH"), "sh", "-c", script)
	wantBytes(t, "strace's writes of a restored file", seen[use{dir + "/data/1/file 100", "write"}].Bytes, 3000)
}

func TestFioAgreesWithStrace(t *testing.T) {
	for name, options := range map[string][]string{"processes": nil, "threads": {"--thread"}} {
		t.Run(name, func(t *testing.T) {
			dir := harness.TempDir(t)
			seen := compareWithStrace(t, dir, append([]string{
				harness.Tool(t, "fio"), "--name=job", "--ioengine=psync", "--rw=randrw", "--bs=4k", "--size=4m", "--numjobs=2", "--fsync=256",
			}, options...)...)
			wantBytes(t, "strace's positioned I/O", seen.bytes([]string{"pread64", "pwrite64"}), 2*4<<20)
		})
	}
}

// GNU tar opens files through libc's fortified entry points.
func TestTarOfManySmallFiles(t *testing.T) {
	dir := makeFiles(t, 5000, 1000)
	logs, _ := harness.Shared(t).Trace(t, dir, "", harness.Tool(t, "tar"), "cf", "all.tar", "data")

	readsAll(t, logs, dir+"/data", 5000, 1000)
	archive, err := os.Stat(dir + "/all.tar")
	harness.Check(t, err)
	wantBytes(t, "written to the archive", logs.Report(t).File(dir+"/all.tar").BytesWritten, archive.Size())
}

// Leaving the with block terminates the workers, so no exit handler of theirs runs.
func TestPythonPoolWhoseWorkersAreTerminated(t *testing.T) {
	const script = `
import glob, multiprocessing, pathlib
with multiprocessing.Pool(4) as pool:
    pool.map(pathlib.Path.read_bytes, map(pathlib.Path, glob.glob("data/*/*")))
`
	dir := makeFiles(t, 2000, 1000)
	logs, _ := harness.Shared(t).Trace(t, dir, "", harness.Tool(t, "python3"), "-c", script)

	readsAll(t, logs, dir+"/data", 2000, 1000)
}

func readsAll(t *testing.T, logs harness.Logs, dir string, count int, size int64) {
	t.Helper()
	files, sum := filesUnder(logs.CompleteReport(t), dir)
	if files != count {
		t.Errorf("%d files were read, want %d", files, count)
	}
	wantBytes(t, "read, by the report", sum.BytesRead, int64(count)*size)
	wantBytes(t, "read, by the events", logs.Events(t).Under(dir).Op("read").Bytes(), int64(count)*size)
}
