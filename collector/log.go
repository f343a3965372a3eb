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

	chunkOps  int64 // the chunk's events that are operations
	chunkLost int64 // what its lost events stand for
	events    int64 // in the chunks that out took
	lost      int64
}

func (l *log) start(out Output, header *tracelog.Header) {
	l.out = out
	l.put(tracelog.AppendHeader(nil, header))
}

func (l *log) put(frame []byte) {
	l.out.Put(frame)
	l.seq++
}

func (l *log) add(e *tracelog.Event) {
	switch {
	case e.Op == tracelog.OpLost:
		l.chunkLost += e.Arg
		l.lost += e.Arg
	case e.Op.Class() != tracelog.ClassTracer && e.Flags&tracelog.InFlight == 0:
		l.chunkOps++
	}
	if l.chunk.Add(e); l.chunk.Full() {
		l.flush()
	}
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
	if l.out.Offer(l.chunk.AppendFrame(nil, l.seq)) {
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
		l.put(l.chunk.AppendFrame(nil, l.seq))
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
