//go:build linux

package export

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// writeStaggeredJob writes the logs of three tasks. Task n starts after 10n seconds, and 1 s and 5 s later writes
// 10^n bytes to /data/n. Task 2 then renames task 0's file.
func writeStaggeredJob(b bench) {
	harness.Check(b, os.Mkdir(b.path("logs"), 0o755))
	for task, size := range []int64{1, 10, 100} {
		var log strings.Builder
		start := darshanEpoch + int64(task)*int64(10*time.Second)
		w, err := tracelog.NewWriter(&log, &tracelog.Header{Job: "42", Step: "0", Task: task, Tasks: 3, Host: "node", Clock: tracelog.Clock{Wall: start}})
		harness.Check(b, err)
		file := &tracelog.File{Path: fmt.Sprint("/data/", task)}
		for i, after := range []time.Duration{time.Second, 5 * time.Second} {
			e := tracelog.NewEvent(tracelog.OpWrite, start+int64(after))
			e.File, e.Offset, e.Bytes, e.Duration = file, int64(i)*size, size, time.Millisecond
			harness.Check(b, w.Write(&e))
		}
		if task == 2 {
			e := tracelog.NewEvent(tracelog.OpRename, start+int64(6*time.Second))
			e.File, e.File2 = &tracelog.File{Path: "/data/0"}, &tracelog.File{Path: "/data/result.h5"}
			harness.Check(b, w.Write(&e))
		}
		harness.Check(b, w.Close(&tracelog.Footer{End: start + int64(8*time.Second)}))
		b.write(fmt.Sprintf("logs/%d.iot", task), []byte(log.String()))
	}
}

// exportInParts runs the three tasks of a step one after another, and returns what they said.
func (b bench) exportInParts(out string, args ...string) (said string) {
	for task := range int64(3) {
		said += b.start(taskOf(0, task, 3), exportArgs("parquet", out, args...)...).Succeed(b).Stderr
	}
	return said
}

func TestEveryFormatTakesTheFilters(t *testing.T) {
	b := newBench(t)
	writeStaggeredJob(b)
	for filter, want := range map[string]int64{
		"--step 0":                222,
		"--task 1-2":              220,
		"--path /data/1":          20,
		"--path *.h5":             2,
		"--since 12s":             210,
		"--task 2 --until 22s":    100,
		"--since 3s --until 12s":  11,
		"--path /data --task 0,2": 202,
	} {
		options := strings.Fields(filter)
		said := b.export("parquet", "one.parquet", append(options, "logs")...) + b.exportInParts("parts", append(options, "logs")...)
		b.expect(filter+": bytes in the file and in the parts", b.query(`SELECT (SELECT sum(bytes) FROM 'one.parquet'), sum(bytes) FROM 'parts/*.parquet'`),
			[]string{fmt.Sprint(want, "|", want)})

		log, _, notes := exportDarshan(t, harness.Logs(b.path("logs")), options...)
		var counted, inSegments int64
		for key, record := range log.records {
			counted += record.Counters[slices.Index(posixCounters, "BYTES_WRITTEN")]
			for _, s := range log.writes[key] {
				inSegments += s.Length
			}
		}
		b.expect(filter+": Darshan's bytes, DXT's, ranks and partial modules",
			[]int64{counted, inSegments, log.job.Ranks, int64(log.partial)}, []int64{want, want, 3, 0})
		b.expect(filter+": warns", strings.Contains(said+notes, "warning"), false)
	}

	b.export("perfetto", "trace", "--path", "*.h5", "logs")
	trace := string(b.read(b.path("trace")))
	b.expect("Perfetto has the names as recorded", []bool{strings.Contains(trace, "/data/0"), strings.Contains(trace, "/data/1")}, []bool{true, false})
	b.export("parquet", "one.parquet", "--path", "*.h5", "logs")
	b.expect("Parquet's names", b.query(`SELECT DISTINCT path FROM 'one.parquet'`), []string{"/data/0"})
	b.expect("Parquet's filters", b.query(`SELECT decode(value) LIKE '--path %*.h5' FROM parquet_kv_metadata('one.parquet')
		WHERE decode(key) = 'iotrace.filters'`), []string{"true"})

	log, _, _ := exportDarshan(t, harness.Logs(b.path("logs")), "--since", "3s", "--until", "12s")
	b.expect("the job's seconds", []int64{log.job.Start - darshanEpoch/1e9, log.job.End - darshanEpoch/1e9}, []int64{3, 12})
}

func TestAFilterThatMatchesNothingSaysSoOnce(t *testing.T) {
	b := newBench(t)
	writeStaggeredJob(b)
	b.write("logs/copy.iot", b.read(b.path("logs/1.iot")))
	for filter, warning := range map[string]string{
		"--path /data/1,/dta": "--path /dta matches no file",
		"--since 1h":          "no event matches",
		"--step 0,7":          "--step 7 matches no log",
		"--task 1":            "1 duplicate log",
	} {
		args := append(strings.Fields(filter), "logs")
		for _, said := range []string{b.exportInParts("parts", args...), b.export("perfetto", "out", args...), b.export("dxt", "out", args...)} {
			if strings.Count(said, warning) != 1 || strings.Contains(said, "/data/1 matches no") {
				t.Errorf("%s: want %q once, got:\n%s", filter, warning, said)
			}
		}
	}
	b.exportInParts("parts", "logs")
	b.expect("bytes with a log present twice", b.query(`SELECT sum(bytes) FROM 'parts/*.parquet'`), []string{"222"})
	for _, env := range [][]string{nil, taskOf(1, 0, 2)} {
		result := b.start(env, exportArgs("parquet", "none", "--task", "9", "logs")...).Wait(b)
		b.expect("status", result.Status.ExitStatus(), 1)
		b.expectText(result.Stderr, "no log matches --task 9")
	}
}

func TestDarshanFollowsARenamedFile(t *testing.T) {
	b := newBench(t)
	writeStaggeredJob(b)
	log, _, _ := exportDarshan(t, harness.Logs(b.path("logs")))
	b.expect("files", log.names(), []string{"/data/1", "/data/2", "/data/result.h5"})
	log.expect(t, "/data/result.h5", 0, "BYTES_WRITTEN=2")

	harness.Check(b, os.Remove(b.path("logs/2.iot")))
	unrenamed, _, _ := exportDarshan(t, harness.Logs(b.path("logs")))
	former := int64(unrenamed.expect(t, "/data/0", 0, "").ID)
	log.expect(t, "/data/result.h5", 2, fmt.Sprint("RENAME_SOURCES=1 RENAME_TARGETS=1 RENAMED_FROM=", former))
}

func TestDarshanFiltersOneSideOfACopy(t *testing.T) {
	dir := dataDir(t)
	harness.MakeFile(t, dir, "from", 5000)
	logs, _ := harness.Shared(t).Trace(t, dir, "", "sh", "-ec", `RANK=0 "$1" copy from to; RANK=1 "$1" touch other`, "sh", harness.Workload(t))
	log, _, _ := exportDarshan(t, logs, "--path", dir+"/to")
	sameInDarshan(t, "files", log.names(), []string{dir + "/to"})
	sameInDarshan(t, "ranks", log.job.Ranks, 2)
	log.expect(t, dir+"/to", 0, "BYTES_WRITTEN=5000")
}

func TestDarshanSaysThatAChosenTimeLacksEvents(t *testing.T) {
	logs, _ := harness.Shared(t).Trace(t, dataDir(t), "size=1k", harness.Workload(t), "write", "f", "3", "10", "+", "append", "f", "3", "2000")
	log, _, notes := exportDarshan(t, logs, "--since", "0s")
	sameInDarshan(t, "partial", log.partial>>posixModule&1, 1)
	darshanSays(t, notes, "logs that lack events in the chosen time")
}
