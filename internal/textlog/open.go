package textlog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// window is how much of a log is read at a time. No line or binary frame that iotrace writes is nearly as long.
const window = 40 << 20

// maxLot ends a Read whose events weigh this much, since the caller may keep them and a few bytes can hold very many.
const maxLot = 128 << 20

// Tail reads the frames of a log of any format as they are written.
type Tail struct {
	Path    string
	offset  int64
	decoder *Decoder // nil for the binary format
}

// Read visits the whole frames that are new, with the error of any that is damaged, and reports whether there were any.
// It holds no descriptor between calls.
func (t *Tail) Read(visit func(*tracelog.Frame, error)) (progress bool, err error) {
	file, err := os.Open(t.Path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	for size := int64(1 << 20); !progress && size < 2*window; size *= 2 {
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

func (t *Tail) decode(data []byte, visit func(*tracelog.Frame, error)) (progress bool, err error) {
	if t.offset == 0 && startsLog(data) {
		t.decoder = new(Decoder)
	}
	decode := tracelog.DecodeFrame
	if t.decoder != nil {
		decode = t.decoder.DecodeFrame
	}
	for lot := 0; lot < maxLot; {
		frame, err := decode(data)
		if frame.Size == 0 && errors.Is(err, io.ErrUnexpectedEOF) {
			return progress, nil
		} else if frame.Size == 0 || errors.Is(err, tracelog.ErrNewerFormat) {
			return progress, fmt.Errorf("%s: at byte %d: %w", t.Path, t.offset, err)
		}
		visit(&frame, err)
		data, t.offset, progress = data[frame.Size:], t.offset+int64(frame.Size), true
		lot += weigh(&frame)
	}
	return true, nil
}

// weigh returns no less than about the memory that a frame's events take.
func weigh(f *tracelog.Frame) (weight int) {
	var last tracelog.Event
	for _, e := range f.Events {
		weight += 128 + len(e.Text)
		if e.File != nil && e.File != last.File {
			weight += len(e.File.Path) + len(e.File.HostPath)
		}
		if e.File2 != nil && e.File2 != last.File2 {
			weight += len(e.File2.Path) + len(e.File2.HostPath)
		}
		if e.Stack != nil && e.Stack != last.Stack {
			weight += 64 * len(e.Stack.Frames)
		}
		last = e
	}
	return weight
}

// Open opens a log of any format. One of lines is encoded again, in memory, at a few bytes an event.
func Open(path string) (*tracelog.Reader, error) {
	reader, err := tracelog.Open(path)
	if !errors.Is(err, tracelog.ErrNotLog) || !isText(path) {
		return reader, err
	}
	var log converter
	for tail, more := (&Tail{Path: path}), true; more; {
		if more, err = tail.Read(log.add); err != nil {
			return nil, err
		}
	}
	return tracelog.NewReader(bytes.NewReader(log.binary), int64(len(log.binary)))
}

func isText(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, len(commentMark+recordStart))
	n, _ := file.Read(head)
	return startsLog(head[:n])
}

type converter struct {
	binary []byte
	header tracelog.Header
	chunk  tracelog.Chunk
	seq    uint32
}

// add leaves a gap in the numbers for a damaged line, which the reader then reports as a missing frame.
func (c *converter) add(f *tracelog.Frame, damage error) {
	switch {
	case damage != nil:
	case f.Header != nil && c.seq == 0:
		c.header, c.binary = *f.Header, tracelog.AppendHeader(c.binary, f.Header)
	case f.Footer != nil:
		c.binary = tracelog.AppendFooter(c.binary, c.seq, &c.header, f.Footer)
	case len(f.Totals) > 0:
		c.binary = tracelog.AppendTotals(c.binary, c.seq, f.Totals)
	default:
		for i := range f.Events {
			c.chunk.Add(&f.Events[i])
		}
		c.binary = c.chunk.AppendFrame(c.binary, c.seq)
	}
	c.seq++
}
