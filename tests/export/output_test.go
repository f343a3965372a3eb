//go:build linux

package export

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestOutputFiles(t *testing.T) {
	b := newBench(t)
	log := b.trace("", "$W write f 2000 1")
	before := b.read(log)
	harness.Check(b, os.Mkdir(b.path("out"), 0o755))
	renamed := b.write("out/renamed", before)
	harness.Check(b, os.Symlink(log, b.path("out/link")))
	junk := b.write("junk.iot", []byte("no log"))

	for _, format := range []string{"parquet", "perfetto", "darshan", "dxt"} {
		for _, refusal := range [][3]string{
			{log, log, "never takes the place of a log"},
			{renamed, log, "never takes the place of a log"},
			{"out/link", log, "never takes the place of a log"},
			{"missing/file", log, "missing/file: no such file"},
			{"out/new", junk, "not an iotrace log"},
			{"", log, "-o"},
		} {
			result := b.start(nil, exportArgs(format, refusal[0], refusal[1])...).Wait(b)
			b.expect("status", result.Status.ExitStatus(), 1)
			b.expectText(result.Stderr, refusal[2])
		}

		out := b.write("out/file", []byte("earlier"))
		harness.Check(b, os.Chmod(out, 0o644))
		limited := append([]string{"-c", `ulimit -f 1; exec "$@"`, "sh", harness.Iotrace(b)}, exportArgs(format, out, log)...)
		b.expectText(harness.Start(b, exec.Command("sh", limited...)).Wait(b).Stderr, "file too large")
		b.expect("the file after a failure", string(b.read(out)), "earlier")

		b.export(format, out, log)
		info, err := os.Stat(out)
		harness.Check(b, err)
		b.expect("mode", info.Mode(), fs.FileMode(0o600))
		b.expect("standard output is the same", b.start(nil, exportArgs(format, "-", log)...).Succeed(b).Stdout == string(b.read(out)), true)
	}
	b.expect("the folder", b.list("out"), []string{"file", "link", "renamed"})
	b.expect("the logs", [][]byte{b.read(log), b.read(renamed)}, [][]byte{before, before})
}

func taskOf(step, task, tasks int64) []string {
	return []string{fmt.Sprint("SLURM_STEP_ID=", step), fmt.Sprint("SLURM_PROCID=", task), fmt.Sprint("SLURM_STEP_NUM_TASKS=", tasks)}
}

// tests/slurm has the real srun. Here the tasks run in an order that it cannot be told to keep.
func TestTasksKeepToOnePlan(t *testing.T) {
	b := newBench(t)
	harness.Check(b, os.Mkdir(b.path("logs"), 0o755))
	for name, writes := range map[string]int{"a": 1, "b": 2, "c": 20000, "d": 4} {
		b.write("logs/"+name+".iot", b.read(b.trace("path="+b.dir, fmt.Sprintf("$W write %s %d 1", name, writes))))
	}
	args := exportArgs("parquet", "out", "logs")
	const byPart = `SELECT filename, sum(bytes) FROM read_parquet('out/*.parquet', filename = true) GROUP BY ALL ORDER BY ALL`
	balanced := []string{"out/part-00000.parquet|20000", "out/part-00001.parquet|7"}

	b.start(taskOf(0, 1, 2), args...).Succeed(b)
	b.write("logs/late.iot", append(b.read(b.path("logs/c.iot")), 0))
	b.start(taskOf(0, 0, 2), args...).Succeed(b)
	b.expect("bytes by part", b.query(byPart), balanced)

	b.start(taskOf(1, 0, 3), args...).Succeed(b)
	b.expect("bytes after a step whose other tasks never ran", b.query(byPart), balanced)
	b.expectText(b.start(taskOf(1, 1, 3), exportArgs("parquet", "out", "logs/a.iot")...).Wait(b).Stderr, "other paths")
	b.expectText(b.start(taskOf(2, 3, 3), args...).Wait(b).Stderr, "name no task")

	const interactiveStep = 0xfffffffa
	b.start(taskOf(interactiveStep, 0, 2), exportArgs("parquet", "shell.parquet", "logs/b.iot", "logs/d.iot")...).Succeed(b)
	b.expect("bytes from salloc's shell", b.query(`SELECT sum(bytes) FROM 'shell.parquet'`), []string{"6"})

	b.write("out/notes", nil)
	b.export("parquet", "out", "logs/d.iot")
	b.expect("the folder", b.list("out"), []string{"notes", "part-00000.parquet"})
	b.expect("bytes of a lone export", b.query(byPart), []string{"out/part-00000.parquet|4"})
}
