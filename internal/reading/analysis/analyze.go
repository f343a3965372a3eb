package analysis

import (
	"io"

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
func Analyze(q Query, observers ...Observer) (*Summary, error) {
	trace, err := OpenTrace(q.Paths)
	if err != nil {
		return nil, err
	}
	trace.SortByTask()
	allHeaders := trace.Headers()
	if err := trace.Select(&q.Filter, AsFiles); err != nil {
		return nil, err
	}
	logs, window := trace.logs, trace.selection.window
	all := logs[0].span
	for _, log := range logs {
		all = all.join(log.span)
	}
	t := newSummarizer(&q, logs, all, window)
	t.Problems = trace.problems
	if !q.OneNode {
		t.missing = missingLogs(allHeaders, &q.Filter)
	}
	all = all.within(window)

	observers = append([]Observer{t}, observers...)
	headers := Map(logs, (*Log).Header)
	for _, o := range observers {
		o.Begin(headers, all.first, all.last)
	}
	t.merge(broadcast(logs, q.Progress, observers))
	t.Warnings = trace.allWarnings()
	if len(t.Tasks) == 0 {
		return nil, noneReadable(t.Problems)
	}
	summary := new(t.Summary) // a copy, so that the summarizer's maps can be freed
	for _, o := range observers {
		o.Finish(summary)
	}
	summary.elapsedShare = nil
	t.cut(summary)
	return summary, nil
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
