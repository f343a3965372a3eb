package tracelog

import "bytes"

const (
	searchWindow = 64 << 10
	// An input with no lead in this many bytes from its start is not a log.
	maxHeadSearch = 64 << 20
)

// frame is an entry of a Reader's index: a lead and the place of its body. In a text or jsonl log the body is a block of
// lines, and the lead is made up from them.
type frame struct {
	lead
	bodyAt   int64
	afterGap bool // frames are missing just before it

	// The Reader's mutex guards these, which are set when the body is read.
	corrupt  bool
	parsed   bool   // badLines is known
	badLines uint32 // the lines of a block that do not parse
	excess   int64  // the frame's part of Reader.excess
}

func (f *frame) end() int64 { return f.bodyAt + int64(f.bodySize) }

// indexFrames finds the frames of a binary log by their leads, and notes what lies between them.
func (r *Reader) indexFrames(size int64) error {
	var at, nextSeq int64
	// Bodies that overlap are read twice. This budget keeps a crafted log of nested bodies from taking quadratic time.
	overlapLeft := size
	for at < size {
		f, found, err := r.findFrame(at, size, overlapLeft > 0)
		if err != nil {
			return err
		}
		// A second header starts another log.
		if !found || f.kind == kindHeader && len(r.frames) > 0 {
			break
		}
		r.damage.SkippedBytes += max(f.bodyAt-leadSize-at, 0)
		overlapLeft -= max(at-f.bodyAt, 0)
		at = f.end()
		if int64(f.seq) < nextSeq {
			r.damage.SkippedBytes += leadSize + int64(f.bodySize)
			continue
		}
		f.afterGap = int64(f.seq) > nextSeq
		r.damage.MissingFrames += int64(f.seq) - nextSeq
		nextSeq = int64(f.seq) + 1
		r.frames = append(r.frames, f)
		if f.kind == kindFooter {
			break
		}
	}
	r.damage.TrailingBytes = size - at
	if len(r.frames) == 0 {
		return ErrNotLog
	}
	return r.readMetadata()
}

// findFrame returns the frame at the given offset or, failing that, the next complete one.
func (r *Reader) findFrame(at, size int64, mayOverlap bool) (frame, bool, error) {
	if f, found, err := r.searchFrame(at, min(at+leadSize, size), size); found || err != nil {
		return f, found, err
	}
	if len(r.frames) == 0 {
		return r.searchFrame(at, min(at+maxHeadSearch, size), size)
	}
	// If the last body lost bytes, the next lead lies within its stated length.
	if last := &r.frames[len(r.frames)-1]; mayOverlap && last.end() == at {
		body, err := r.readBody(last)
		if err != nil {
			return frame{}, false, err
		}
		if checksum(body) != last.bodySum {
			at = last.bodyAt
		}
	}
	return r.searchFrame(at, size, size)
}

// searchFrame returns the first frame whose lead lies between from and to, and whose body ends within size.
func (r *Reader) searchFrame(from, to, size int64) (frame, bool, error) {
	buffer := make([]byte, min(to-from, searchWindow))
	for ; to-from >= leadSize; from += searchWindow - leadSize + 1 {
		window := buffer[:min(to-from, searchWindow)]
		if err := r.readAt(window, from); err != nil {
			return frame{}, false, err
		}
		for i := 0; ; i++ {
			skip := bytes.Index(window[i:], []byte(leadMagic))
			if skip < 0 {
				break
			}
			i += skip
			l, intact := parseLead(window[i:])
			if intact && l.version > FormatVersion {
				return frame{}, false, newerFormat(int(l.version))
			}
			if f := (frame{lead: l, bodyAt: from + int64(i) + leadSize}); intact && l.withinLimits() && f.end() <= size {
				return f, true, nil
			}
		}
	}
	return frame{}, false, nil
}
