package analysis

import (
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/hpc-iotrace/iotrace/internal/textlog"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Query says what to analyse.
type Query struct {
	Paths  []string
	Filter Filter
	Order  Order
	Top    int // files to keep, or 0 for all
}

// Analyze summarizes the logs, and shows them to the observers.
func Analyze(q Query, observers ...Observer) (*Summary, error) {
	summary, err := Summarize(q.Paths, q.Order, 0)
	if err != nil {
		return nil, err
	}
	var logs []*tracelog.Reader
	var headers []*tracelog.Header
	first, last := int64(math.MaxInt64), int64(0)
	for _, task := range summary.Tasks {
		log, err := textlog.Open(string(task.Log))
		if err != nil {
			return nil, err
		}
		logs, headers = append(logs, log), append(headers, log.Header())
		first, last = min(first, log.Header().Clock.Wall), max(last, log.Header().Clock.Wall+int64(task.Wall))
	}
	for _, o := range observers {
		o.Begin(headers, first, last)
		for i, log := range logs {
			for e, err := range log.Events() {
				if err != nil {
					return nil, err
				}
				o.Events(i, []tracelog.Event{*e})
			}
			totals, err := log.Totals()
			if err != nil {
				return nil, err
			}
			o.EndLog(i, summary.Tasks[i], totals)
		}
		o.Finish(summary)
	}
	return summary, nil
}

// Summarize sums the totals of the logs that paths name, and keeps the top files, or all if top is zero. A log that
// cannot be read is a Problem in the summary; it is an error only that none can.
func Summarize(paths []string, order Order, top int) (*Summary, error) {
	logs, problems, err := findLogs(paths)
	if err != nil {
		return nil, err
	}
	t := newTally()
	t.Problems = problems
	for _, path := range logs {
		if err := t.addLog(path); err != nil {
			t.Problems = append(t.Problems, unreadable(path, err))
		}
	}
	if len(t.Tasks) == 0 {
		return nil, noneReadable(t.Problems)
	}
	return t.finish(order, top), nil
}

func (t *tally) addLog(path string) error {
	log, err := textlog.Open(path)
	if err != nil {
		return err
	}
	defer log.Close()
	if err := log.Verify(); err != nil {
		return err
	}
	totals, err := log.Totals()
	if err != nil {
		return err
	}
	task := newTask(path, log.Header(), log.Footer())
	if task.Events, task.LostEvents, err = countEvents(log); err != nil {
		return err
	}
	before := len(t.Problems)
	t.add(path, log)
	task.Complete = len(t.Problems) == before
	t.addTask(task, log.Header(), totals)
	return nil
}

// countEvents decodes them only where there is no footer to ask.
func countEvents(log *tracelog.Reader) (events, lost int64, err error) {
	if footer := log.Footer(); footer != nil {
		return footer.Events - log.Damage().MissingEvents, footer.Losses.Events, nil
	}
	for e, err := range log.Events() {
		if err != nil {
			return 0, 0, err
		}
		events++
		if e.Op == tracelog.OpLost {
			lost += max(e.Arg, 0)
		}
	}
	return events, lost, nil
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
	t := &Trace{problems: problems}
	for _, path := range found {
		if log, err := textlog.Open(path); err != nil {
			t.problems = append(t.problems, unreadable(path, err))
		} else {
			t.paths, t.logs = append(t.paths, path), append(t.logs, log)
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
		gaps.add(t.paths[i], log)
	}
	return gaps
}
