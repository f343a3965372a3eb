package collector

import (
	"encoding/binary"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// position sums up the frames that an output has taken. It is a bookmark's content: fields are only added, at the end.
type position struct {
	Seq        int64 // of the next frame
	Events     int64
	Lost       int64
	Accounted  int64 // how many of the kernel's kept events these stand for
	Generation int64 // of totals
	Calls      int64 // in the totals
	Nameless   int64 // those of them whose file's name was lost
	Room       int64 // bytes left under the cap
	Ended      int64 // 1 after the footer
}

func parseBookmark(bookmark []byte) (p position) {
	padded := append(make([]byte, 0, MaxBookmark), bookmark...)[:MaxBookmark]
	_, _ = binary.Decode(padded, binary.LittleEndian, &p) // it is long enough
	return p
}

// log encodes one task's log, and knows what is in it and what is not.
type log struct {
	position    // whose Lost, Accounted and Room already reckon with the chunk
	out         Output
	resumed     bool
	beforeChunk func()
	chunk       tracelog.Chunk

	chunkOps  int64 // the chunk's events but for the lost ones
	chunkLost int64 // what its lost events stand for

	reserved int64                     // for the events in chunk
	measure  func(*tracelog.Event) int // an event's size in a log of text, or nil
	capped   bool
}

// start goes on from a position, which is zero for a new log.
func (l *log) start(out Output, header *tracelog.Header, limit int64, at position) {
	l.out, l.position, l.resumed = out, at, at.Seq > 0
	if text, ok := out.(TextOutput); ok {
		l.measure = text.Measurer(header)
	}
	if !l.resumed {
		frame := tracelog.AppendHeader(nil, header)
		l.Room = limit - int64(len(frame))
		l.put(frame)
		l.bookmark()
	}
}

func (l *log) put(frame []byte) {
	l.out.Put(frame)
	l.Seq++
}

// bookmark needs the chunk empty.
func (l *log) bookmark() {
	if out, ok := l.out.(ResumableOutput); ok {
		bookmark, _ := binary.Append(nil, binary.LittleEndian, &l.position) // its size is fixed
		out.Reached(bookmark)
	}
}

// add reports whether the event, which stands for so many kept ones, fitted under the cap.
func (l *log) add(e *tracelog.Event, kept int64) bool {
	if e.Op == tracelog.OpLost {
		l.Lost += e.Arg
	}
	if !l.admitPlain(e) && !l.admit(e) {
		return false
	}
	l.Accounted += kept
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
	l.beforeChunk()
	first, last := l.chunk.Span()
	ops, lost := l.chunkOps, l.chunkLost
	if l.out.Offer(l.encode()) {
		l.Seq++
		l.Events += count
		l.bookmark()
		return
	}
	if ops+lost > 0 {
		gap := tracelog.NewEvent(tracelog.OpLost, first)
		gap.Duration, gap.Arg = time.Duration(last-first), ops+lost
		l.Lost -= lost
		l.add(&gap, 0)
	}
}

// putChunk is flush for when there is no later.
func (l *log) putChunk() {
	if count := int64(l.chunk.Len()); count > 0 {
		l.put(l.encode())
		l.Events += count
		l.bookmark()
	}
}

// putTotals writes the totals, which must follow every event that they count.
func (l *log) putTotals(t *totals) {
	l.putChunk()
	var batch []tracelog.Total
	for total := range t.take() {
		if l.Calls += total.Calls; total.File != nil && total.File.Flags&tracelog.PathLost != 0 {
			l.Nameless += total.Calls
		}
		if batch = append(batch, total); len(batch) == tracelog.MaxTotals {
			l.put(tracelog.AppendTotals(nil, uint32(l.Seq), batch))
			batch = batch[:0]
		}
	}
	l.put(tracelog.AppendTotals(nil, uint32(l.Seq), batch))
	l.Generation++
	l.bookmark()
}

func (l *log) putFooter(header *tracelog.Header, footer *tracelog.Footer) {
	l.put(tracelog.AppendFooter(nil, uint32(l.Seq), header, footer))
	l.Ended = 1
	l.bookmark()
}
