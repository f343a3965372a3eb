// Package logfile turns one task's events, totals and footer into the bytes of its log, and enforces max= on those
// bytes. It does no I/O.
package logfile

import (
	"slices"
	"sort"
	"strings"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// tracerAllowance is how far marks, notices and lost events may take a log past its cap.
const tracerAllowance = 1 << 20

var cappedSpot = tracelog.BlindSpot{ID: "capped", Count: 1, Message: "the log reached its cap (max=), so later operations are only in the totals"}

// Format appends one frame in some log format.
type Format func(dst []byte, f *tracelog.Frame) []byte

// Binary returns the binary format. Logs that are written one after another can share it.
func Binary() Format {
	var chunk tracelog.Chunk
	return func(dst []byte, f *tracelog.Frame) []byte {
		switch {
		case f.Footer != nil:
			return tracelog.AppendFooter(dst, f.Seq, f.Header, f.Footer)
		case f.Header != nil:
			return tracelog.AppendHeader(dst, f.Header)
		case len(f.Events) == 0:
			return tracelog.AppendTotals(dst, f.Seq, f.Totals)
		}
		for i := range f.Events {
			chunk.Add(&f.Events[i])
		}
		return chunk.AppendFrame(dst, f.Seq)
	}
}

// Position is what an Encoder needs to continue a log. It is saved state: see package state.
type Position struct {
	Seq    uint32 // of the next frame
	Events int64
	Used   int64 // the bytes that count against the cap: those of the header and the events
	Capped bool  // an event was left out
}

// Encoder encodes the frames of one log, in order.
type Encoder struct {
	Position
	Header      *tracelog.Header
	Format      Format
	Cap         int64
	NoticeOfCap bool // a notice takes the place of the first event that is left out
	// Measure gives the size of an event in the file, if the caller converts the frames before it writes them.
	Measure func(*tracelog.Event) int
}

// Begin returns the header's bytes, or nothing if the log already has them.
func (e *Encoder) Begin() []byte {
	data := e.Format(nil, &tracelog.Frame{Header: e.Header}) // the line formats need it in either case
	if e.Seq > 0 {
		return nil
	}
	e.Seq, e.Used = 1, int64(len(data))
	return data
}

// Encode returns the bytes of a frame of events, totals or a footer, reusing buffer. It leaves in f.Events only the
// events that fit under the cap, and returns no bytes if none does.
func (e *Encoder) Encode(buffer []byte, f *tracelog.Frame) []byte {
	f.Seq = e.Seq
	if f.Footer != nil {
		f.Header, f.Footer = e.Header, e.complete(*f.Footer)
	}
	if len(f.Events) == 0 {
		e.Seq++
		return e.Format(buffer[:0], f)
	}
	var size int64
	if !e.Capped {
		buffer, size = e.encodeEvents(buffer, f.Events)
	}
	if e.Capped || e.Used+size > e.Cap {
		if f.Events = e.trim(buffer, f.Events); len(f.Events) == 0 {
			return buffer[:0]
		}
		buffer, size = e.encodeEvents(buffer, f.Events)
	}
	e.Seq, e.Events, e.Used = e.Seq+1, e.Events+int64(len(f.Events)), e.Used+size
	return buffer
}

// complete adds to a footer what only the encoder knows.
func (e *Encoder) complete(footer tracelog.Footer) *tracelog.Footer {
	if footer.Events = e.Events; e.Capped {
		footer.BlindSpots = append(slices.Clip(footer.BlindSpots), cappedSpot)
		slices.SortFunc(footer.BlindSpots, func(a, b tracelog.BlindSpot) int { return strings.Compare(a.ID, b.ID) })
	}
	return &footer
}

func (e *Encoder) encodeEvents(buffer []byte, events []tracelog.Event) (data []byte, size int64) {
	data = e.Format(buffer[:0], &tracelog.Frame{Seq: e.Seq, Events: events})
	if e.Measure == nil {
		return data, int64(len(data))
	}
	for i := range events {
		size += int64(e.Measure(&events[i]))
	}
	return data, size
}

// trim keeps the first events that fit under the cap, and of the rest only the tracer's own.
func (e *Encoder) trim(buffer []byte, events []tracelog.Event) []tracelog.Event {
	fitting := func(events []tracelog.Event, limit int64) int {
		return sort.Search(len(events), func(last int) bool {
			_, size := e.encodeEvents(buffer, events[:last+1])
			return e.Used+size > limit
		})
	}
	kept := events[:0]
	if !e.Capped {
		kept = events[:fitting(events, e.Cap)]
	}
	for _, event := range events[len(kept):] {
		if event.Op.Class() == tracelog.ClassTracer {
			kept = append(kept, event)
		} else if !e.Capped {
			if e.Capped = true; e.NoticeOfCap {
				kept = append(kept, CapNotice(e.Header, event.Start))
			}
		}
	}
	n := fitting(kept, e.Cap+tracerAllowance)
	e.Capped = e.Capped || n < len(kept)
	return kept[:n]
}
