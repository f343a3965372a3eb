package collector

import (
	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// dumpErrors make the flight recorder write what it holds.
var dumpErrors = []tracelog.Errno{
	tracelog.Errno(unix.EIO), tracelog.Errno(unix.ENOSPC), tracelog.Errno(unix.EDQUOT), tracelog.Errno(unix.ESTALE),
}

// recorder holds a task's last events. All of them come through one ring, and so in order.
type recorder struct {
	events []tracelog.Event
	oldest int
}

func (r *recorder) add(e *tracelog.Event, limit int) {
	if len(r.events) < limit {
		r.events = append(r.events, *e)
		return
	}
	r.events[r.oldest] = *e
	r.oldest = (r.oldest + 1) % limit
}

// dump writes what the flight recorder holds, and empties it.
func (t *task) dump() {
	r := &t.recorder
	for i := range r.events {
		t.write(&r.events[(r.oldest+i)%len(r.events)], 0)
	}
	clear(r.events)
	r.events, r.oldest = r.events[:0], 0
}
