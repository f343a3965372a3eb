//go:build linux

package report

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// These tests bound our times by the program's own clock in the same run, in ways that hold however busy the machine is.
// `make agreement` measures how close the two are.

const (
	layOut = "dd if=/dev/zero of=data bs=1M count=64 conv=fsync oflag=direct"
	fio    = "fio --name=job --filename=data --write_lat_log=own --log_unix_epoch=1 "
)

// fioLog returns the time from the start of fio's first request to the end of its last, and the sum of their latencies.
func (j job) fioLog() (span, summed time.Duration) {
	j.Helper()
	paths, err := filepath.Glob(j.dir + "/own_lat.*.log")
	harness.Check(j, err)
	var starts, ends []time.Duration
	for _, path := range paths {
		text, err := os.ReadFile(path)
		harness.Check(j, err)
		for line := range strings.Lines(string(text)) {
			var ms int64
			var latency time.Duration
			_, err := fmt.Sscanf(line, "%d, %d,", &ms, &latency)
			harness.Check(j, err)
			end := time.Duration(ms) * time.Millisecond
			starts, ends, summed = append(starts, end-latency), append(ends, end), summed+latency
		}
	}
	const rounding = 4 * time.Millisecond // of each thread's epoch, and of each line
	return slices.Max(ends) - slices.Min(starts) + rounding, summed
}

// timeAt returns how long some bytes take at a rate.
func timeAt(bytes int64, rate float64) time.Duration {
	return time.Duration(float64(bytes) / rate * float64(time.Second))
}

func TestOverlappingReadsCountOnce(t *testing.T) {
	for options, atOnce := range map[string]time.Duration{
		"--thread --numjobs=8 --size=8M --offset_increment=8M": 8,
		"--numjobs=8 --size=8M --offset_increment=8M":          8,
		"--ioengine=libaio --iodepth=32":                       32,
		"--ioengine=io_uring --iodepth=32":                     32,
	} {
		t.Run(options, func(t *testing.T) {
			j := newJob(t)
			j.prepare(layOut)
			logs, _ := j.trace("", fio+"--rw=read --bs=64k --direct=1 "+options)
			r := j.report(logs, "--path", j.dir+"/data")
			j.equal("bytes", r.Total.BytesRead, int64(64<<20))
			span, _ := j.fioLog()
			j.between("the time that the rate implies", r.Total.Time/atOnce/2, timeAt(64<<20, r.Profile.Read.Rate), span)
			j.between("the time that the summed rate implies", r.Total.Time/2, timeAt(64<<20, r.Profile.Read.SummedRate), r.Total.Time)
		})
	}
}

// stopwatch is what testdata/checkpoint.py measures of itself.
type stopwatch struct {
	Span   time.Duration // from the first open to the last close
	Paused time.Duration // the least that a rank spends between its calls
}

func (j job) checkpoint(args string) (harness.Logs, stopwatch) {
	j.Helper()
	logs, result := j.trace("", `python3 -I "$TESTDATA/checkpoint.py" `+args)
	var own stopwatch
	harness.Check(j, json.Unmarshal([]byte(result.Stdout), &own))
	return logs, own
}

func TestWritesIncludeTheirSyncs(t *testing.T) {
	for _, mode := range []string{"cached", "direct"} {
		t.Run(mode, func(t *testing.T) {
			j := newJob(t)
			logs, own := j.checkpoint("4 0 " + mode)
			r := j.report(logs, "--path", j.dir+"/out.*")
			j.equal("bytes", r.Total.BytesWritten, int64(4*32<<20))
			// A rank's calls follow each other, so the job took at least as long as its slowest rank's.
			byRank := map[string]time.Duration{}
			for _, e := range logs.Events(t).Under(j.dir) {
				if e.Op == "write" || e.Op == "sync" {
					byRank[e.Path] += time.Duration(e.Duration)
				}
			}
			for _, took := range byRank {
				j.between("the time that the rate implies", took-took/100, timeAt(4*32<<20, r.Profile.Write.Rate), own.Span)
			}
			j.equal("ranks", len(byRank), 4)
		})
	}
}

func TestABurstHasItsOwnRate(t *testing.T) {
	j := newJob(t)
	quick, _ := j.checkpoint("1 0 unsynced")
	slow, own := j.checkpoint("1 20 unsynced")
	r := j.report(slow, "--path", j.dir+"/out.*")
	// A stall of the machine may split the burst, and take one of the pauses out of it.
	j.between("the time that the burst's rate implies", own.Paused/2, timeAt(32<<20, r.Profile.Write.BurstRate), own.Span)
	if len(r.Phases) == 0 || r.Phases[0].Name != "write-1" || !r.Phases[0].Detected {
		t.Errorf("want the burst as a phase: %+v", r.Phases)
	}

	var verdict struct{ Slower string }
	slow.Decode(t, &verdict, "diff", "--format", "json", string(quick))
	if a, b := j.report(quick).Wall, j.report(slow).Wall; verdict.Slower == "a" && a < b || verdict.Slower != "b" && b > 2*a {
		t.Errorf("the runs took %v and %v, and the slower is said to be %q", a, b, verdict.Slower)
	}
}

func TestPageFaultsThatWaitAreTimeInIO(t *testing.T) {
	for _, level := range []string{"typical", "terse"} {
		t.Run(level, func(t *testing.T) {
			j := newJob(t)
			j.prepare(layOut)
			logs, _ := j.trace(level, fio+"--ioengine=mmap --rw=randread --size=64m --bs=16k")
			r := j.report(logs, "--path", j.dir+"/data")
			_, own := j.fioLog()
			if r.hasBlindSpot("page-faults") {
				j.says(logs, "blind spot") // this kernel has neither fentry nor the page cache's tracepoints
				return
			}
			j.between("the time in faults", own/3, r.Total.FaultTime, own)
			j.between("the share of the wall time", own/3, time.Duration(*r.Busy.Share*float64(r.Wall)), r.Wall)
			// The kernel may reclaim a page, and fetch it again.
			if fetched := r.Total.FaultStorage; fetched < 64<<20 || fetched > 80<<20 {
				t.Errorf("the faults fetched %d B of a file of 64 MiB", fetched)
			}
		})
	}
}

func TestAnEvictedFileIsNotCached(t *testing.T) {
	j := newJob(t)
	j.prepare(layOut)
	logs, _ := j.trace("", "$W read data 8192 8192")
	j.equal("the cached share", j.report(logs, "--path", j.dir+"/data").Profile.Read.Cached, new(0.0))
	j.says(logs, " 0% cached")
}

func TestWaitingForTheOtherEndIsNotFileIO(t *testing.T) {
	const wait = 2 * time.Second
	for _, level := range []string{"verbose", "typical", "terse"} {
		t.Run(level, func(t *testing.T) {
			j := newJob(t)
			logs, _ := j.trace(level, fmt.Sprint(`python3 -I "$TESTDATA/waits.py" `, wait.Seconds()))
			r := j.report(logs)
			if level == "verbose" { // the others do not trace calls that are only on streams
				j.between("the time on streams, of seven threads", 7*wait/2, r.PipeWait, 8*r.Wall)
			}
			for _, name := range []string{"spliced-to", "spliced-from", "sent", "fifo"} {
				j.between("the time on "+name, 0, j.file(r, name).Time, wait*3/4)
			}
			j.equal("the bytes of the splice", j.file(r, "spliced-to").BytesWritten, int64(100))
		})
	}
}
