package darshan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/export"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// gaps count what the trace lacks, and what Darshan's format has no place for.
type gaps struct {
	steps, missingLogs, incompleteLogs int64
	undercountedLogs                   int64    // that lack events in the chosen time
	missingTransfers                   int64    // in the totals, but in no pattern
	causes                             []string // of that
	partlySeen                         bool     // some record's patterns were computed from only a part of its transfers
	failedCalls, uncountedCalls        int64
	faults, unlistedMounts             int64
}

func (g *gaps) addLogs(logs *export.Logs) {
	steps, headers := map[analysis.StepID]bool{}, logs.Headers()
	for _, h := range headers {
		steps[analysis.StepOf(h)] = true
	}
	// A log counts as missing until it has been read to its end.
	g.steps, g.missingLogs = int64(len(steps)), int64(len(headers)+logs.MissingLogs())
}

func (g *gaps) addTotal(t *tracelog.Total) {
	switch _, counted := counterOf[t.Op]; {
	case t.Op == tracelog.OpFault:
		g.faults += t.Calls
	case counted || t.Op == tracelog.OpClose:
		g.failedCalls += t.Errors
	case t.Op.Kind().IsIO():
		g.uncountedCalls += t.Calls
	}
}

func (g *gaps) addUsage(u *usage, how treatment) {
	for direction, events := range u.events {
		if missing := u.counters[transfers+direction] - events; u.lacksEvents(direction) {
			if how == countNone {
				missing += events
			}
			g.missingTransfers += missing
			g.partlySeen = g.partlySeen || events > 0
		}
	}
}

// addCauses notes why a log may lack events.
func (g *gaps) addCauses(h *tracelog.Header, footer *tracelog.Footer) {
	cause := "filtered"
	switch {
	case export.HasFlag(h, "level=terse"):
		cause = "terse"
	case footer == nil:
		cause = "cut short"
	case analysis.IsCapped(footer):
		cause = "capped"
	case export.HasFlag(h, "paused"):
		cause = "paused"
	case footer.Losses.Events > 0:
		cause = "lossy"
	}
	if !slices.Contains(g.causes, cause) {
		g.causes = append(g.causes, cause)
	}
}

func (g *gaps) lacksTotals() bool { return g.missingLogs+g.incompleteLogs+g.undercountedLogs > 0 }
func (g *gaps) lacksEvents() bool { return g.lacksTotals() || g.missingTransfers > 0 }

// lacksCounts reports whether the POSIX module's counters cover only some of the calls, without saying so by a -1.
func (j *job) lacksCounts() bool {
	return j.gaps.lacksTotals() || j.gaps.partlySeen || j.gaps.missingTransfers > 0 && !j.options.AllCalls
}

func (g *gaps) missingTransfersText() string {
	if g.missingTransfers == 1 {
		return "1 read or write"
	}
	return units.Count(g.missingTransfers) + " reads and writes"
}

// caveats are the words that the log itself carries, for a reader who never saw the notes.
func (j *job) caveats() string {
	text := "From iotrace, which sees system calls: whether MPI-IO or stdio made them is not known."
	if j.filters != "" {
		text += " FILTERED: only a part of the job."
	}
	if j.gaps.lacksTotals() {
		text += " INCOMPLETE: some of the job's calls are missing."
	}
	if missing := j.gaps.missingTransfersText(); j.gaps.missingTransfers > 0 && j.options.AllCalls {
		text += " NOT KNOWN: the sizes and order of " + missing + ", which may pass for random."
	} else if j.gaps.missingTransfers > 0 {
		text += " NOT CHECKED: " + missing + ", of which only the bytes and time are here."
	}
	return text
}

func (j *job) missingTransfersNote() string {
	note := "warning: the sizes and order of " + j.gaps.missingTransfersText() + " are not known, because their logs are " +
		strings.Join(j.gaps.causes, " or ") + ". "
	if j.options.AllCalls {
		return note + "Drishti will wrongly call them random; export without --all-calls for it"
	}
	return note + "Their bytes and time are in the export. POSIX_READS and POSIX_WRITES leave them out, " +
		"or Drishti would call them random; --all-calls counts them"
}

func (j *job) notes() []string {
	g, notes := &j.gaps, j.leftOut.notes()
	if g.missingTransfers > 0 {
		notes = append(notes, j.missingTransfersNote())
	}
	if g.steps > 1 {
		notes = append(notes, fmt.Sprintf("%d steps share one set of ranks; --step picks one", g.steps))
	}
	for _, gap := range []struct {
		count int64
		what  string
	}{
		{g.missingLogs, "tasks without a readable log"},
		{g.incompleteLogs, "logs whose totals are incomplete"},
		{g.undercountedLogs, "logs that lack events in the chosen time, so that their counts, bytes and times are too low"},
		{g.failedCalls, "failed calls, which Darshan does not count"},
		{g.uncountedCalls, "calls that Darshan neither counts nor times, such as unlink and mkdir"},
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
