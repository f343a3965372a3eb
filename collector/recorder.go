package collector

import (
	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// dumpErrors are the errors on which the flight recorder writes its events.
var dumpErrors = []tracelog.Errno{
	tracelog.Errno(unix.EIO), tracelog.Errno(unix.ENOSPC), tracelog.Errno(unix.EDQUOT), tracelog.Errno(unix.ESTALE),
}

// recorder is the flight recorder: a circular buffer of a task's last events. They arrive in order, because such a
// task uses only one ring.
type recorder struct {
	limit  int // 0 without last=
	events []recordedEvent
	oldest int
}

type recordedEvent struct {
	event tracelog.Event
	stack *Stack
}

func (r *recorder) add(e *tracelog.Event, stack *Stack) {
	if len(r.events) < r.limit {
		r.events = append(r.events, recordedEvent{*e, stack})
		return
	}
	r.events[r.oldest] = recordedEvent{*e, stack}
	r.oldest = (r.oldest + 1) % r.limit
}

// dump moves the events into the log.
func (r *recorder) dump(log *taskLog) {
	for i := range r.events {
		next := &r.events[(r.oldest+i)%len(r.events)]
		log.add(&next.event, next.stack, 0)
	}
	clear(r.events)
	r.events, r.oldest = r.events[:0], 0
}
