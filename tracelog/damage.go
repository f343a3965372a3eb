package tracelog

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// Damage says how a log differs from a whole, finished one. What the tracer itself could not record is in Losses.
type Damage struct {
	Unfinished    bool  // there is no footer: the task still runs, or the log was cut
	HeaderLost    bool  // neither copy of the header can be read
	MissingFrames int64 // gaps in the sequence of frames
	CorruptFrames int64 // frames that are in place but cannot be read
	MissingEvents int64 // events in missing or corrupt frames; without a footer, a lower bound
	SkippedBytes  int64 // bytes between frames
	TrailingBytes int64 // bytes after the last whole frame
}

// Any reports whether anything is amiss.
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
	count(d.TrailingBytes, "byte", "after the last whole frame")
	return strings.Join(parts, ", ")
}

// Damage returns the damage found so far. Opening a log finds cuts and gaps, but a corrupt frame shows only when it is
// read: ask after Events or Verify.
func (r *Reader) Damage() Damage {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	d := r.damage
	d.CorruptFrames = int64(len(r.corrupt))
	var indexed int64
	for i := range r.frames {
		if f := &r.frames[i]; f.kind == kindChunk {
			indexed += int64(f.count)
			if r.corrupt[f] {
				d.MissingEvents += int64(f.count)
			}
		}
	}
	if r.footer != nil && r.footer.Events > indexed {
		d.MissingEvents += r.footer.Events - indexed
	}
	return d
}

// Verify checks the checksum of every frame, so that Damage covers the whole log. It decompresses nothing. An error is
// one of input.
func (r *Reader) Verify() error {
	var body []byte
	for i := range r.frames {
		f := &r.frames[i]
		body = slices.Grow(body[:0], int(f.bodySize))[:f.bodySize]
		if err := r.readAt(body, f.bodyAt); err != nil {
			return r.named(err)
		}
		if checksum(body) != f.bodySum {
			r.noteCorrupt(f)
		}
	}
	return nil
}

// noteDamage records err if it is a fault in f's bytes, and returns any other error.
func (r *Reader) noteDamage(f *frame, err error) error {
	if !errors.Is(err, errMalformed) {
		return err
	}
	r.noteCorrupt(f)
	return nil
}

func (r *Reader) noteCorrupt(f *frame) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.corrupt == nil {
		r.corrupt = make(map[*frame]bool)
	}
	r.corrupt[f] = true
}
