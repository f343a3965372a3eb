package tracelog

import (
	"errors"
	"fmt"
	"io"
	"os"
	"unsafe"

	"github.com/hpc-iotrace/iotrace/internal/textlog/syntax"
)

// maxTailWeight is about how much memory the events of one Tail.Read take. There is a limit because the caller may keep
// them, and a few compressed bytes can hold very many.
const maxTailWeight = 128 << 20

// Tail reads a log of any format while it is written, frame by frame in the order written. In a text or jsonl log each
// line is a frame. A Tail holds no descriptor between reads, and is not safe for concurrent use.
type Tail struct {
	path   string
	offset int64
	lines  bool
}

// NewTail returns a Tail at the start of the log at path.
func NewTail(path string) *Tail { return &Tail{path: path} }

// Read passes complete frames that it has not passed before to visit, and reports whether there were any. It reads a
// limited amount and does not wait, so call it again: at once after progress, and otherwise after a pause. The log has
// ended when a frame has a Footer.
//
// A damaged frame comes with an error, and the next frame follows. Read itself fails if the file cannot be read, or if
// damage hides where the next frame starts; a [Reader] can search past that.
func (t *Tail) Read(visit func(*Frame, error)) (progress bool, err error) {
	file, err := os.Open(t.path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	for size := int64(blockSize); !progress && size <= maxLineSize; size *= 2 {
		data, err := io.ReadAll(io.NewSectionReader(file, t.offset, size))
		if err != nil {
			return false, err
		}
		if progress, err = t.decode(data, visit); err != nil || int64(len(data)) < size {
			return progress, err
		}
	}
	return progress, nil
}

func (t *Tail) decode(data []byte, visit func(*Frame, error)) (progress bool, err error) {
	decode := DecodeFrame
	if t.lines = t.lines || t.offset == 0 && syntax.StartsLog(data); t.lines {
		d := newLineDecoder(new(fileSet))
		decode = func(data []byte) (Frame, error) { return d.frame(data, t.offset == 0) }
	}
	for weight := 0; weight < maxTailWeight; {
		frame, err := decode(data)
		if frame.Size == 0 && errors.Is(err, io.ErrUnexpectedEOF) {
			return progress, nil
		} else if frame.Size == 0 || errors.Is(err, ErrNewerFormat) {
			return progress, fmt.Errorf("%s: at byte %d: %w", t.path, t.offset, err)
		}
		visit(&frame, err)
		data, t.offset, progress = data[frame.Size:], t.offset+int64(frame.Size), true
		weight += eventsWeight(frame.Events)
	}
	return true, nil
}

// frame is DecodeFrame for the line that data starts with.
func (d *lineDecoder) frame(data []byte, first bool) (Frame, error) {
	size, text, _ := completeLine(data, false)
	if size == 0 {
		return Frame{}, io.ErrUnexpectedEOF
	}
	f := Frame{Size: size}
	switch l, err := d.decode(text, first); {
	case err != nil:
		return f, err
	case l.kind == kindChunk:
		f.Events = []Event{l.event}
	case l.kind == kindTotals:
		f.Totals = []Total{*l.total}
	default:
		f.Header, f.Footer = l.header, l.footer
	}
	return f, nil
}

// eventsWeight estimates the memory that a frame's events take. It errs on the high side, since a stack counts for each
// event that shares it.
func eventsWeight(events []Event) (weight int) {
	var files fileTable
	for _, e := range events {
		weight += int(unsafe.Sizeof(e)) + len(e.Text)
		files.number(e.File)
		files.number(e.File2)
		if e.Stack != nil {
			weight += len(e.Stack.Frames) * int(unsafe.Sizeof(StackFrame{}))
		}
	}
	return weight + files.weight()
}
