package analysis

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// View says how a [Trace] presents the events and totals that it selects.
type View int

const (
	// AsRecorded keeps names and durations as they are in the log.
	AsRecorded View = iota
	// AsFiles gives each file its last name, and takes the time on pipes and sockets out. It also keeps the marks that
	// a filter would drop, and moves those in force at the start of the chosen time to that start.
	AsFiles
)

// ErrNoLog means that a filter picks none of the logs.
var ErrNoLog = errors.New("no log matches")

// selection is a filter and a view, with what they need to know of the whole trace.
type selection struct {
	*Filter
	view   View
	window span
	index  *fileIndex // nil if names do not matter
	paths  *pathMatcher
}

// Select limits the trace to what the filter picks. A filter by path picks a file's calls under all of its names.
func (t *Trace) Select(f *Filter, view View) error {
	if view == AsFiles || f.Since != nil || f.Until != nil {
		t.inParallel((*Log).measure) // the pass over the events meets the same errors, and reports them
	}
	var began int64
	for _, log := range t.logs {
		began = Earliest(began, log.span.first)
	}
	s := &selection{Filter: f, view: view, window: f.window(began), paths: newPathMatcher(f)}
	if s.window.first > s.window.last {
		return errors.New("--since is later than --until")
	}
	if len(t.logs) > 0 && !slices.ContainsFunc(t.logs, func(l *Log) bool { return f.PicksLog(l.header) }) {
		t.logs = nil
		return fmt.Errorf("%w %s", ErrNoLog, JoinFilters((&Filter{Steps: f.Steps, Tasks: f.Tasks}).describe()))
	}
	if view == AsFiles || f.Folders != nil {
		s.index = t.indexFiles() // of all logs, because a task that is not picked may have renamed a file
	}
	t.logs = slices.DeleteFunc(t.logs, func(l *Log) bool { return !f.PicksLog(l.header) })
	for _, log := range t.logs {
		log.selector = &selector{selection: s, log: log}
	}
	t.selection = s
	return nil
}

// measure finds the log's span. It reads events only as far as the header and footer cannot tell it.
func (l *Log) measure() error {
	h, footer := l.Header(), l.Footer()
	l.span = span{h.Clock.Wall, h.Clock.Wall}
	bounded := footer != nil && footer.End > h.Clock.Wall
	if bounded {
		l.span.last = footer.End
	}
	// Lifecycle events, which only class= turns on, come before the task's start.
	if bounded && !strings.Contains(h.Flags, "class=") {
		return nil
	}
	for e, err := range l.Events() {
		if err != nil {
			return err
		}
		if l.span == (span{}) && l.Damage().HeaderLost {
			l.span = span{e.Start, e.Start}
		}
		if l.span = l.span.join(spanOf(e)); bounded {
			break
		}
	}
	return nil
}

// warnings says which parts of the filter picked nothing, once the logs have been read.
func (s *selection) warnings(logs []*Log) (warnings []Name) {
	for _, pattern := range s.paths.unmatched() {
		warnings = append(warnings, Name("--path "+pattern+" matches no file in these logs"))
	}
	for _, step := range s.Steps {
		if alone := (&Filter{Steps: []string{step}}); !slices.ContainsFunc(logs, func(l *Log) bool { return alone.PicksLog(l.header) }) {
			warnings = append(warnings, Name("--step "+step+" matches no log"))
		}
	}
	if len(warnings) == 0 && s.needsEvents() && !slices.ContainsFunc(logs, func(l *Log) bool { return l.selector.pickedCall }) {
		warnings = append(warnings, Name("no event matches "+JoinFilters(s.describe())))
	}
	return warnings
}

type totalKey struct {
	file *tracelog.File
	rank int32
	op   tracelog.Op
}

// tally sums events into rows like those of a log's totals.
type tally struct {
	rows  []tracelog.Total
	rowOf map[totalKey]int
}

func (t *tally) add(key totalKey, c tracelog.Counts) {
	if row, known := t.rowOf[key]; known {
		t.rows[row].Add(c)
		return
	}
	if t.rowOf == nil {
		t.rowOf = map[totalKey]int{}
	}
	t.rowOf[key], t.rows = len(t.rows), append(t.rows, tracelog.Total{File: key.file, Op: key.op, Rank: key.rank, Counts: c})
}
