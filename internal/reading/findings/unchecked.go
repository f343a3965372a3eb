package findings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

var (
	betweenRanks = []string{loneRank, straggler, overlappingWrites, singleStripe}
	ofOffsets    = idsOf(randomAccess, misaligned)
	ofData       = append(idsOf(smallReads, smallWrites, repeatedReads), ofOffsets...)
	allIDs       = slices.Concat(ofData, idsOf(syncPerWrite, smallFiles, churn, pythonSearch, librarySearch, failedLookups, metadataStorm),
		betweenRanks, []string{lockWaits, slowRemoval, slowSyncs, slowFaults, slowMetadata, costlyFolder, slowStartUp})
)

// needs lists, for each id, the operations without which --op hides it. An id that is not here needs them all.
var needs = map[string][]string{
	rules[smallReads].id: {"read"}, rules[repeatedReads].id: {"read"}, rules[smallWrites].id: {"write"},
	rules[randomAccess].id: {"read", "write"}, rules[misaligned].id: {"read", "write"}, rules[syncPerWrite].id: {"open", "write", "sync"},
	rules[smallFiles].id: {"open", "read", "write"}, rules[churn].id: {"open", "read", "write"},
	rules[pythonSearch].id: {"open", "stat"}, rules[librarySearch].id: {"open"}, rules[failedLookups].id: {"open", "stat", "access"},
	loneRank: {"open", "read", "write"}, overlappingWrites: {"open", "write"}, singleStripe: {"write"},
	lockWaits: {"lock"}, slowRemoval: {"unlink", "rmdir"}, slowSyncs: {"sync"}, slowFaults: {"fault"},
}

func idsOf(some ...cause) []string {
	return analysis.Map(some, func(c cause) string { return rules[c].id })
}

// unchecked holds the first reason for which each finding could not show.
type unchecked map[string]string

func (u unchecked) add(reason string, ids ...string) {
	for _, id := range ids {
		u[id] = cmp.Or(u[id], reason)
	}
}

func (u unchecked) list(found []analysis.Finding) []analysis.NotChecked {
	list := []analysis.NotChecked{}
	for _, id := range allIDs {
		if u[id] != "" && !slices.ContainsFunc(found, func(f analysis.Finding) bool { return f.ID == id }) {
			list = append(list, analysis.NotChecked{ID: id, Reason: u[id]})
		}
	}
	return list
}

// coverage compares one log's events with its totals, on the job's own files.
type coverage struct {
	calls       [2]int64 // reads, writes
	lacking     [2]bool  // a file that could show a pattern has too few events
	hidesSmall  [2]bool  // and its mean size cannot tell whether most of its calls are small
	mayBeSynced bool
}

func (c *coverage) add(u *usage) {
	for way, t := range [...]*transfers{&u.reads, &u.writes} {
		c.calls[way] += t.Calls
		if (t.Calls >= busyCalls || t.Bytes >= leastRepeatBytes) && 10*(t.seen.calls+t.seen.copies) < 9*t.Calls {
			c.lacking[way] = true
			c.hidesSmall[way] = c.hidesSmall[way] || t.Calls >= busyCalls && t.Bytes > smallSize*t.Calls
		}
	}
	c.mayBeSynced = c.mayBeSynced || u.writes.Calls >= rules[syncPerWrite].leastInLog && u.writes.Bytes/u.writes.Calls < largeSize
}

// addLog notes the findings that need events which the log lacks.
func (u unchecked) addLog(c *coverage, seen *eventStats, f *facts, h *tracelog.Header, reason string) {
	for way := range c.lacking {
		c.lacking[way] = c.lacking[way] || 2*seen.transfers[way] < c.calls[way]
		if c.lacking[way] {
			u.add(reason, ofOffsets...)
		}
		if c.hidesSmall[way] {
			u.add(reason, idsOf(smallReads, smallWrites)[way])
		}
	}
	if c.lacking[0] {
		u.add(reason, rules[repeatedReads].id)
	}
	if c.calls[1] > 0 && (c.lacking[1] || seen.opens < f.opens) {
		if f.hasRanks || h.Tasks > 1 {
			u.add(reason, overlappingWrites)
		}
		if c.mayBeSynced {
			u.add(reason, rules[syncPerWrite].id)
		}
	}
}

// whyEventsLack returns what kept calls of a log from having events, or "" if nothing is known to have.
func whyEventsLack(h *tracelog.Header, task *analysis.Task, seen *eventStats) string {
	flags, _ := options.Parse(h.Flags) // flags of a later release do not parse, and then give no reason
	var filters, reasons []string
	if flags.Level == options.Terse {
		return "terse logs have no events"
	}
	for name, isSet := range map[string]bool{
		"class=": flags.Classes != 0 && (!flags.Keeps(tracelog.ClassData) || !flags.Keeps(tracelog.ClassMeta)), "errors": flags.Errors,
		"path=": len(flags.Paths) > 0, "skip=": len(flags.Skips) > 0, "slow=": flags.Slow > 0, "size=": flags.Size > 0,
	} {
		if isSet {
			filters = append(filters, name)
		}
	}
	if slices.Sort(filters); len(filters) > 0 {
		reasons = append(reasons, "the capture was filtered by "+strings.Join(filters, " and "))
	}
	if flags.Last > 0 {
		reasons = append(reasons, "the flight recorder (last=) keeps only the events before a failure")
	}
	if flags.Paused || seen.paused {
		reasons = append(reasons, "tracing was paused")
	}
	if task.LostEvents > 0 {
		reasons = append(reasons, "events were lost")
	}
	return strings.Join(reasons, "; ")
}

// addSummary notes what the state of the logs, and the report's own filters, hide. thinned says why some log may lack
// events. It returns the ids that could be found falsely.
func (u unchecked) addSummary(s *analysis.Summary, thinned string, parallel bool) (unsound []string) {
	applicable := slices.DeleteFunc(slices.Clone(allIDs), func(id string) bool { return !parallel && slices.Contains(betweenRanks, id) })
	hide := func(reason string, ids ...string) {
		u.add(reason, slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !slices.Contains(applicable, id) })...)
	}
	if s.FromEvents && thinned != "" {
		hide("the report's filters need events, and "+thinned, allIDs...)
		unsound = append(unsound, slices.Concat(ofOffsets, betweenRanks)...)
	}
	for _, filter := range s.Filters {
		option, values, _ := strings.Cut(string(filter), " ")
		reason := "the report is filtered by " + option
		switch option {
		case "--op":
			for _, id := range allIDs {
				if needs[id] == nil || slices.ContainsFunc(needs[id], func(op string) bool { return !slices.Contains(strings.Split(values, ","), op) }) {
					hide(reason, id)
					if !slices.Contains(ofData, id) && id != costlyFolder && id != slowMetadata && needs[id] != nil {
						unsound = append(unsound, id)
					}
				}
			}
		case "--pid":
			hide(reason, betweenRanks...)
			unsound = append(unsound, loneRank, straggler)
		case "--task":
			hide(reason, betweenRanks...)
		case "--path":
			hide(reason, append(idsOf(pythonSearch, librarySearch), slowStartUp)...)
		case "--since", "--until":
			hide(reason, overlappingWrites) // an earlier open may have been for appending
			unsound = append(unsound, overlappingWrites)
		}
	}
	for _, p := range s.Problems {
		if p.Kind != "lost" {
			hide("a log is "+p.Kind+", so a part of the run is not known", allIDs...)
		}
	}
	if s.MissingLogs > 0 {
		hide("the logs of some tasks are missing", betweenRanks...)
	}
	for _, spot := range s.BlindSpots {
		switch {
		case spot.Minor:
		case spot.ID == "io_uring":
			hide("this kernel does not show io_uring's requests", append(slices.Clone(ofData), costlyFolder)...)
		case spot.ID == "page-faults" && slices.ContainsFunc(s.Files, func(f *analysis.File) bool { return f.Mappings > 0 && !f.StartUp && f.FSType != "tmpfs" }):
			hide("this kernel does not show all page faults", slowFaults)
		}
	}
	return unsound
}

// explain gives a reason to the findings for which a log's header and events had none.
func (u unchecked) explain(s *analysis.Summary) {
	reason := "some calls have no event"
	if isCapped(s) {
		reason = cappedReason
	}
	for id := range u {
		u[id] = cmp.Or(u[id], reason)
	}
}

const cappedReason = "a log reached its cap (max=)"

func isCapped(s *analysis.Summary) bool {
	return slices.ContainsFunc(s.BlindSpots, func(spot analysis.BlindSpot) bool { return spot.ID == "capped" })
}
