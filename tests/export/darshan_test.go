//go:build linux

package export

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const darshanProgram = `#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int main(void) {
	static char b[200000];
	struct stat s;
	int fd = open("data", O_RDWR | O_CREAT, 0644);
	for (int i = 0; i < 10; i++) assert(write(fd, b, 4096) == 4096);
	assert(pwrite(fd, b, 200000, 50000) == 200000);
	assert(!fsync(fd) && !fdatasync(fd) && !fdatasync(fd));
	for (int i = 0; i < 5; i++) assert(pread(fd, b, 100, 1000 * i) == 100);
	assert(lseek(fd, 8192, SEEK_SET) == 8192);
	for (int i = 0; i < 3; i++) assert(read(fd, b, 1024) == 1024);
	assert(pwrite(fd, b, 101, 0) == 101);
	assert(mmap(0, 4096, PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED);
	assert(!close(fd) && !stat("data", &s));
	fd = open("data", O_WRONLY);
	assert(read(fd, b, 1) < 0 && !close(fd));
	assert(open("missing", O_RDONLY) < 0 && !rename("data", "moved"));
}
`

// darshanChecks are applied to every export. The build tag darshan adds those that run Darshan's own tools.
var darshanChecks []func(t *testing.T, log *darshanLog, path, text string)

// exportDarshan returns the binary export, the text, and the notes.
func exportDarshan(t *testing.T, logs harness.Logs, options ...string) (log *darshanLog, text, notes string) {
	t.Helper()
	out := filepath.Join(harness.TempDir(t), "out")
	notes = logs.Read(t, exportArgs("darshan", out+".darshan", options...)...).Stderr
	logs.Read(t, exportArgs("dxt", out+".txt", options...)...)
	data, err := os.ReadFile(out + ".darshan")
	harness.Check(t, err)
	lines, err := os.ReadFile(out + ".txt")
	harness.Check(t, err)
	log = decodeDarshan(t, data)
	for _, check := range darshanChecks {
		check(t, log, out+".darshan", string(lines))
	}
	return log, string(lines), notes
}

// dataDir returns a folder that Darshan does not exclude, as it would a $TMPDIR in /var.
func dataDir(t *testing.T) string {
	t.Helper()
	return tempDirIn(t, "/tmp")
}

func tempDirIn(t *testing.T, parent string) string {
	t.Helper()
	dir, err := os.MkdirTemp(parent, "iot")
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, os.RemoveAll(dir)) })
	return dir
}

func darshanSays(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
}

func TestDarshanCountsAProgram(t *testing.T) {
	program := filepath.Join(harness.TempDir(t), "program")
	compile := exec.Command(harness.Tool(t, "cc"), "-o", program, "-x", "c", "-")
	compile.Stdin = strings.NewReader(darshanProgram)
	harness.Start(t, compile).Succeed(t)
	trace := func(t *testing.T, flags string, options ...string) (data string, log *darshanLog, text, notes string) {
		dir := dataDir(t)
		logs, _ := harness.Shared(t).Trace(t, dir, flags, program)
		log, text, notes = exportDarshan(t, logs, options...)
		log.expect(t, dir+"/moved", 0, `OPENS=2 SEEKS=1 STATS=1 MMAPS=1 RENAME_SOURCES=1
			BYTES_READ=3572 BYTES_WRITTEN=241061 DUPS=-1 MEM_NOT_ALIGNED=-1`)
		if log.records[darshanKey{dir + "/missing", 0}] != nil {
			t.Error("a file that was never found has a record")
		}
		return dir + "/moved", log, text, notes
	}

	t.Run("typical", func(t *testing.T) {
		before := time.Now().Unix()
		data, log, text, notes := trace(t, "")
		r := log.expect(t, data, 0, `READS=8 WRITES=12 FSYNCS=1 FDSYNCS=2 RENAME_TARGETS=1 MAX_BYTE_READ=11263 MAX_BYTE_WRITTEN=249999
			CONSEC_READS=2 SEQ_READS=7 CONSEC_WRITES=9 SEQ_WRITES=10 RW_SWITCHES=2 FILE_ALIGNMENT=4096 FILE_NOT_ALIGNED=7
			SIZE_READ_0_100=5 SIZE_READ_100_1K=3 SIZE_READ_1K_10K=0 SIZE_WRITE_100_1K=1 SIZE_WRITE_1K_10K=10 SIZE_WRITE_100K_1M=1
			STRIDE1_STRIDE=900 STRIDE1_COUNT=4 STRIDE2_STRIDE=9040 STRIDE3_STRIDE=4092 STRIDE4_COUNT=0
			ACCESS1_ACCESS=4096 ACCESS1_COUNT=10 ACCESS2_ACCESS=100 ACCESS3_ACCESS=1024 ACCESS4_ACCESS=200000 ACCESS4_COUNT=1`)
		sameInDarshan(t, "files", log.names(), []string{data})
		first, last := r.Times.FirstStart, r.Times.LastEnd
		if first[0] <= 0 || first[0] >= first[2] || first[2] >= first[1] || last[1] >= last[2] || last[2] >= first[3] || r.Times.Write <= 0 {
			t.Errorf("times out of order: %+v", r.Times)
		}
		if log.job.Start < before-1 || log.job.End < log.job.Start || log.job.End > time.Now().Unix()+1 {
			t.Errorf("the job ran from %d to %d, but the test began at %d", log.job.Start, log.job.End, before)
		}
		var offsets []int64
		for _, s := range log.reads[darshanKey{data, 0}] {
			offsets = append(offsets, s.Offset)
		}
		sameInDarshan(t, "offsets read", offsets, []int64{0, 1000, 2000, 3000, 4000, 8192, 9216, 10240})
		sameInDarshan(t, "command", log.commandAndMounts[0], program)
		sameInDarshan(t, "partial", log.partial, 0)
		darshanSays(t, text, "file_name: "+data+"\n", "write_count: 12, read_count: 8\n",
			"\n X_POSIX       0  write       10           50000          200000 ")
		darshanSays(t, notes, "failed calls")
	})
	const allPartial = 1<<posixModule | 1<<dxtModule | 1<<heatmapModule
	t.Run("terse", func(t *testing.T) {
		data, log, text, notes := trace(t, "terse")
		log.expect(t, data, 0, "FSYNCS=3 READS=0 SEQ_READS=0 SIZE_READ_0_100=0 FILE_NOT_ALIGNED=0 MAX_BYTE_WRITTEN=-1")
		sameInDarshan(t, "partial", log.partial, 1<<posixModule)
		darshanSays(t, text, "no DXT module data", "NOT CHECKED: 20 reads and writes")
		darshanSays(t, notes, "20 reads and writes are not known, because their logs are terse", "--all-calls")
	})
	t.Run("terse with all calls", func(t *testing.T) {
		data, log, text, notes := trace(t, "terse", "--all-calls")
		log.expect(t, data, 0, "READS=8 WRITES=12 SEQ_READS=-1 MAX_BYTE_WRITTEN=-1 SIZE_READ_0_100=-1 ACCESS1_COUNT=-1 FILE_NOT_ALIGNED=-1")
		sameInDarshan(t, "partial", log.partial, 0)
		darshanSays(t, text, "NOT KNOWN: the sizes and order of 20")
		darshanSays(t, notes, "Drishti will wrongly call them random")
	})
	t.Run("filtered", func(t *testing.T) {
		data, log, text, notes := trace(t, "size=100k")
		log.expect(t, data, 0, "WRITES=0 SEQ_WRITES=0 SIZE_WRITE_100K_1M=0 FILE_NOT_ALIGNED=0 ACCESS1_COUNT=0 STRIDE1_COUNT=-1")
		sameInDarshan(t, "segments", len(log.writes[darshanKey{data, 0}]), 1)
		sameInDarshan(t, "partial", log.partial, allPartial)
		darshanSays(t, text, "*WARNING*")
		darshanSays(t, notes, "20 reads and writes", "are filtered", "--show-incomplete")
	})
	t.Run("filtered with all calls", func(t *testing.T) {
		data, log, _, _ := trace(t, "size=100k", "--all-calls")
		log.expect(t, data, 0, "READS=8 WRITES=12 SIZE_WRITE_100K_1M=1 SIZE_WRITE_1K_10K=0 SIZE_READ_0_100=-1")
		sameInDarshan(t, "partial", log.partial, allPartial)
	})
}

// Drishti takes the calls that are counted, less the sequential ones, for random.
func TestDarshanLetsNoCallWithoutAnEventPassForRandom(t *testing.T) {
	dir := dataDir(t)
	logs, _ := harness.Shared(t).Trace(t, dir, "paused", "sh", "-ec",
		`"$1" append f 1500 10; "$2" ctl resume; "$1" append f 100 10`, "sh", harness.Workload(t), harness.Iotrace(t))
	log, _, notes := exportDarshan(t, logs)
	log.expect(t, dir+"/f", 0, "BYTES_WRITTEN=16000 WRITES=100 SEQ_WRITES=100 SIZE_WRITE_0_100=100")
	sameInDarshan(t, "partial", log.partial>>posixModule&1, 1)
	darshanSays(t, notes, "because their logs are paused")
}

func TestDarshanSpeaksOfOneMissingCallInTheSingular(t *testing.T) {
	logs, _ := harness.Shared(t).Trace(t, dataDir(t), "terse", harness.Workload(t), "write", "f", "1", "10")
	_, _, notes := exportDarshan(t, logs)
	darshanSays(t, notes, "of 1 read or write are")
}

func TestDarshanEmptyTransfersReachNoByte(t *testing.T) {
	dir := dataDir(t)
	harness.MakeFile(t, dir, "f", 1000)
	logs, _ := harness.Shared(t).Trace(t, dir, "", "sh", "-ec",
		`dd if=f of=/dev/null bs=1000; dd if=f of=/dev/null bs=1M skip=1728 || :; "$1" write g 1 10; "$1" pwrite-append g 5000 0`, "sh", harness.Workload(t))
	log, _, _ := exportDarshan(t, logs)
	log.expect(t, dir+"/f", 0, "READS=3 BYTES_READ=1000 MAX_BYTE_READ=999")
	log.expect(t, dir+"/g", 0, "WRITES=2 MAX_BYTE_WRITTEN=9")
}

func TestDarshanSharesAFileAmongLauncherRanks(t *testing.T) {
	dir := dataDir(t)
	const forged = "a\n X_POSIX forged\x1b[0m\xff\\"
	logs, _ := harness.Shared(t).Trace(t, dir, "", "sh", "-c", `printf 12345 >"$1"
		for r in 0 1 2; do RANK=$r sh -c 'printf "%0$((RANK * 3 + 1))d" 0 >>all; [ $RANK = 0 ] || printf x >>some'; done`, "sh", forged)
	log, text, _ := exportDarshan(t, logs, "--all-files")

	sameInDarshan(t, "ranks", log.job.Ranks, 3)
	all := log.expect(t, dir+"/all", -1, "OPENS=3 WRITES=3 BYTES_WRITTEN=12 MAX_BYTE_WRITTEN=11 ACCESS1_ACCESS=7 ACCESS3_ACCESS=1")
	sameInDarshan(t, "variance of 1, 4 and 7", fmt.Sprintf("%.6f", all.Times.ByteVariance), "6.000000")
	log.expect(t, dir+"/some", 1, "BYTES_WRITTEN=1")
	log.expect(t, dir+"/some", 2, "BYTES_WRITTEN=1")
	sameInDarshan(t, "segments of rank 2", len(log.writes[darshanKey{dir + "/all", 2}]), 1)
	log.expect(t, dir+`/a\n X_POSIX forged\x1b[0m\xff\\`, 0, "BYTES_WRITTEN=5")
	if strings.Contains(text, "\n X_POSIX forged") || strings.Contains(text, "\x1b") {
		t.Errorf("a name forged a line:\n%q", text)
	}
}

const darshanEpoch = 1_700_000_000_000_000_000

// darshanTask writes the log of a task of job 42, for times and sizes that no real workload gives exactly.
func darshanTask(t *testing.T, dir, step string, task, tasks int, fill func(write func(offset, size int64, start, length time.Duration))) {
	t.Helper()
	file, err := os.Create(filepath.Join(dir, fmt.Sprintf("%s-%d.iot", step, task)))
	harness.Check(t, err)
	defer file.Close()
	w, err := tracelog.NewWriter(file, &tracelog.Header{
		Job: "42", Step: step, Task: task, Tasks: tasks, Host: "node", Command: []string{step, strings.Repeat("é", 3000)},
		Clock: tracelog.Clock{Wall: darshanEpoch},
	})
	harness.Check(t, err)
	target := &tracelog.File{Path: "/tmp/darshan-export/name-of-47-bytes-in-full.h5", Mount: "/tmp", FSType: "lustre", BlockSize: 1 << 20}
	fill(func(offset, size int64, start, length time.Duration) {
		e := tracelog.NewEvent(tracelog.OpWrite, darshanEpoch+int64(start))
		e.File, e.Offset, e.Size, e.Bytes, e.Duration = target, offset, size, size, length
		if err := w.Write(&e); err != nil {
			t.Fatal(err)
		}
	})
	harness.Check(t, w.Close(&tracelog.Footer{End: darshanEpoch + int64(30*time.Second)}))
}

func TestDarshanJoinsStepsAndTasks(t *testing.T) {
	const s, name = time.Second, "/tmp/darshan-export/name-of-47-bytes-in-full.h5"
	type writer = func(offset, size int64, start, length time.Duration)
	dir := harness.TempDir(t)
	darshanTask(t, dir, "batch", 0, 1, func(write writer) { write(0, 100, s, s) })
	darshanTask(t, dir, "0", 0, 2, func(write writer) { write(4096, 200, 2*s, 3*s); write(1<<20, 300, 4*s, 2*s) })
	darshanTask(t, dir, "0", 1, 2, func(write writer) { write(2<<20, 1000, 25*s, s) })
	log, _, notes := exportDarshan(t, harness.Logs(dir))

	sameInDarshan(t, "job", []int64{log.job.ID, log.job.Ranks, log.job.End - log.job.Start}, []int64{42, 2, 30})
	sameInDarshan(t, "mounts", log.commandAndMounts[1:], []string{"lustre\t/tmp"})
	darshanSays(t, log.commandAndMounts[0], "0 é", "é...")
	darshanSays(t, notes, "2 steps")
	r := log.expect(t, name, -1, `WRITES=4 BYTES_WRITTEN=1600 FILE_ALIGNMENT=1048576 FILE_NOT_ALIGNED=1 MAX_WRITE_TIME_SIZE=200
		FASTEST_RANK=1 FASTEST_RANK_BYTES=1000 SLOWEST_RANK=0 SLOWEST_RANK_BYTES=600`)
	sameInDarshan(t, "the id that Darshan 3.5 gives this path", r.ID, 4135468425174938008)
	// Two writes of rank 0 overlap for a second, which counts once.
	sameInDarshan(t, "times", []float64{r.Times.Write, r.Times.Fastest, r.Times.Slowest, r.Times.TimeVariance, r.Times.ByteVariance},
		[]float64{6, 1, 5, 4, 40000})
	sameInDarshan(t, "segments", log.writes[darshanKey{name, 1}], []dxtSegment{{2 << 20, 1000, 25, 26}})
	heat := make([]int64, 151) // of 0.2 s each
	copy(heat[125:], []int64{200, 200, 200, 200, 200})
	sameInDarshan(t, "heat map", log.heatWritten[1], heat)
	sameInDarshan(t, "partial", log.partial, 0)

	for what, spoil := range map[string]func(string) error{
		"logs whose totals are incomplete: 1": func(path string) error {
			data, err := os.ReadFile(path)
			harness.Check(t, err)
			return os.WriteFile(path, data[:len(data)-1], 0o600)
		},
		"tasks without a readable log: 1": os.Remove,
	} {
		darshanTask(t, dir, "0", 1, 2, func(writer) {})
		harness.Check(t, spoil(filepath.Join(dir, "0-1.iot")))
		log, _, notes = exportDarshan(t, harness.Logs(dir))
		log.expect(t, name, 0, "BYTES_WRITTEN=600")
		sameInDarshan(t, "partial", log.partial, 1<<posixModule|1<<dxtModule|1<<heatmapModule)
		darshanSays(t, notes, what)
	}
}

func TestDarshanKeepsSegmentsThatOutgrowMemory(t *testing.T) {
	const count = 800_000 // of over 21 bytes each, against a buffer of 16 MiB
	segment := func(i int64) (offset, size int64) { return i % 2 << 61, i%2<<42 + i }
	dir := harness.TempDir(t)
	darshanTask(t, dir, "0", 0, 1, func(write func(offset, size int64, start, length time.Duration)) {
		for i := range int64(count) {
			offset, size := segment(i)
			write(offset, size, time.Duration(i+1)*time.Second, time.Second/2)
		}
	})
	harness.Logs(dir).Read(t, "export", "--format", "darshan", "-o", dir+"/out")
	data, err := os.ReadFile(dir + "/out")
	harness.Check(t, err)
	seen := int64(0)
	for _, segments := range decodeDarshan(t, data).writes {
		for _, got := range segments {
			offset, size := segment(seen)
			if seen++; got != (dxtSegment{offset, size, float64(seen), float64(seen) + 0.5}) {
				t.Fatalf("segment %d is %+v", seen, got)
			}
		}
	}
	sameInDarshan(t, "segments", seen, count)
}
