// Package export holds what the export formats share: the logs to read, and output files that appear atomically. Each
// format is a package below it. docs/export.md describes them.
package export

import (
	"fmt"
	"io"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/progress"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Logs are the logs to export, in order of job, step and task.
type Logs struct {
	*analysis.Trace
	// Progress, if it is a terminal, shows how far Each has come.
	Progress io.Writer
	Keep     Keep
	Filters  string // the options that chose what to export, or ""
}

// Keep overrides what a format leaves out by default. Only Darshan's formats leave out anything.
type Keep struct {
	AllFiles bool // also the files that Darshan itself would not record
	AllCalls bool // also count the reads and writes that have no event
}

// Open finds the logs that paths name, and selects what the filter picks. A log that cannot be read shows in Gaps; it
// is an error only if none can.
func Open(paths []string, filter *analysis.Filter, view analysis.View) (*Logs, error) {
	trace, err := analysis.OpenTrace(paths)
	if err != nil {
		return nil, err
	}
	logs := newLogs(trace)
	err = trace.Select(filter, view)
	logs.Filters = filter.String()
	return logs, err
}

func newLogs(trace *analysis.Trace) *Logs {
	trace.SortByTask()
	return &Logs{Trace: trace}
}

// Each calls visit for every log, and shows a progress meter meanwhile.
func (l *Logs) Each(visit func(i int, log *analysis.Log) error) error {
	p := progress.Start(l.Progress, "exporting logs", len(l.Headers()))
	defer p.Done()
	return l.Trace.Each(func(i int, log *analysis.Log) error {
		defer p.Add(1)
		return visit(i, log)
	})
}

// HasFlag reports whether a log was captured with a flag that starts with prefix. Unlike parsing, it also works on the
// flags of a later release.
func HasFlag(h *tracelog.Header, prefix string) bool {
	return strings.Contains(","+h.Flags, ","+prefix)
}

// TotalsOnly is for formats that hold events and no totals. It returns a note if some logs kept no events, so that
// an empty export does not pass for an idle job.
func (l *Logs) TotalsOnly() (notes []string) {
	terse, headers := 0, l.Headers()
	for _, h := range headers {
		if HasFlag(h, "level=terse") {
			terse++
		}
	}
	if terse == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%d of %d logs are terse: they hold totals, and this format only events", terse, len(headers))}
}
