package analysis

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Query says what to analyse.
type Query struct {
	Paths     []string
	Filter    Filter
	Order     Order
	Top       int       // rows to keep in each list that grows with the files, or 0 for all
	Threshold float64   // leaves out rows with less than this percentage of both the bytes and the I/O time
	OneNode   bool      // only one node's logs are expected, so the others do not count as missing
	Progress  io.Writer // standard error, or nil
}

// Analyze summarizes the logs, and shows them to the observers. A log that cannot be read is a Problem in the summary;
// it is an error only if none can.
//
// A filter by path keeps all marks. A filter by time moves the last earlier mark to the start of the chosen time,
// because that mark's phase is still in progress.
func Analyze(q Query, observers ...Observer) (*Summary, error) {
	trace, err := OpenTrace(q.Paths)
	if err != nil {
		return nil, err
	}
	logs, window, err := choose(trace, &q.Filter)
	if err != nil {
		return nil, err
	}
	all := logs[0].span
	for _, log := range logs {
		all = all.join(log.span)
		log.span = log.span.within(window)
	}
	t := newSummarizer(&q, logs, all.first)
	t.Problems = trace.problems
	if !q.OneNode {
		t.missing = missingLogs(trace.Headers(), &q.Filter)
	}
	all = all.within(window)
	t.Wall = all.length()

	observers = append([]Observer{t}, observers...)
	headers := Map(logs, (*Log).Header)
	for _, o := range observers {
		o.Begin(headers, all.first, all.last)
	}
	t.merge(broadcast(logs, &q, window, observers))
	if len(t.Tasks) == 0 {
		return nil, noneReadable(t.Problems)
	}
	summary := new(t.Summary) // a copy, so that the summarizer's maps can be freed
	for _, o := range observers {
		o.Finish(summary)
	}
	t.cut(summary)
	return summary, nil
}

// choose returns the logs that the filter picks, in the order of their tasks, and the span of time that it picks.
func choose(trace *Trace, f *Filter) ([]*Log, span, error) {
	trace.SortByTask()
	trace.inParallel((*Log).measure) // the pass over the events meets the same errors, and reports them
	var began int64
	for _, log := range trace.logs {
		began = Earliest(began, log.span.first)
	}
	window := f.window(began)
	if window.first > window.last {
		return nil, window, errors.New("--since is later than --until")
	}
	logs := slices.DeleteFunc(slices.Clone(trace.logs), func(l *Log) bool { return !f.PicksLog(l.header) })
	if len(logs) == 0 {
		asked := (&Filter{Steps: f.Steps, Tasks: f.Tasks}).describe()
		return nil, window, fmt.Errorf("no log matches %s", JoinFilters(asked))
	}
	return logs, window, nil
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

// missingLogs counts, for each step, the tasks that were to be traced and are asked for, but have no log.
func missingLogs(headers []*tracelog.Header, f *Filter) map[StepID]int {
	const mostTasks = 1 << 24 // bounds the loop below if a header is damaged
	found, first := map[StepID]map[int]bool{}, map[StepID]*tracelog.Header{}
	for _, h := range headers {
		key := StepOf(h)
		if found[key] == nil {
			found[key], first[key] = map[int]bool{}, h
		}
		found[key][h.Task] = true
	}
	missing := map[StepID]int{}
	for key, h := range first {
		flags, _ := options.Parse(h.Flags) // flags of a later release do not parse, and then select every task
		for task := range min(h.Tasks, mostTasks) {
			if !found[key][task] && flags.Selects(task) && (f.Tasks == nil || options.InRanges(f.Tasks, task)) {
				missing[key]++
			}
		}
	}
	return missing
}
