package analysis

import (
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hpc-iotrace/iotrace/internal/textlog"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// workers is how many logs are read at once. The cap bounds memory and open files on a large machine.
func workers() int { return min(runtime.GOMAXPROCS(0), 8) }

// inParallel does each of n jobs, and begins them in order.
func inParallel(n int, do func(int)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range workers() {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	group.Wait()
}

func noneReadable(problems []Problem) error {
	if len(problems) == 1 {
		return errors.New(problems[0].String())
	}
	return fmt.Errorf("none of %d logs can be read; the first is %s", len(problems), problems[0])
}

// Trace is a set of logs whose events are read together.
type Trace struct {
	paths    []string
	logs     []*tracelog.Reader
	problems []Problem
}

// OpenTrace opens the logs that paths name. A log that cannot be read shows in Gaps; it is an error only that none can.
func OpenTrace(paths []string) (*Trace, error) {
	found, problems, err := findLogs(paths)
	if err != nil {
		return nil, err
	}
	logs, errs := make([]*tracelog.Reader, len(found)), make([]error, len(found))
	inParallel(len(found), func(i int) { logs[i], errs[i] = textlog.Open(found[i]) })
	t := &Trace{problems: problems}
	for i, path := range found {
		if errs[i] != nil {
			t.problems = append(t.problems, unreadable(path, errs[i]))
		} else {
			t.paths, t.logs = append(t.paths, path), append(t.logs, logs[i])
		}
	}
	if len(t.logs) == 0 {
		return nil, noneReadable(t.problems)
	}
	return t, nil
}

// Headers returns the header of each log.
func (t *Trace) Headers() []*tracelog.Header {
	headers := make([]*tracelog.Header, len(t.logs))
	for i, log := range t.logs {
		headers[i] = log.Header()
	}
	return headers
}

// Events yields every event in start order, with the index of its log in Headers. The Event is reused.
func (t *Trace) Events() iter.Seq2[int, *tracelog.Event] {
	return func(yield func(int, *tracelog.Event) bool) {
		for entry, err := range tracelog.Merge(t.logs...) {
			if err != nil {
				t.problems = append(t.problems, unreadable(t.paths[entry.Log], err))
			} else if !yield(entry.Log, entry.Event) {
				return
			}
		}
	}
}

// Gaps returns what the trace lacks. Ask after Events, which may find damage.
func (t *Trace) Gaps() Gaps {
	gaps := Gaps{Problems: append([]Problem(nil), t.problems...)}
	for i, log := range t.logs {
		// Events passes by the totals, and Follow tells of no damage.
		err := log.Verify()
		if err != nil && !slices.ContainsFunc(t.problems, func(p Problem) bool { return p.Log == Name(t.paths[i]) }) {
			gaps.Problems = append(gaps.Problems, unreadable(t.paths[i], err))
		}
		gaps.add(t.paths[i], log)
	}
	return gaps
}
