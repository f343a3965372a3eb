package collector

import (
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// taskLog passes a task's events and totals to its Log, and accounts for what the Log has taken and dropped.
type taskLog struct {
	Checkpoint  // its Lost and Accounted already include the buffered events
	out         Log
	resumed     bool
	beforeFlush func()
	buffered    bufferedEvents
}

// bufferedEvents sums up what the Log holds in its buffer.
type bufferedEvents struct {
	count       int64
	lostEvents  int64 // how many of them are lost events
	lost        int64 // the events that those stand for
	first, last int64 // start times, including those of the lost events
}

// start continues from a checkpoint, which is zero for a new log.
func (l *taskLog) start(out Log, from Checkpoint) {
	l.out, l.Checkpoint, l.resumed = out, from, from.Started
	l.Started = true
	out.Checkpoint(l.Checkpoint)
}

// add buffers an event. kept is the number of events that it stands for in the kernel's count of kept events.
func (l *taskLog) add(e *tracelog.Event, stack *Stack, kept int64) {
	b := &l.buffered
	if b.count++; b.count == 1 {
		b.first = e.Start
	}
	b.first, b.last = min(b.first, e.Start), max(b.last, e.Start)
	l.Accounted += kept
	if e.Op == tracelog.OpLost {
		l.Lost, b.lost, b.lostEvents = l.Lost+e.Arg, b.lost+e.Arg, b.lostEvents+1
		b.last = max(b.last, e.Start+int64(e.Duration))
	}
	if l.out.Add(e, stack) {
		l.flush(false)
	}
}

// flush sends the buffered events on. If the Log drops them, one lost event is buffered in their place.
func (l *taskLog) flush(force bool) {
	b := l.buffered
	if b.count == 0 {
		return
	}
	l.beforeFlush()
	l.buffered = bufferedEvents{}
	if l.out.Flush(force) {
		l.out.Checkpoint(l.Checkpoint)
		return
	}
	// Marks and notices are counted too, or their loss would be silent.
	gap := tracelog.NewEvent(tracelog.OpLost, b.first)
	gap.Duration, gap.Arg = time.Duration(b.last-b.first), b.count-b.lostEvents+b.lost
	l.Lost -= b.lost
	l.add(&gap, nil, 0)
}

// putTotals moves the totals into the log. The format requires them to follow every event that they count.
func (l *taskLog) putTotals(t *totals) {
	l.flush(true)
	var rows []tracelog.Total
	for total := range t.take() {
		if l.Calls += total.Calls; total.File != nil && total.File.Flags&tracelog.PathLost != 0 {
			l.Nameless += total.Calls
		}
		if rows = append(rows, total); len(rows) == tracelog.MaxTotals {
			l.out.Put(&tracelog.Frame{Totals: rows})
			rows = rows[:0]
		}
	}
	l.out.Put(&tracelog.Frame{Totals: rows})
	l.Generation++
	l.out.Checkpoint(l.Checkpoint)
}

func (l *taskLog) putFooter(footer *tracelog.Footer) {
	l.out.Put(&tracelog.Frame{Footer: footer})
	l.Ended = true
	l.out.Checkpoint(l.Checkpoint)
}

// totalsAreStored reports whether the log has confirmed all the totals that it was given.
func (l *taskLog) totalsAreStored() bool {
	return l.Generation == 0 || l.out.Stored().Generation >= l.Generation
}
