package analysis

import (
	"maps"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// These flags say that a filter by path picks only one of an event's two files. No log has them.
const (
	firstNotPicked  tracelog.EventFlags = 1 << 15
	secondNotPicked tracelog.EventFlags = 1 << 14
)

// selector applies a selection to one log.
type selector struct {
	*selection
	log   *Log
	namer *namer // made when it is first needed, and dropped with the log's Reader
	pass

	pickedCall bool
	waited     time.Duration // on streams; set by totals
	unfollowed int64         // rows that a rename may have taken elsewhere; likewise
	dark       darkness      // likewise
}

// pass is what one reading of the events collects.
type pass struct {
	done      bool
	named     tracelog.Event
	marks     map[int32]tracelog.Event // the last of each rank before the chosen time
	lost      int64
	chosen    tally               // where the filter is too fine for the log's own totals, these take their place
	byName    map[totalKey]*tally // how the rows of changing names divide among their files
	processes processes
	coverage  coverage
}

func (s *selector) begin() {
	if s.pass = (pass{}); s.namer != nil {
		s.namer.rewind()
	} else if s.index != nil {
		s.namer = newNamer(s.log, s.index)
	}
}

// pick passes an event to yield if the filter picks it, and returns false once yield does.
func (s *selector) pick(logged *tracelog.Event, yield func(*tracelog.Event) bool) bool {
	e := logged
	if s.namer != nil {
		s.named = *logged
		if e = &s.named; s.namer.name(e) {
			s.divide(logged, e)
		}
	}
	first := s.paths.picks(logged.File, e.File)
	second := e.File2 != nil && s.paths.picks(logged.File2, e.File2) || s.Folders == nil
	if s.view == AsFiles {
		s.observe(e, first, second)
	}
	isMark := s.view == AsFiles && e.Op == tracelog.OpMark
	if !s.picksCall(e) || e.Start > s.window.last || !first && !second && !isMark {
		return true
	}
	if e.Start < s.window.first {
		if isMark && beginsPhase(e) {
			s.holdMark(e)
		}
		return true
	}
	if len(s.marks) > 0 && !s.releaseMarks(yield) {
		return false
	}
	s.pickedCall = s.pickedCall || !isMark
	if s.view == AsRecorded {
		e = logged
	}
	if s.needsEvents() {
		s.recount(e, first, second)
	}
	if s.view == AsFiles && e.Op.Kind().IsIO() {
		if e.Duration, e.Flags = fileTime(e), e.Flags&^(firstNotPicked|secondNotPicked); !first {
			e.Flags |= firstNotPicked
		} else if !second && e.File2 != nil {
			e.Flags |= secondNotPicked
		}
	}
	return yield(e)
}

// observe notes what a summary needs from the whole log, whatever time is chosen.
func (s *selector) observe(e *tracelog.Event, first, second bool) {
	if e.Op == tracelog.OpLost {
		s.lost += max(e.Arg, 0)
	}
	if !e.Op.Kind().IsIO() {
		s.coverage.steer(e)
	}
	s.coverage.count(e, first, second)
	s.processes.add(e)
}

func (s *selector) holdMark(e *tracelog.Event) {
	if s.marks == nil || e.Rank == tracelog.None {
		s.marks = map[int32]tracelog.Event{}
	}
	s.marks[e.Rank] = *e
}

// releaseMarks yields the held marks. That of the whole task, which has the lowest rank, must come first.
func (s *selector) releaseMarks(yield func(*tracelog.Event) bool) bool {
	marks := s.marks
	s.marks = nil
	for _, rank := range slices.Sorted(maps.Keys(marks)) {
		mark := marks[rank]
		if mark.Start = s.window.first; !yield(&mark) {
			return false
		}
	}
	return true
}

// end finishes a pass that has seen every event.
func (s *selector) end(yield func(*tracelog.Event) bool) {
	if s.done = true; s.window.first <= s.log.span.last {
		s.releaseMarks(yield)
	}
}

func (s *selector) recount(e *tracelog.Event, first, second bool) {
	e.Tally(func(file *tracelog.File, op tracelog.Op, c tracelog.Counts) {
		if isTarget := op != e.Op && op == tracelog.OpWrite; isTarget && second || !isTarget && first {
			s.chosen.add(totalKey{file, e.Rank, op}, c)
		}
	})
}

func (s *selector) divide(logged, named *tracelog.Event) {
	logged.Tally(func(file *tracelog.File, op tracelog.Op, c tracelog.Counts) {
		key, last := totalKey{file, logged.Rank, op}, named.File
		if file != logged.File {
			last = named.File2
		}
		if s.byName == nil {
			s.byName = map[totalKey]*tally{}
		}
		entry(s.byName, key).add(totalKey{last, key.rank, op}, c)
	})
}

// needsPass reports whether the totals depend on events that have not been read.
func (s *selector) needsPass() bool {
	return !s.done && (s.needsEvents() || s.index != nil && len(s.index.history)+len(s.log.survey.reused) > 0)
}

// totals names and filters a log's totals, reusing their memory.
func (s *selector) totals(logged []tracelog.Total) []tracelog.Total {
	if s.namer == nil && s.index != nil {
		s.namer = newNamer(s.log, s.index)
	}
	picked := logged
	if s.namer != nil {
		var more []tracelog.Total
		picked, s.unfollowed = logged[:0], 0
		for _, row := range logged {
			for i, part := range s.partsOf(row) {
				if !s.paths.picks(row.File, part.File) {
					continue
				}
				if s.view == AsRecorded {
					part.File = row.File
				}
				if i == 0 {
					picked = append(picked, part)
				} else {
					more = append(more, part)
				}
			}
		}
		picked = append(picked, more...)
	}
	if s.coverage.compare(picked); s.needsEvents() {
		picked = slices.Clone(s.chosen.rows)
	}
	if s.view == AsFiles {
		s.waited, s.dark = removeWaits(picked), s.coverage.darkness(s.log)
	}
	return picked
}

// partsOf divides a row among the files that its events meant. Calls without an event make up one more part.
func (s *selector) partsOf(row tracelog.Total) []tracelog.Total {
	rest := row
	var parts []tracelog.Total
	if seen := s.byName[totalKey{row.File, row.Rank, row.Op}]; seen != nil {
		parts = slices.Clone(seen.rows)
	}
	for _, part := range parts {
		rest.Add(tracelog.Counts{Calls: -part.Calls, Errors: -part.Errors, Bytes: -part.Bytes, Storage: -part.Storage, Time: -part.Time})
	}
	if rest.Calls > 0 || parts == nil {
		var sure bool
		if rest.File, sure = s.namer.nameWithoutTime(&row, s.log.span.first); !sure && rest.Bytes > 0 {
			s.unfollowed++
		}
		return append(parts, rest)
	}
	parts[len(parts)-1].Add(rest.Counts) // what rounding or damage left over
	return parts
}
