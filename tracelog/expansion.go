package tracelog

import "unsafe"

// This file guards against decompression bombs. A frame's weight is roughly the memory needed to read it: its content,
// and the files and stacks decoded from that. The limits on one frame do not stop a log of many tiny frames that each
// reach them, so a frame's weight may be at most maxExpansion times its compressed size.
const (
	maxExpansion = 1024
	// spareWeight is what all frames of a log together may weigh beyond that.
	spareWeight = 2 * maxRawSize

	fileWeight = 128 // besides its names

	// emptyZstdFrame is one segment of no bytes, in one raw block.
	emptyZstdFrame = "\x28\xb5\x2f\xfd\x20\x00\x01\x00\x00"
)

// admission reports whether the frame being decoded may reach this weight.
type admission func(weight int) bool

// admitAlone is for a frame that is read without its log.
func admitAlone(weight int) bool { return weight <= 2*spareWeight }

// admit charges any excess weight of f to the log's spareWeight. A frame that is read again is not charged twice.
func (r *Reader) admit(f *frame) admission {
	return func(weight int) bool {
		excess := int64(weight) - maxExpansion*(leadSize+int64(f.bodySize))
		if excess <= 0 {
			return true
		}
		r.mutex.Lock()
		defer r.mutex.Unlock()
		more := max(excess-f.excess, 0)
		if r.excess+more > spareWeight {
			return false
		}
		r.excess, f.excess = r.excess+more, f.excess+more
		return true
	}
}

// padToWeight lengthens the frame at dst[start:] until it needs no spare weight.
func padToWeight(dst []byte, start, weight int) []byte {
	for len(dst)-start <= weight/maxExpansion {
		dst = append(dst, emptyZstdFrame...)
	}
	return dst
}

func (f *File) namesSize() int { return len(f.Path) + len(f.HostPath) + len(f.Mount) + len(f.FSType) }

func (t *fileTable) weight() (weight int) {
	for _, f := range t.files {
		weight += fileWeight + f.namesSize()
	}
	return weight
}

func (c *Chunk) tablesWeight() int { return c.table.weight() + stacksWeight(c.columns[columnFrames]) }

// stacksWeight returns the memory that the stacks in a column take once decoded, not counting their strings.
func stacksWeight(column []byte) (weight int) {
	for s := (scanner{data: column}); s.left() > 0 && !s.failed; {
		weight += int(unsafe.Sizeof(Stack{}))
		for count := s.uint(); count > 0 && !s.failed; count-- {
			_, _, _, _, _ = s.bytes(), s.uint(), s.bytes(), s.bytes(), s.int()
			weight += int(unsafe.Sizeof(StackFrame{}))
		}
	}
	return weight
}
