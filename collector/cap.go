package collector

import "github.com/hpc-iotrace/iotrace/tracelog"

// Sizes for which room is kept under the cap, so that a chunk of the binary format is sure to fit.
const (
	eventRoom = 128
	chunkRoom = 512
	nearCap   = 32 << 20 // more than the names of a full chunk
	// The tracer's own events may go this far past the cap.
	tracerGrace = 1 << 20
)

// admitPlain is admit for a binary log that is far from its cap, and small enough to be inlined.
func (l *log) admitPlain(e *tracelog.Event) bool {
	if l.Room < nearCap || l.capped || l.measure != nil || e.Text != "" {
		return false
	}
	l.Room -= eventRoom
	l.reserved += eventRoom
	return true
}

// admit reports whether an event fits under the cap, and takes its room.
func (l *log) admit(e *tracelog.Event) bool {
	need := int64(eventRoom + len(e.Text))
	if l.measure != nil {
		need = int64(l.measure(e))
	} else if l.Room < nearCap {
		need += int64(nameRoom(e.File) + nameRoom(e.File2))
		// Compression gives most of the room back.
		if l.Room-need < chunkRoom {
			l.flush()
		}
	}
	if e.Op.Class() == tracelog.ClassTracer {
		if l.Room < -tracerGrace {
			return false
		}
	} else if l.capped = l.capped || l.Room-need < chunkRoom; l.capped {
		return false
	}
	l.Room -= need
	l.reserved += need
	return true
}

func nameRoom(f *tracelog.File) int {
	if f == nil {
		return 0
	}
	return len(f.Path) + len(f.HostPath)
}

// encode empties the chunk, and charges the cap with what it came to.
func (l *log) encode() []byte {
	frame := l.chunk.AppendFrame(nil, uint32(l.Seq))
	if l.measure == nil {
		l.Room += l.reserved - int64(len(frame))
	}
	l.reserved, l.chunkOps, l.chunkLost = 0, 0, 0
	return frame
}
