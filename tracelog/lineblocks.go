package tracelog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/hpc-iotrace/iotrace/internal/textlog/syntax"
)

// A text or jsonl log has no frames, so a Reader divides it into blocks of consecutive events or totals, and indexes
// each block as a frame. Merging, summing and counting damage then work as for a binary log.
const (
	blockSize = 1 << 20
	// Reading stops at a longer line. No line or binary frame that iotrace writes is nearly as long.
	maxLineSize = 64 << 20

	linesPerGoroutine = 256
)

// indexLines divides a text or jsonl log into blocks, and decodes its header and footer. A line that it finds damaged
// counts as a missing frame. Most lines it only peeks at, so readBlock may find more.
func (r *Reader) indexLines(size int64) error {
	lines := bufio.NewScanner(io.NewSectionReader(r.source, 0, size))
	lines.Buffer(make([]byte, min(size, searchWindow)), maxLineSize)
	lines.Split(completeLine)
	var at, end, bad int64 // the offset of the line; the end of the last good one; the damaged lines in between
	for ; lines.Scan(); at += int64(len(lines.Bytes())) {
		l, err := peekLine(lines.Bytes(), at == 0)
		switch {
		case errors.Is(err, ErrNewerFormat):
			return err
		case err != nil:
			bad++
			continue
		case r.footer != nil:
			r.damage.TrailingBytes = size - end
			return nil
		case l.kind == kindHeader:
			r.header = l.header
		case l.kind == kindFooter:
			r.footer = l.footer
		}
		r.addToBlock(&l, at, len(lines.Bytes()), bad > 0)
		r.damage.MissingFrames += bad
		end, bad = at+int64(len(lines.Bytes())), 0
	}
	if err := lines.Err(); err != nil && !errors.Is(err, bufio.ErrTooLong) {
		return err
	} else if len(r.frames) == 0 {
		return ErrNotLog
	}
	if r.footer == nil {
		r.damage.TrailingBytes = size - end
	}
	return nil
}

// completeLine is a bufio.SplitFunc. A last line without its newline may still be being written, and is left out.
func completeLine(data []byte, _ bool) (int, []byte, error) {
	if size := bytes.IndexByte(data, '\n') + 1; size > 0 {
		return size, data[:size], nil
	}
	return 0, nil, nil
}

// peekLine finds a line's kind, and an event's start. It parses the whole line only if its first bytes do not tell.
func peekLine(text []byte, first bool) (line, error) {
	if syntax.IsTotal(text) {
		return line{kind: kindTotals}, nil
	} else if start, ok := syntax.PeekTime(text); ok {
		return line{kind: kindChunk, event: Event{Start: start.UnixNano()}}, nil
	}
	return newLineDecoder(new(fileSet)).decode(text, first)
}

// addToBlock adds a line to the last block, or starts a new block with it.
func (r *Reader) addToBlock(l *line, at int64, size int, afterGap bool) {
	start := l.event.Start / tick * tick
	if n := len(r.frames) - 1; n < 0 || afterGap || r.frames[n].kind != l.kind || r.frames[n].bodySize >= blockSize {
		f := frame{lead: lead{kind: l.kind, first: start, last: start}, bodyAt: at, afterGap: afterGap}
		f.parsed = l.kind != kindChunk && l.kind != kindTotals // peekLine has parsed any other kind
		r.frames = append(r.frames, f)
	}
	f := &r.frames[len(r.frames)-1]
	f.first, f.last = min(f.first, start), max(f.last, start)
	f.count, f.bodySize = f.count+1, f.bodySize+uint32(size)
}

// readBlock returns the events or the totals of a block, and notes how many of its lines do not parse.
func (r *Reader) readBlock(f *frame) (events *Chunk, totals []Total, err error) {
	events = new(Chunk)
	body, err := r.readBody(f)
	if err != nil {
		return events, nil, err
	}
	var bad uint32
	lines := r.parseLines(slices.Collect(bytes.Lines(body)))
	for i := range lines {
		switch l := &lines[i]; {
		case l.kind != f.kind:
			bad++
		case l.kind == kindTotals:
			totals = append(totals, *l.total)
		default:
			events.Add(&l.event)
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	f.parsed, f.badLines = true, bad
	return events, totals, nil
}

// parseLines leaves the result of a damaged line zero. It works in parallel, since parsing takes most of the time of
// reading these logs, and a Merge reads one block at a time.
func (r *Reader) parseLines(texts [][]byte) []line {
	lines := make([]line, len(texts))
	var group sync.WaitGroup
	for from := 0; from < len(texts); from += linesPerGoroutine {
		group.Go(func() {
			d := newLineDecoder(&r.files)
			for i := from; i < min(from+linesPerGoroutine, len(texts)); i++ {
				if l, err := d.decode(texts[i], false); err == nil {
					lines[i] = l
				}
			}
		})
	}
	group.Wait()
	return lines
}

// hasBadLines reports whether any line of these blocks does not parse. It parses only blocks that were never read.
func (r *Reader) hasBadLines(blocks ...*frame) (bool, error) {
	for _, f := range blocks {
		r.mutex.Lock()
		parsed, bad := f.parsed, f.badLines > 0
		r.mutex.Unlock()
		if !parsed {
			events, totals, err := r.readBlock(f)
			if err != nil {
				return false, err
			}
			bad = events.Len()+len(totals) < int(f.count)
		}
		if bad {
			return true, nil
		}
	}
	return false, nil
}
