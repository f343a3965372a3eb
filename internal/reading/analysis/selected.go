package analysis

import (
	"slices"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// This file has what a reader of a selection, such as an export, can ask without a Summary. Call Select first.

// String returns the command-line options that would set the filter.
func (f *Filter) String() string { return JoinFilters(f.describe()) }

// Window returns the first and last nanosecond that the filter picks. An open end is the least or greatest int64.
func (t *Trace) Window() (first, last int64) {
	return t.selection.window.first, t.selection.window.last
}

// MissingLogs counts the tasks that were to be traced and are asked for, but have no log.
func (t *Trace) MissingLogs() (count int) {
	for _, missing := range missingLogs(t.Headers(), t.selection.Filter) {
		count += missing
	}
	return count
}

// GapsSoFar returns the problems and warnings that are known without reading the logs.
func (t *Trace) GapsSoFar() Gaps { return Gaps{Problems: t.problems, Warnings: t.allWarnings()} }

// Drop leaves logs to another reader. What Select learned from them, such as renames, still applies to the rest.
func (t *Trace) Drop(unwanted func(path string) bool) {
	t.logs = slices.DeleteFunc(t.logs, func(l *Log) bool { return unwanted(l.path) })
	t.problems = slices.DeleteFunc(t.problems, func(p Problem) bool { return unwanted(string(p.Log)) })
}

// PickedFiles reports whether a filter by path picks each of the two files of an event, in the view AsFiles.
func PickedFiles(e *tracelog.Event) (first, second bool) {
	return e.Flags&firstNotPicked == 0, e.Flags&secondNotPicked == 0
}

// FormerName returns the name that the log has for a file that the view AsFiles renamed, or else "".
func (l *Log) FormerName(f *tracelog.File) string { return string(l.selector.namer.origins[f].path) }

// Undercounts reports whether Totals had to count events, in a time for which the log lacks some. Call Totals first.
func (l *Log) Undercounts() bool {
	s := l.selector
	return s.needsEvents() && s.dark.hides(l.span.within(s.window))
}
