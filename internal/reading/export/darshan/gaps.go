package darshan

import (
	"fmt"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// gaps count what the trace lacks, and what Darshan's format has no place for.
type gaps struct {
	steps, missingLogs, incompleteLogs int64
	missingTransfers                   int64 // in the totals, but without an event
	partlySeen                         bool  // some record's patterns were computed from only a part of its transfers
	failedCalls, uncountedCalls        int64
	faults, unlistedMounts             int64
}

func (g *gaps) addHeaders(headers []*tracelog.Header) {
	missing := map[analysis.StepID]int{}
	for _, h := range headers {
		step := analysis.StepOf(h)
		if _, known := missing[step]; !known {
			missing[step] = h.Tasks
		}
		missing[step]--
	}
	// A log counts as missing until it has been read to its end.
	g.steps, g.missingLogs = int64(len(missing)), int64(len(headers))
	for _, count := range missing {
		g.missingLogs += int64(max(count, 0))
	}
}

func (g *gaps) addTotal(t *tracelog.Total) {
	if t.Op == tracelog.OpFault {
		g.faults += t.Calls
		return
	}
	_, counted := counterOf[t.Op]
	if _, timed := timerOf(t.Op); !timed && !counted {
		return
	}
	g.failedCalls += t.Errors
	if !counted && t.Op != tracelog.OpClose {
		g.uncountedCalls += t.Calls - t.Errors
	}
}

func (g *gaps) addUsage(u *usage) {
	for direction, events := range u.events {
		if missing := u.counters[transfers+direction] - events; missing > 0 {
			g.missingTransfers += missing
			g.partlySeen = g.partlySeen || events > 0
		}
	}
}

func (g *gaps) lacksTotals() bool { return g.missingLogs+g.incompleteLogs > 0 }
func (g *gaps) lacksEvents() bool { return g.lacksTotals() || g.missingTransfers > 0 }

func (j *job) notes() (notes []string) {
	g := &j.gaps
	if g.steps > 1 {
		notes = append(notes, fmt.Sprintf("%d steps share one set of ranks; export a step's folder to see it alone", g.steps))
	}
	for _, gap := range []struct {
		count int64
		what  string
	}{
		{g.missingLogs, "tasks without a readable log"},
		{g.incompleteLogs, "logs whose totals are incomplete"},
		{g.missingTransfers, "reads and writes that are counted, but have no event to give a segment, size or offset"},
		{g.failedCalls, "failed calls, which Darshan does not count"},
		{g.uncountedCalls, "calls that Darshan has no counter for, such as unlink and mkdir"},
		{g.faults, "page faults on mapped files, which Darshan has no counter for"},
		{g.unlistedMounts, "mounts that do not fit Darshan's table"},
	} {
		if gap.count > 0 {
			notes = append(notes, fmt.Sprintf("%s: %d", gap.what, gap.count))
		}
	}
	if slices.ContainsFunc(j.modules(), func(m module) bool { return m.partial }) {
		notes = append(notes, "the export is marked as partial; Darshan's parsers read such a log only with --show-incomplete")
	}
	return notes
}
