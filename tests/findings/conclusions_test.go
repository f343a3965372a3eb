//go:build linux

package findings

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// prepared returns a folder in which a script has run untraced.
func prepared(t *testing.T, script string) string {
	t.Helper()
	t.Parallel()
	cmd := exec.Command("sh", "-c", prelude+script)
	cmd.Dir, cmd.Env = harness.TempDir(t), append(harness.Environ(), environment(t)...)
	harness.Start(t, cmd).Succeed(t)
	return cmd.Dir
}

func (r report) find(t *testing.T, id string) finding {
	t.Helper()
	i := slices.IndexFunc(r.Findings, func(f finding) bool { return f.ID == id })
	if i < 0 {
		t.Fatalf("no %s in %+v", id, r.Findings)
	}
	return r.Findings[i]
}

func (f finding) advises(t *testing.T, want string, never ...string) {
	t.Helper()
	if !strings.Contains(f.Advice, want) || slices.ContainsFunc(never, func(text string) bool { return strings.Contains(f.Advice, text) }) {
		t.Errorf("want advice with %q, and none of %q: %+v", want, never, f)
	}
}

const (
	layOut = "dd if=/dev/zero of=data bs=1M count=8 conv=fsync"
	fio    = "fio --name=job --filename=data --bs=4k --direct=1 --ioengine=libaio --output-format=json "
)

// fioTime returns an upper bound of how long fio read, by its own clock.
func fioTime(t *testing.T, output string) time.Duration {
	t.Helper()
	text, err := os.ReadFile(output)
	harness.Check(t, err)
	var result struct {
		Jobs []struct {
			Read struct{ Runtime int64 }
		}
	}
	harness.Check(t, json.Unmarshal(text, &result))
	return time.Duration(result.Jobs[0].Read.Runtime+2) * time.Millisecond
}

func TestAStakeIsElapsedTime(t *testing.T) {
	dir := prepared(t, layOut)
	f := traceIn(t, dir, "", fio+"--rw=randread --iodepth=32 --output=fio.json").find(t, "random-access")
	if most := fioTime(t, dir+"/fio.json"); f.Stake <= 0 || f.Stake > most+most/10 {
		t.Errorf("fio read for %v: %+v", most, f)
	}
}

func TestADeepQueueIsNoStraggler(t *testing.T) {
	dir := prepared(t, layOut)
	r := traceIn(t, dir, "", "RANK=0 "+fio+"--rw=read --iodepth=256 --output=fio.json; for r in 1 2 3; do RANK=$r "+fio+"--rw=read & done; wait")
	if r.find(t, "small-reads").Evidence["bytes"] != 4*8<<20 {
		t.Errorf("four ranks read 8 MiB each: %+v", r.Findings)
	}
	took := fioTime(t, dir+"/fio.json")
	for _, f := range r.Findings {
		// On a machine that stalls, the rank may really be slow.
		if f.ID == "straggler" && strings.HasPrefix(f.Rank, "rank 0 ") && took < 400*time.Millisecond {
			t.Errorf("the rank ended first, after %v: %+v", took, f)
		}
	}
}

func TestTheDataSetComesFirst(t *testing.T) {
	for _, c := range []struct{ files, size float64 }{{1500, 110000}, {2000, 20000}} {
		t.Run(fmt.Sprint(c.size), func(t *testing.T) {
			dir := prepared(t, fmt.Sprintf("p samples %v %v; p modules 1100", c.files, c.size))
			r := traceIn(t, dir, "", "p train 1100 3")
			r.find(t, "python-import-storm")
			i := slices.IndexFunc(r.Findings, func(f finding) bool { return f.Path == "set" })
			// Imports go first only where they really take a tenth of the run, and more than the data set.
			if i < 0 || slices.ContainsFunc(r.Findings[:i], func(f finding) bool { return f.Stake < max(r.Findings[i].Stake, r.Wall/10) }) {
				t.Fatalf("%+v", r.Findings)
			}
			f := r.Findings[i]
			if f.advises(t, "shards"); f.Evidence["files"] != c.files || f.Evidence["mean_bytes"] != c.size {
				t.Errorf("want %v files of %v B: %+v", c.files, c.size, f)
			}
		})
	}
}

func TestAdviceAboutRemoving(t *testing.T) {
	dir := prepared(t, "mkdir tree; cd tree; mkdir $(seq 1500)")
	traceIn(t, dir, "", "cd tree; stat $(seq 20); rmdir $(seq 1500)").find(t, "metadata-storm").advises(t, "Remove less", "stat")
}

func TestAdviceForAChunkStore(t *testing.T) {
	dir := prepared(t, "p chunks 35")
	traceIn(t, dir, "terse", "cat array/zarr.json array/c/*/* >/dev/null").find(t, "many-small-files").advises(t, "larger chunks", "tar", "Pack")
}

func TestAdviceForSerialFortran(t *testing.T) {
	dir := prepared(t, `cp "$TESTDATA/records.f90" .; gfortran -g records.f90`)
	f := traceIn(t, dir, "stack=8", "p probe 1; ./a.out").find(t, "small-writes")
	f.advises(t, "GFORTRAN_FORMATTED_BUFFER_SIZE", "setvbuf", "buffering=", "MPI")
	if !strings.HasSuffix(f.CallSite, "records.f90:4") || !strings.Contains(f.Message, f.CallSite) {
		t.Errorf("want the line that writes: %+v", f)
	}
}

func TestALockWaitIsNamed(t *testing.T) {
	f := traceIn(t, prepared(t, ""), "", "p contend 1000").find(t, "lock-waits")
	if f.Path != "lock" || f.Stake < 990*time.Millisecond || f.Minor {
		t.Errorf("want a second on the lock: %+v", f)
	}
}

func TestAnAggregatorIsNotBlamed(t *testing.T) {
	dir := prepared(t, `mpicc "$TESTDATA/mpiio.c"`)
	const mpirun = "rm -f out; mpirun --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo --mca btl ^tcp -n 4 "
	for _, library := range []string{"ompio", "^ompio"} { // the other is ROMIO
		r := traceIn(t, dir, "", mpirun+"--mca io "+library+" ./a.out collective")
		if !slices.ContainsFunc(r.Ranks, func(r rank) bool { return r.BytesWritten >= 16<<20 }) {
			t.Errorf("%s did not gather the writes: %+v", library, r.Ranks)
		}
		if slices.ContainsFunc(r.Findings, func(f finding) bool { return f.Rank != "" && f.Path == "out" }) {
			t.Errorf("%s: %+v", library, r.Findings)
		}
	}
	traceIn(t, dir, "", mpirun+"./a.out funnel").find(t, "one-rank-io").advises(t, "collective MPI-IO")
}

func TestWhatWasNotChecked(t *testing.T) {
	dir := prepared(t, "truncate -s 32M data")
	for flags, reason := range map[string]string{
		"terse": "terse", "slow=1s": "slow=", "class=meta": "class=", "skip=" + dir: "skip=", "paused": "paused", "last=10": "last=", "max=4k": "max=",
	} {
		r := traceIn(t, dir, flags, "p scatter 3000 8192")
		if !slices.ContainsFunc(r.NotChecked, func(n notChecked) bool { return n.ID == "random-access" && strings.Contains(n.Reason, reason) }) {
			t.Errorf("%s: %+v", flags, r)
		}
	}
	for _, flags := range []string{"", "path=" + filepath.Dir(dir)} {
		if r := traceIn(t, dir, flags, "p read 3000 8192 8192; cp data copy"); r.NotChecked == nil || len(r.NotChecked) > 0 {
			t.Errorf("%q keeps every event on the data: %+v", flags, r.NotChecked)
		}
	}
}
