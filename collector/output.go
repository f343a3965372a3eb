package collector

import (
	"encoding/binary"

	"github.com/hpc-iotrace/iotrace/internal/node/logfile"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Output takes the frames of one log in the binary format, in order. It may keep them, and must not block. It is the
// short way to get a log file. Its events have no call sites: those need a [Log].
type Output interface {
	// Offer takes a frame of events, or reports that there is no room. They are then counted as lost.
	Offer(frame []byte) bool
	// Put takes a frame without which the log would not be exact.
	Put(frame []byte)
}

// TextOutput is an Output that converts its frames to text, so that the cap applies to the size of that text.
type TextOutput interface {
	Output
	// Measurer returns a function that gives the size of an event's line, or nil to use the size of the frames.
	Measurer(*tracelog.Header) func(*tracelog.Event) int
}

// ResumableOutput is an Output that can tell a later process how far it got.
type ResumableOutput interface {
	Output
	// Reached takes a bookmark of at most [MaxBookmark] bytes, to store once the frames so far are written.
	Reached(bookmark []byte)
}

// LayoutOutput is an Output that can look up how a file is striped, with the rights of the file's user.
type LayoutOutput interface {
	Output
	// FindLayout has the file's layout added to the footer, if it can be read by then.
	FindLayout(tracelog.File)
}

// MaxBookmark is the most bytes that a bookmark takes.
const MaxBookmark = 128

type bookmark struct {
	Position   logfile.Position
	Checkpoint Checkpoint
}

func parseBookmark(data []byte) (b bookmark) {
	padded := append(make([]byte, 0, MaxBookmark), data...)[:MaxBookmark]
	_, _ = binary.Decode(padded, binary.LittleEndian, &b) // it is long enough
	return b
}

// outputLog is the Log that encodes frames for an Output.
type outputLog struct {
	out     Output
	encoder logfile.Encoder
	events  []tracelog.Event
	onCap   func()
}

func newOutputLog(out Output, s LogSettings, from logfile.Position) Log {
	l := &outputLog{out: out, onCap: s.OnCap, encoder: logfile.Encoder{
		Position: from, Header: s.Header, Format: logfile.Binary(), Cap: s.Cap, NoticeOfCap: s.NoticeOfCap,
	}}
	if text, ok := out.(TextOutput); ok {
		l.encoder.Measure = text.Measurer(s.Header)
	}
	if header := l.encoder.Begin(); header != nil {
		out.Put(header)
	}
	return l
}

func (l *outputLog) Add(e *tracelog.Event, _ *Stack) bool {
	const fullAt = 1024 // a frame has room for this many events, however long their paths
	l.events = append(l.events, *e)
	return len(l.events) == fullAt
}

func (l *outputLog) Flush(force bool) bool {
	before := l.encoder.Position
	frame := l.encoder.Encode(nil, &tracelog.Frame{Events: l.events})
	l.events = l.events[:0]
	switch {
	case len(frame) == 0:
	case force:
		l.out.Put(frame)
	case !l.out.Offer(frame):
		l.encoder.Position = before
		return false
	}
	if l.encoder.Capped && !before.Capped {
		go l.onCap()
	}
	return true
}

func (l *outputLog) Put(frame *tracelog.Frame) { l.out.Put(l.encoder.Encode(nil, frame)) }

func (l *outputLog) Checkpoint(c Checkpoint) {
	if out, ok := l.out.(ResumableOutput); ok {
		data, _ := binary.Append(nil, binary.LittleEndian, bookmark{l.encoder.Position, c}) // its size is fixed
		out.Reached(data)
	}
}

// Stored confirms nothing, because an Output does not say when it has stored a bookmark.
func (l *outputLog) Stored() Checkpoint { return Checkpoint{} }

func (l *outputLog) FindLayout(f tracelog.File) {
	if out, ok := l.out.(LayoutOutput); ok {
		out.FindLayout(f)
	}
}
