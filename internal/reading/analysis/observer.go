package analysis

import "github.com/hpc-iotrace/iotrace/tracelog"

// Observer adds to a summary what only a pass over the events can tell. Its methods are called one at a time, but not
// from one goroutine, and different observers run at once.
type Observer interface {
	// Begin gives the chosen logs, in the order in which they will come, and the span that holds their chosen events,
	// in nanoseconds since the Unix epoch.
	Begin(headers []*tracelog.Header, first, last int64)
	// Events gives the next events of the log with that index, in start order, after the filter. They are valid, and
	// must not be changed, during the call; their Files and Stacks may be kept. Within a log, equal Files are one.
	Events(log int, events []tracelog.Event)
	// EndLog follows a log's last event, before the next log's first. The totals are after the filter, and also count
	// operations that have no event. task is nil if the log proved unreadable.
	EndLog(log int, task *Task, totals []tracelog.Total)
	// Finish comes once the summary's own parts are filled, and before its lists are cut to the top.
	Finish(*Summary)
}
