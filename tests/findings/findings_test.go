//go:build linux

// Package findings checks each finding against a real workload that has the fault, and a near miss that has not.
package findings

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type finding struct {
	ID, Path, Rank, Message, Advice string
	Stake                           time.Duration `json:"stake_ns"`
	CallSite                        string        `json:"call_site"`
	Minor                           bool
	Evidence                        map[string]float64
}

type notChecked struct{ ID, Reason string }

type rank struct {
	BytesWritten int64 `json:"bytes_written"`
}

type report struct {
	Wall       time.Duration `json:"wall_ns"`
	Ranks      []rank
	Findings   []finding
	NotChecked []notChecked `json:"not_checked"`
}

// In a script, p runs a pattern of testdata/patterns.py, and `ranks N` runs it as that many ranks at once.
const prelude = `set -e
p() { "$PYTHON" -S "$TESTDATA/patterns.py" "$@"; }
ranks() {
	n=$1; shift; pids=
	for r in $(seq 0 $((n - 1))); do RANK=$r "$PYTHON" -S "$TESTDATA/patterns.py" "$@" & pids="$pids $!"; done
	for pid in $pids; do wait $pid; done
}
libraries() { export LD_LIBRARY_PATH=$(seq -s: -f "$PWD/lib/%g" $1); }
`

func environment(t *testing.T) []string {
	t.Helper()
	// python3 may be a version manager's script, with I/O of its own.
	python, err := exec.Command(harness.Tool(t, "python3"), "-S", "-c", "import sys; print(sys.executable, end='')").Output()
	harness.Check(t, err)
	return []string{"LD_LIBRARY_PATH=", "PYTHONPATH=", "PYTHON=" + string(python), "TESTDATA=" + filepath.Join(harness.Root(t), "tests/findings/testdata")}
}

// traceIn runs a script in a folder. Paths in the findings are relative to that folder.
func traceIn(t *testing.T, dir, flags, script string) (r report) {
	t.Helper()
	cmd, logs := harness.Shared(t).Prepare(t, dir, flags, "sh", "-c", prelude+script)
	cmd.Env = append(cmd.Env, environment(t)...)
	harness.Start(t, cmd).Succeed(t)

	if logs.Decode(t, &r, "report", "--format", "json"); r.Findings == nil {
		t.Fatal("the report has no list of findings")
	}
	for i, f := range r.Findings {
		if r.Findings[i].Path = strings.TrimPrefix(f.Path, dir+"/"); f.Stake > r.Wall {
			t.Errorf("the stake is above the wall time of %v: %+v", r.Wall, f)
		}
	}
	return r
}

// trace runs a script in a folder that holds 32 MiB of "data". It leaves out the findings that time alone gives, because
// on a busy machine any call may be slow. The unit tests check those.
func trace(t *testing.T, flags, script string) []finding {
	t.Helper()
	dir := harness.TempDir(t)
	harness.Check(t, os.Truncate(harness.MakeFile(t, dir, "data", 0), 32<<20))
	return slices.DeleteFunc(traceIn(t, dir, flags, script).Findings, func(f finding) bool { return f.Evidence["wall_share"] > 0 })
}

func expectNone(t *testing.T, flags, script string) {
	t.Helper()
	if found := trace(t, flags, script); len(found) != 0 {
		t.Errorf("%q should give no finding: %+v", script, found)
	}
}

var faults = []struct {
	id, script, nearMiss string
	path, rank           string
	key                  string // of the evidence; none where the system decides the figure
	value                float64
	inTotals             bool
}{
	{"small-reads", "p read 3000 100 100", "p read 3000 8192 8192", "data", "", "calls", 3000, true},
	{"small-writes", "p write 3000 100", "p write 900 100", "out", "", "bytes", 300000, true},
	{"random-access", "p scatter 3000 8192", "p interleave 3000 8192 5", "data", "", "mean_bytes", 8192, false},
	{"misaligned-access", "p read 1500 16384 16384 100", "p read 1500 16384 16384 4096", "data", "", "calls", 1500, false},
	{"repeated-reads", "p reread 6", "p reread 3", "data", "", "repeated_bytes", 40 << 20, false},
	{"metadata-storm", "p stat 3000", "p stat 700", "data", "", "", 0, true},
	{"failed-lookups", "p probe 2000", "p probe 300", "missing/*.cfg", "", "", 0, true},
	{"python-import-storm", "p imports 40 60", "p imports 4 60", "path/*", "", "", 0, true},
	{
		"library-search-storm", "mkdir lib; (cd lib; mkdir $(seq 100)); libraries 100; for i in 1 2 3 4 5 6; do /bin/true; done",
		"mkdir -p lib/1; libraries 1; for i in 1 2 3 4 5 6; do /bin/true; done", "lib", "", "", 0, true,
	},
	{"many-small-files", "p files 1500 1000", "p files 700 1000", "set/*.dat", "", "", 0, true},
	{"open-close-churn", "p reopen 2000 10", "p reopen 300 10", "out", "", "opens", 2000, true},
	{"fsync-per-write", "p write 120 100 1", "p write 900 100 100", "out", "", "syncs", 120, true},
	{"fsync-per-write", "p write 120 100 0 4096", "p write 120 100", "out", "", "syncs", 120, false}, // O_DSYNC
	{"straggler", "ranks 4 share 2 2 16 2", "ranks 4 share 2 2 6 2", "out.2", "rank 2 ", "ranks", 4, true},
	{"straggler", "ranks 4 lock 4 2000", "ranks 4 lock 4 0", "lock", "rank 3 ", "ranks", 4, false},
	{"one-rank-io", "ranks 4 share 0 12 0 0", "ranks 4 share 3 3 3 3", "out.1", "rank 1 ", "bytes", 12 << 20, true},
	{"overlapping-writes", "ranks 3 shared 1044480", "ranks 3 shared 1048576", "out", "rank 0 ", "bytes", 8192, false},
}

func TestFaults(t *testing.T) {
	for _, c := range faults {
		levels := []string{"typical"}
		if c.inTotals {
			levels = append(levels, "terse")
		}
		for _, level := range levels {
			t.Run(c.id+"/"+level, func(t *testing.T) {
				t.Parallel()
				found := trace(t, level, c.script)
				if len(found) != 1 {
					t.Fatalf("%q should give one finding: %+v", c.script, found)
				}
				f := found[0]
				if f.ID != c.id || f.Path != c.path || !strings.HasPrefix(f.Rank, c.rank) || f.Message == "" || f.Advice == "" {
					t.Errorf("want %s on %s by %q: %+v", c.id, c.path, c.rank, f)
				}
				if c.key != "" && f.Evidence[c.key] != c.value {
					t.Errorf("want %s = %v: %+v", c.key, c.value, f)
				}
			})
		}
		t.Run(c.id+"/near miss", func(t *testing.T) {
			t.Parallel()
			expectNone(t, "", c.nearMiss)
		})
	}
}

func TestHealthyJobs(t *testing.T) {
	for name, script := range map[string]string{
		"cat":      "cat data >copy; cat data | cat >/dev/null",
		"dd":       "dd if=data of=copy bs=1M",
		"tar":      "truncate -s 9000001 odd; tar cf all.tar odd data; mkdir x; tar xf all.tar -C x",
		"python":   `"$PYTHON" -c pass; "$PYTHON" -c 'import json, argparse, logging, subprocess'`,
		"shell":    "bash -c true",
		"programs": "for i in $(seq 600); do /bin/true; done",
		"appends":  "ranks 3 shared 0 1024", // O_APPEND
		"devices":  "dd if=/dev/zero bs=1 count=3000 | cat >/dev/null",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectNone(t, "verbose", script)
		})
	}
}

func TestFilteredEventsMakeNoPattern(t *testing.T) {
	// The events that are kept all jump, but they are few of the reads of the file.
	expectNone(t, "size=16k", "p read 2000 8192 8192; p scatter 700 16384")
}
