package analysis

import (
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

func noneReadable(problems []Problem) error {
	if len(problems) == 1 {
		return errors.New(problems[0].String())
	}
	return fmt.Errorf("none of %d logs can be read; the first is %s", len(problems), problems[0])
}

// Trace is a set of logs whose events are read together.
type Trace struct {
	logs     []*Log
	problems []Problem
	wasRead  bool
}

// OpenTrace opens the logs that paths name. A log that cannot be read shows in Gaps; it is an error only that none can.
func OpenTrace(paths []string) (*Trace, error) {
	found, problems, err := Find(paths)
	if err != nil {
		return nil, err
	}
	logs, errs := make([]*tracelog.Reader, len(found)), make([]error, len(found))
	var opening errgroup.Group
	opening.SetLimit(workers())
	for i := range found {
		opening.Go(func() error {
			logs[i], errs[i] = tracelog.Open(found[i])
			return errs[i]
		})
	}
	_ = opening.Wait() // each error becomes a problem below
	t := &Trace{problems: problems}
	for i, path := range found {
		if errs[i] != nil {
			t.problems = append(t.problems, unreadable(path, errs[i]))
		} else {
			t.logs = append(t.logs, &Log{Reader: logs[i], path: path})
		}
	}
	if len(t.logs) == 0 {
		return nil, noneReadable(t.problems)
	}
	return t, nil
}

// Headers returns the header of each log.
func (t *Trace) Headers() []*tracelog.Header {
	return each(t.logs, (*Log).Header)
}

// Events yields every event in start order, with the index of its log in Headers. The Event is reused.
func (t *Trace) Events() iter.Seq2[int, *tracelog.Event] {
	return func(yield func(int, *tracelog.Event) bool) {
		t.wasRead = true
		for entry, err := range tracelog.Merge(each(t.logs, func(l *Log) *tracelog.Reader { return l.Reader })...) {
			if err != nil {
				t.problems = append(t.problems, unreadable(t.logs[entry.Log].path, err))
			} else if t.logs[entry.Log].admit(entry.Event) && !yield(entry.Log, entry.Event) {
				return
			}
		}
	}
}

// Gaps returns what the trace lacks. Some of that shows only in the events, so it reads them if Events has not.
func (t *Trace) Gaps() Gaps {
	if !t.wasRead {
		t.Events()(func(int, *tracelog.Event) bool { return true })
	}
	gaps := Gaps{Problems: slices.Clone(t.problems)}
	for _, log := range t.logs {
		// Events does not check the frames of totals.
		err := log.Verify()
		if err != nil && !slices.ContainsFunc(t.problems, func(p Problem) bool { return p.Log == Name(log.path) }) {
			gaps.Problems = append(gaps.Problems, unreadable(log.path, err))
		}
		gaps.add(log)
	}
	return gaps
}
