package tracelog

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
)

const (
	// maxNames limits the bytes in the strings of one File, so that the most files that a frame lists always fit in it.
	maxNames = 12 << 10
	// A Writer that holds this many rows of totals writes them out.
	maxPendingTotals = 16 * MaxTotals
)

// Writer writes one binary log, and keeps its totals. After an error of the underlying writer, every method returns it.
type Writer struct {
	out    io.Writer
	header *Header
	chunk  Chunk
	totals totalsTable
	events int64
	seq    uint32
	buffer []byte
	err    error
}

// NewWriter writes the header to w. The caller must not change h until Close.
func NewWriter(w io.Writer, h *Header) (*Writer, error) {
	if err := checkMetadata(h, &Footer{}); err != nil {
		return nil, err
	}
	writer := &Writer{out: w, header: h}
	if err := writer.emit(AppendHeader(nil, h)); err != nil {
		return nil, err
	}
	return writer, nil
}

// Write adds an event. Events may come in any order. The caller may reuse e, but must not change its Files.
func (w *Writer) Write(e *Event) error {
	if w.err != nil {
		return w.err
	}
	for _, f := range [...]*File{e.File, e.File2} {
		if f != nil && len(f.Path)+len(f.Mount)+len(f.FSType) > maxNames {
			return fmt.Errorf("the path, mount and type of %.40q... exceed %d bytes", f.Path, maxNames)
		}
	}
	w.chunk.Add(e)
	w.totals.addEvent(e)
	w.events++
	switch {
	case len(w.totals.rows) >= maxPendingTotals:
		return w.flushTotals()
	case w.chunk.Full():
		return w.Flush()
	}
	return nil
}

// Flush writes the events so far, so that a reader sees them.
func (w *Writer) Flush() error {
	if w.err != nil || w.chunk.Len() == 0 {
		return w.err
	}
	return w.emit(w.chunk.AppendFrame(w.buffer[:0], w.seq))
}

// Close writes the remaining events, the totals and the footer, whose Events it counts itself. A nil footer stands for
// an empty one. Close does not close the underlying writer.
func (w *Writer) Close(footer *Footer) error {
	var f Footer
	if footer != nil {
		f = *footer
	}
	f.Events = w.events
	if err := checkMetadata(w.header, &f); err != nil {
		return err
	}
	if err := w.flushTotals(); err != nil {
		return err
	}
	if err := w.emit(AppendFooter(w.buffer[:0], w.seq, w.header, &f)); err != nil {
		return err
	}
	w.err = fmt.Errorf("writing log: %w", fs.ErrClosed)
	return nil
}

func (w *Writer) flushTotals() error {
	if err := w.Flush(); err != nil {
		return err
	}
	for rows := range slices.Chunk(w.totals.rows, MaxTotals) {
		if err := w.emit(AppendTotals(w.buffer[:0], w.seq, rows)); err != nil {
			return err
		}
	}
	w.totals = totalsTable{}
	return nil
}

func (w *Writer) emit(frame []byte) error {
	w.buffer = frame
	w.seq++
	if _, err := w.out.Write(frame); err != nil {
		w.err = fmt.Errorf("writing log: %w", err)
	}
	return w.err
}

func checkMetadata(h *Header, f *Footer) error {
	if !h.withinLimits() || !f.withinLimits() || len(encodeFooter(h, f)) > maxRawSize {
		return errors.New("the header or footer is too large for a log")
	}
	return nil
}
