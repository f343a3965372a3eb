package tracelog

import (
	"errors"
	"strconv"
	"strings"
)

// Damage says how a log differs from an intact, finished one. What the tracer itself could not record is in Losses.
type Damage struct {
	Unfinished    bool  // there is no footer: the task still runs, or the log was cut
	HeaderLost    bool  // no copy of the header can be read
	MissingFrames int64 // frames missing from the sequence; in a text or jsonl log, lines that do not parse
	CorruptFrames int64 // frames that are in place but cannot be read
	MissingEvents int64 // events in missing or corrupt frames; without a footer, a lower bound
	SkippedBytes  int64 // bytes between frames
	TrailingBytes int64 // bytes after the last complete frame
}

// Any reports whether there is any damage.
func (d Damage) Any() bool { return d != Damage{} }

// String describes the damage in one line, which is empty if there is none.
func (d Damage) String() string {
	var parts []string
	count := func(n int64, noun, rest string) {
		if n > 1 {
			noun += "s"
		}
		if n > 0 {
			parts = append(parts, strconv.FormatInt(n, 10)+" "+noun+" "+rest)
		}
	}
	if d.Unfinished {
		parts = append(parts, "unfinished (the task still runs, or the log was cut)")
	}
	if d.HeaderLost {
		parts = append(parts, "header lost")
	}
	count(d.MissingFrames, "frame", "missing")
	count(d.CorruptFrames, "frame", "corrupt")
	count(d.MissingEvents, "event", "unreadable")
	count(d.SkippedBytes, "byte", "skipped between frames")
	count(d.TrailingBytes, "byte", "after the last complete frame")
	return strings.Join(parts, ", ")
}

// Damage returns the damage found so far. Opening a log finds cuts and gaps, but a corrupt frame or line shows only when
// it is read, so call Verify first, or read both Events and Totals.
func (r *Reader) Damage() Damage {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	d := r.damage
	var indexed int64
	for i := range r.frames {
		f := &r.frames[i]
		var events int64
		if f.kind == kindChunk {
			events = int64(f.count) - int64(f.badLines)
		}
		indexed += events
		d.MissingFrames += int64(f.badLines)
		if f.corrupt {
			d.CorruptFrames++
			d.MissingEvents += events
		}
	}
	if r.footer != nil && r.footer.Events > indexed {
		d.MissingEvents += r.footer.Events - indexed
	}
	return d
}

// Verify checks every frame, so that Damage covers the whole log. In a binary log it compares checksums and decompresses
// nothing. In a text or jsonl log it parses the lines that have not been read yet. An error means that the file could
// not be read.
func (r *Reader) Verify() error {
	for i := range r.frames {
		f := &r.frames[i]
		body, err := r.readBody(f)
		if err == nil && r.lines {
			_, err = r.hasBadLines(f)
		} else if err == nil && checksum(body) != f.bodySum {
			err = errMalformed
		}
		if err := r.noteDamage(f, err); err != nil {
			return err
		}
	}
	return nil
}

// noteDamage marks f as corrupt if err is a fault in its bytes, and returns any other error.
func (r *Reader) noteDamage(f *frame, err error) error {
	if !errors.Is(err, errMalformed) {
		return err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	f.corrupt = true
	return nil
}
