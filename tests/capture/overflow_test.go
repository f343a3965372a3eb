//go:build linux

package capture

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const smallRing = "ring_size = \"64KiB\"\nrings = 1\n"

// flood runs steps while the daemon is frozen.
func flood(t *testing.T, dir, steps string) harness.Logs {
	t.Helper()
	tracer := harness.SharedWith(t, smallRing)
	cmd, logs := tracer.Prepare(t, dir, "", workload(t, "say ready + gate + "+steps+" + say done")...)
	process := startGated(t, cmd)
	thaw := tracer.Daemon.Freeze(t)
	process.release(t)
	process.AwaitOutput(t, "done")
	thaw()
	process.Succeed(t)
	return logs
}

// accountsFor checks that recorded + lost = made, for the calls on files below dir. The runtime's own threads and page
// faults are not foreseeable, so the number of those that were lost is taken from the totals.
func accountsFor(t *testing.T, logs harness.Logs, dir string, made int) {
	t.Helper()
	isIncidental := func(op tracelog.Op) bool { return op == tracelog.OpFault || op.Class() == tracelog.ClassProcess }
	var recorded, lost, incidentalLost int64
	logs.Scan(t, func(e *tracelog.Event) {
		switch {
		case e.Op == tracelog.OpLost:
			lost += e.Arg
		case isIncidental(e.Op):
			incidentalLost--
		case e.File != nil && harness.Within(e.File.Path, dir):
			recorded++
		}
	})
	for _, total := range logs.Totals(t) {
		if isIncidental(total.Op) {
			incidentalLost += total.Calls
		}
	}
	t.Logf("%d recorded, %d lost, %d of them incidental", recorded, lost, incidentalLost)
	if lost <= incidentalLost {
		t.Errorf("the ring did not overflow")
	}
	equal(t, "recorded + lost", recorded+lost-incidentalLost, int64(made))
	equal(t, "losses", harness.Footer(t, logs.Only(t)).Losses, tracelog.Losses{Events: lost})
	report := logs.Report(t)
	equal(t, "lost events in the report", report.LostEvents, lost)
	equal(t, "complete", report.Complete, false)
}

func TestOverflowAccountsForMillionsOfReads(t *testing.T) {
	count, dir := harness.Scaled(5_000_000, 50_000), harness.TempDir(t)
	file := harness.MakeFile(t, dir, "file", 10)
	logs := flood(t, dir, fmt.Sprint("reread file ", count, " 10"))

	accountsFor(t, logs, dir, count+2)
	hasTotals(t, logs.Report(t), read(file, int64(count), 10))
}

// Here the collector runs, and gaps open and close all the time.
func TestOverflowOfARingThatIsBeingDrained(t *testing.T) {
	count, dir := harness.Scaled(200_000, 10_000), harness.TempDir(t)
	tracer := harness.SharedWith(t, smallRing)
	cmd, logs := tracer.Prepare(t, dir, "", workload(t, fmt.Sprint("say ready + gate + write first 2000 1 + say full + threads 4 thread- ", count, " 1"))...)
	process := startGated(t, cmd)
	thaw := tracer.Daemon.Freeze(t)
	process.release(t)
	process.AwaitOutput(t, "full")
	thaw()
	process.Succeed(t)

	accountsFor(t, logs, dir, 2002+4*(count+2))
	report := logs.Report(t)
	for _, path := range threadFiles(t, dir+"/thread-", 4) {
		hasTotals(t, report, written(path, int64(count), 1))
	}
}

func TestOverflowKeepsTotalsOfThreadsAndCopies(t *testing.T) {
	dir := harness.TempDir(t)
	logs := flood(t, dir, "threads 8 thread- 2000 3 + write source 5 10 + copy source target + hold left-open 20 + write-fd 20 7 10")

	report := logs.Report(t)
	for _, path := range threadFiles(t, dir+"/thread-", 8) {
		hasTotals(t, report, written(path, 2000, 3))
	}
	hasTotals(t, report, written(dir+"/left-open", 7, 10))
	equal(t, "the copy's bytes", []int64{report.File(dir + "/source").BytesRead, report.File(dir + "/target").BytesWritten}, []int64{50, 50})
	equal(t, "the task's bytes", taskBytes(report), [2]int64{50, 8*2000*3 + 50 + 50 + 70})
}

func TestOverflowKeepsTotalsOfFilesFirstOpenedWhileTheRingIsFull(t *testing.T) {
	const count = 40
	dir := harness.TempDir(t)
	logs := flood(t, dir, fmt.Sprint("write filler 2000 1 + write-each file- ", count))

	accountsFor(t, logs, dir, 2002+3*count)
	hasEachFile(t, logs.Report(t), dir+"/file-", count)
}

// These names are several times the whole ring. A file's totals are exact or absent, and the log says how much is absent.
func TestOverflowOfNamesKeepsTaskTotalsAndIsAdmitted(t *testing.T) {
	const count, callsEach = 2000, 3
	dir := harness.TempDir(t)
	logs := flood(t, dir, fmt.Sprint("write filler 2000 1 + write-each file- ", count))

	report, named := logs.Report(t), 0
	for _, file := range report.Files {
		if strings.HasPrefix(file.Path, dir+"/file-") {
			equal(t, "totals", file, written(file.Path, 1, 1))
			named++
		}
	}
	t.Logf("%d of %d files are named", named, count)
	equal(t, "unattributed calls", harness.Footer(t, logs.Only(t)).Losses.Unattributed, int64(count-named)*callsEach)
	equal(t, "the task's bytes", taskBytes(report), [2]int64{0, 2000 + count})
	equal(t, "complete", report.Complete, false)
}

// The reads are of one byte each, so their offsets number them.
func TestEachGapIsALostEventWithItsCountAndSpan(t *testing.T) {
	const reads, rounds = 3000, 2
	tracer, dir := harness.SharedWith(t, smallRing), harness.TempDir(t)
	file := harness.MakeFile(t, dir, "file", rounds*reads+1)
	steps := "hold file 20 + say ready"
	for round := range rounds {
		steps += fmt.Sprint(" + gate + read-fd 20 ", reads, " 1 + say round-", round)
	}
	cmd, logs := tracer.Prepare(t, dir, "", workload(t, steps+" + gate + read-fd 20 1 1")...)
	process := startGated(t, cmd)
	for round := range rounds {
		thaw := tracer.Daemon.Freeze(t)
		process.release(t)
		process.AwaitOutput(t, fmt.Sprint("round-", round))
		thaw()
		harness.Await(t, "the ring to be drained", func() bool {
			paths := logs.Paths(t)
			return len(paths) == 1 && statOf(t, paths[0]).Size > 0 &&
				len(logs.Events(t).Op("read").Where(func(e harness.Event) bool { return e.Offset == int64(round*reads) })) > 0
		})
	}
	process.release(t)
	process.Succeed(t)

	events := logs.Events(t)
	recorded := events.Under(file).Op("read")
	gaps := events.Op("lost").Where(func(e harness.Event) bool { return e.TID == recorded[0].TID })
	equal(t, "gaps", len(gaps), rounds)
	// Faults and new threads of the runtime can fall into a gap too.
	incidental := logs.Report(t).LostEvents - int64(rounds*reads+1-len(recorded))
	between(t, "other lost events", 0, incidental, 50)
	for i, after := range recorded[1:] {
		before := recorded[i]
		missing := after.Offset - before.Offset - 1
		if missing == 0 {
			continue
		}
		if len(gaps) == 0 {
			t.Fatalf("no lost event tells of the %d reads after offset %d", missing, before.Offset)
		}
		gap := gaps[0]
		gaps = gaps[1:]
		between(t, "the gap's count", missing, gap.Count, missing+incidental)
		between(t, "the gap's start", before.Time.UnixNano(), gap.Time.UnixNano(), after.Time.UnixNano())
		between(t, "the gap's span", missing, gap.Duration, int64(after.Time.Sub(gap.Time)))
	}
	equal(t, "gaps where no read is missing", len(gaps), 0)
	equal(t, "the last offset", recorded[len(recorded)-1].Offset, rounds*reads)
}
