//go:build linux

package export

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// names returns the files that have a POSIX record.
func (l *darshanLog) names() (names []string) {
	for key := range l.records {
		names = append(names, key.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestDarshanHasOnlyTheDataOfAnMPIJob(t *testing.T) {
	dir := dataDir(t)
	compile := exec.Command(harness.Tool(t, "mpicc"), "-o", dir+"/app", "-x", "c", "-")
	compile.Stdin = strings.NewReader(`#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>
int main(void) {
	static char block[65536];
	int rank;
	MPI_Init(0, 0);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (pwrite(open("data", O_WRONLY | O_CREAT, 0644), block, sizeof block, rank * sizeof block) < 0) return 1;
	return MPI_Finalize();
}`)
	harness.Start(t, compile).Succeed(t)
	logs, _ := harness.Shared(t).Trace(t, dir, "verbose", "sh", "-ec", `echo localhost slots=2 >hosts
		mpirun --allow-run-as-root --oversubscribe --hostfile hosts -n 2 ./app`)

	log, text, notes := exportDarshan(t, logs)
	sameInDarshan(t, "files", log.names(), []string{dir + "/data"})
	log.expect(t, dir+"/data", -1, "OPENS=2 WRITES=2 BYTES_WRITTEN=131072")
	sameInDarshan(t, "DXT records", strings.Count(text, "file_name:"), 2)
	sameInDarshan(t, "partial", log.partial, 0)
	darshanSays(t, notes, "in system folders", "by processes that are no rank", "--all-files")
	if strings.Contains(notes, "warning") {
		t.Errorf("a warning about nothing: %s", notes)
	}

	log, _, notes = exportDarshan(t, logs, "--all-files")
	log.expect(t, dir+"/hosts", 0, "BYTES_WRITTEN=18")
	log.expect(t, "/etc/ld.so.cache", -1, "")
	if strings.Contains(notes, "left out") {
		t.Errorf("with --all-files: %s", notes)
	}
}

func TestDarshanLeavesOutWhatItsWrappersCannotSee(t *testing.T) {
	dir := dataDir(t)
	for _, name := range []string{"libloaded.so.1", "libcopied.so"} {
		compile := exec.Command(harness.Tool(t, "cc"), "-shared", "-o", dir+"/"+name, "-x", "c", "-")
		compile.Stdin = strings.NewReader("int answer = 42;")
		harness.Start(t, compile).Succeed(t)
	}
	logs, _ := harness.Shared(t).Trace(t, dir, "verbose", "sh", "-ec", `mkdir sub; mkfifo fifo; cat libcopied.so >sub/copy; ls . sub
		LD_PRELOAD=./libloaded.so.1 cat fifo & "$1" write fifo 50 10; wait`, "sh", harness.Workload(t))
	log, _, notes := exportDarshan(t, logs)
	sameInDarshan(t, "files", log.names(), []string{dir + "/libcopied.so", dir + "/sub/copy"})
	darshanSays(t, notes, "on libraries", "on folders, pipes and devices")

	log, _, _ = exportDarshan(t, logs, "--all-files")
	log.expect(t, dir+"/fifo", 0, "WRITES=50 SEQ_WRITES=49 CONSEC_WRITES=49")
}

func TestDarshanKeepsAProcessThatMovesMoreThanTheRanks(t *testing.T) {
	dir := dataDir(t)
	logs, _ := harness.Shared(t).Trace(t, dir, "", "sh", "-ec", `"$1" write main 10 1000; RANK=0 "$1" write side 1 10`, "sh", harness.Workload(t))
	log, _, _ := exportDarshan(t, logs)
	sameInDarshan(t, "files", log.names(), []string{dir + "/main", dir + "/side"})
}

func TestDarshanWarnsWhenTheJobRanInAnExcludedFolder(t *testing.T) {
	shm, dir := tempDirIn(t, "/dev/shm"), dataDir(t)
	logs, _ := harness.Shared(t).Trace(t, dir, "", harness.Workload(t), "write", shm+"/f", "10", "1024")
	log, _, notes := exportDarshan(t, logs)
	sameInDarshan(t, "files", log.names(), nil)
	darshanSays(t, notes, "wrote 10.0 KiB", "the export is empty, because every file was left out, such as "+shm+"/f; export with --all-files")
	log, _, _ = exportDarshan(t, logs, "--all-files")
	log.expect(t, shm+"/f", 0, "WRITES=10")

	logs, _ = harness.Shared(t).Trace(t, dir, "", harness.Workload(t), "write", shm+"/f", "10", "1024", "+", "write", "status", "1", "2")
	_, _, notes = exportDarshan(t, logs)
	darshanSays(t, notes, "most of the job's data is in files that were left out, such as "+shm+"/f")
}

func TestDarshanExcludesByThePathThatTheTaskSaw(t *testing.T) {
	dir := harness.TempDir(t)
	file, err := os.Create(dir + "/0.iot")
	harness.Check(t, err)
	defer file.Close()
	w, err := tracelog.NewWriter(file, &tracelog.Header{Tasks: 1, Clock: tracelog.Clock{Wall: darshanEpoch}})
	harness.Check(t, err)
	files := []tracelog.File{
		{Path: "/data/f", HostPath: "/var/volumes/f"}, {Path: "/usr/f", HostPath: "/scratch/image/usr/f"},
		{Path: "/var/opt/cray/dws/mounts/f"}, {Path: "/variants/f"}, {Path: "/scratch/usr/f"}, {Flags: tracelog.PathLost},
	}
	for folder := range strings.FieldsSeq("etc dev usr bin boot lib opt sbin sys proc var") {
		files = append(files, tracelog.File{Path: "/" + folder + "/g"})
	}
	for i := range files {
		e := tracelog.NewEvent(tracelog.OpWrite, darshanEpoch+int64(i)*1000)
		e.File, e.Offset, e.Bytes = &files[i], 0, 1
		harness.Check(t, w.Write(&e))
	}
	harness.Check(t, w.Close(&tracelog.Footer{End: darshanEpoch + 1e9}))
	log, _, notes := exportDarshan(t, harness.Logs(dir))
	sameInDarshan(t, "files", log.names(), []string{"/scratch/usr/f", "/var/opt/cray/dws/mounts/f", "/var/volumes/f", "/variants/f", "<unnamed>"})
	darshanSays(t, notes, "12 calls that read 0 B and wrote 12 B (12 in system folders)")
}
