package analysis

import (
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// fileTime returns the part of an event's duration that was spent on files, and not on pipes, sockets or terminals.
func fileTime(e *tracelog.Event) time.Duration {
	if e.Op.Kind() == tracelog.OpKindCopy {
		read, write := e.SplitCopy()
		return fileTime(&read) + fileTime(&write)
	}
	if e.File.IsStream() {
		return 0
	}
	return e.Duration
}

// removeWaits takes the time on streams out of totals, and returns its sum.
func removeWaits(totals []tracelog.Total) (waited time.Duration) {
	for i := range totals {
		if t := &totals[i]; t.File.IsStream() && t.Op.Kind().IsIO() {
			waited, t.Time = waited+t.Time, 0
		}
	}
	return waited
}
