package collector

import (
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// log encodes one task's log, and knows what is in it and what is not.
type log struct {
	out   Output
	seq   uint32 // of the next frame
	chunk tracelog.Chunk

	chunkOps  int64 // the chunk's events but for the lost ones
	chunkLost int64 // what its lost events stand for
	events    int64 // in the chunks that out took
	lost      int64

	reserved int64                     // for the events in chunk
	room     int64                     // bytes left under the cap
	measure  func(*tracelog.Event) int // an event's size in a log of text, or nil
	capped   bool
}

func (l *log) start(out Output, header *tracelog.Header, limit int64) {
	frame := tracelog.AppendHeader(nil, header)
	l.out, l.room = out, limit-int64(len(frame))
	if text, ok := out.(TextOutput); ok {
		l.measure = text.Measurer(header)
	}
	l.put(frame)
}

func (l *log) put(frame []byte) {
	l.out.Put(frame)
	l.seq++
}

// add reports whether the event fitted under the cap.
func (l *log) add(e *tracelog.Event) bool {
	if e.Op == tracelog.OpLost {
		l.lost += e.Arg
	}
	if !l.admitPlain(e) && !l.admit(e) {
		return false
	}
	if e.Op == tracelog.OpLost {
		l.chunkLost += e.Arg
	} else {
		l.chunkOps++ // also for a notice or mark, whose loss would otherwise be silent
	}
	if l.chunk.Add(e); l.chunk.Full() {
		l.flush()
	}
	return true
}

// flush offers the chunk. If the output has no room, one lost event takes the chunk's place.
func (l *log) flush() {
	count := int64(l.chunk.Len())
	if count == 0 {
		return
	}
	first, last := l.chunk.Span()
	ops, lost := l.chunkOps, l.chunkLost
	l.chunkOps, l.chunkLost = 0, 0
	if l.out.Offer(l.encode()) {
		l.seq++
		l.events += count
		return
	}
	if ops+lost > 0 {
		gap := tracelog.NewEvent(tracelog.OpLost, first)
		gap.Duration, gap.Arg = time.Duration(last-first), ops+lost
		l.lost -= lost
		l.add(&gap)
	}
}

// putTotals writes the totals, which must follow every event that they count.
func (l *log) putTotals(t *totals) {
	if count := int64(l.chunk.Len()); count > 0 {
		l.put(l.encode())
		l.events += count
		l.chunkOps, l.chunkLost = 0, 0
	}
	var batch []tracelog.Total
	for total := range t.take() {
		if batch = append(batch, total); len(batch) == tracelog.MaxTotals {
			l.put(tracelog.AppendTotals(nil, l.seq, batch))
			batch = batch[:0]
		}
	}
	l.put(tracelog.AppendTotals(nil, l.seq, batch))
}

func (l *log) putFooter(header *tracelog.Header, footer *tracelog.Footer) {
	l.put(tracelog.AppendFooter(nil, l.seq, header, footer))
}
