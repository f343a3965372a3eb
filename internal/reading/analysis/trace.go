package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// workers is how many logs are read at once. The cap bounds memory and open files on a large machine.
func workers() int { return min(runtime.GOMAXPROCS(0), 8) }

// Trace is a set of logs. Read it once, either merged by time with Events or log by log with Each, and then ask Gaps.
type Trace struct {
	logs      []*Log
	problems  []Problem // of folders and files that could not be opened
	warnings  []Name
	selection *selection // nil for everything, as recorded
	wasRead   bool
}

// OpenTrace opens the logs that paths name. A log that cannot be read shows in Gaps; it is an error only if none can.
func OpenTrace(paths []string) (*Trace, error) {
	found, problems, err := Find(paths)
	if err != nil {
		return nil, err
	}
	t := NewTrace(found, problems)
	return t, t.RequireLog()
}

// NewTrace opens the log files that [Find] returned. Those that cannot be opened join its problems, and copies of
// another are left out with a warning.
func NewTrace(files []string, problems []Problem) *Trace {
	t := &Trace{logs: Map(files, func(path string) *Log { return &Log{path: path} }), problems: slices.Clone(problems)}
	t.inParallel((*Log).open)
	t.logs = slices.DeleteFunc(t.logs, func(log *Log) bool {
		if log.err != nil {
			t.problems = append(t.problems, unreadable(log.path, log.err))
		}
		return log.err != nil
	})
	t.dropCopies()
	return t
}

// inParallel calls do for every log, and ignores its errors.
func (t *Trace) inParallel(do func(*Log) error) {
	var group errgroup.Group
	group.SetLimit(workers())
	for _, log := range t.logs {
		group.Go(func() error { return do(log) })
	}
	_ = group.Wait()
}

// RequireLog returns an error if there were logs and none could be opened.
func (t *Trace) RequireLog() error {
	if len(t.logs) == 0 && len(t.problems) > 0 {
		return noneReadable(t.problems)
	}
	return nil
}

func noneReadable(problems []Problem) error {
	if len(problems) == 1 {
		return errors.New(problems[0].String())
	}
	return fmt.Errorf("none of %d logs can be read; the first is %s", len(problems), problems[0])
}

// SortByTask puts the logs in order of job, step and task. Until then they are in the order in which they were named.
func (t *Trace) SortByTask() {
	slices.SortFunc(t.logs, func(a, b *Log) int {
		return cmp.Or(StepOf(a.header).Compare(StepOf(b.header)), cmp.Compare(a.header.Task, b.header.Task), cmp.Compare(a.path, b.path))
	})
}

// Paths returns the file of each log.
func (t *Trace) Paths() []string { return Map(t.logs, func(l *Log) string { return l.path }) }

// Headers returns the header of each log.
func (t *Trace) Headers() []*tracelog.Header {
	return Map(t.logs, func(l *Log) *tracelog.Header { return l.header })
}

// Events yields the events of all logs in start order, each with the index of its log in Headers. The Event is reused.
func (t *Trace) Events() iter.Seq2[int, *tracelog.Event] {
	return func(yield func(int, *tracelog.Event) bool) {
		t.wasRead = true
		var from int
		give := func(e *tracelog.Event) bool { return yield(from, e) }
		for _, log := range t.logs {
			log.begin()
		}
		for entry, err := range tracelog.Merge(Map(t.logs, func(l *Log) *tracelog.Reader { return l.Reader })...) {
			if log := t.logs[entry.Log]; err != nil {
				log.err = err
			} else if from = entry.Log; !log.admit(entry.Event, give) {
				return
			}
		}
	}
}

// Each calls visit for every log, with its index in Headers, and then frees the log. It stops at an error from visit,
// unless the cause is that the log can no longer be read: that shows in Gaps, and Each goes on to the next log.
func (t *Trace) Each(visit func(i int, log *Log) error) error {
	t.wasRead = true
	for i, log := range t.logs {
		err := visit(i, log)
		if log.finish(); err != nil && log.err == nil {
			return err
		}
	}
	return nil
}

// Gaps returns what the trace lacks. Some of that shows only in the events, so it reads them if nothing else has.
func (t *Trace) Gaps() Gaps {
	if !t.wasRead {
		t.Events()(func(int, *tracelog.Event) bool { return true })
	}
	gaps := Gaps{Problems: slices.Clone(t.problems)}
	for _, log := range t.logs {
		if log.Reader != nil && t.selection != nil && len(t.selection.paths.unmatched()) > 0 {
			_, _ = log.Totals() // a path may match a file that has no events; finish meets the same errors
		}
		log.finish()
		gaps.merge(log.gaps)
	}
	gaps.Warnings = t.allWarnings()
	return gaps
}

func (t *Trace) allWarnings() []Name {
	if t.selection == nil {
		return t.warnings
	}
	return slices.Concat(t.warnings, t.selection.warnings(t.logs))
}
