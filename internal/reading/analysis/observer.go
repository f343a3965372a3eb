package analysis

import "github.com/hpc-iotrace/iotrace/tracelog"

// Observer sees the events and totals of the logs, and can add to the summary. One observer's methods are called one at
// a time, though not all from the same goroutine. Different observers run concurrently.
type Observer interface {
	// Begin gives the chosen logs in order of job, step and task, which is the order in which they will come, and the
	// span that holds their chosen events, in nanoseconds since the Unix epoch.
	Begin(headers []*tracelog.Header, first, last int64)
	// Events gives the next events of the log with that index, in start order, after the filter. The events are valid
	// only during the call and must not be changed; their Files and Stacks may be kept. Within a log, equal Files have
	// the same address. No event or total has an unknown operation.
	Events(log int, events []tracelog.Event)
	// EndLog follows a log's last event, before the next log's first. The totals are after the filter, and also count
	// operations that have no event. task is nil if the log proved unreadable.
	EndLog(log int, task *Task, totals []tracelog.Total)
	// Finish is called when the summary's sums and lists are filled, before the lists are cut to Query.Top rows.
	Finish(*Summary)
}
