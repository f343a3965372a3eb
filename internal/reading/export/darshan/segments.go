package darshan

import (
	"cmp"
	"encoding/binary"
	"math"
)

const (
	hostSize      = 64
	dxtHeaderSize = 3*8 + hostSize + 2*8
	segmentSize   = 4 * 8
	// Darshan reads a record's segments in one piece, whose size is a C int. More go into a further record.
	maxSegments = math.MaxInt32 / segmentSize
	// maxBuffered is how many bytes of tracks stay in memory.
	maxBuffered = 16 << 20
)

// A segment is one read or write.
type segment struct {
	offset, length int64
	span
}

// A track has the segments of one usage and direction. Each is stored as four varints, relative to the segment before.
type track struct {
	count    int64
	previous segment
	spilled  []extent
	buffer   []byte
}

type extent struct{ at, size int64 }

// A segmentStore sorts a log's segments by track, which is how DXT wants them, in bounded memory.
type segmentStore struct {
	spool
	filling  []*track
	buffered int
	scratch  []byte
}

func (s *segmentStore) add(t *track, next segment) {
	before, last := len(t.buffer), t.previous
	if before == 0 {
		s.filling = append(s.filling, t)
	}
	for _, step := range [...]int64{next.offset - last.offset - last.length, next.length - last.length, next.start - last.end, next.end - next.start} {
		t.buffer = binary.AppendVarint(t.buffer, step)
	}
	t.previous = next
	t.count++
	if s.buffered += len(t.buffer) - before; s.buffered < maxBuffered {
		return
	}
	for _, t := range s.filling {
		t.spilled, t.buffer = append(t.spilled, extent{s.spool.add(t.buffer), int64(len(t.buffer))}), nil
	}
	s.filling, s.buffered = s.filling[:0], 0
}

// drain empties a track into a region.
func (s *segmentStore) drain(t *track, into *region) error {
	var current segment
	expand := func(data []byte) {
		next := func() int64 {
			value, size := binary.Varint(data)
			data = data[size:]
			return value
		}
		for len(data) > 0 {
			current.offset += current.length + next()
			current.length += next()
			current.start = current.end + next()
			current.end = current.start + next()
			s.scratch = appendFloats(appendInts(s.scratch, current.offset, current.length), seconds(current.start), seconds(current.end))
			if len(s.scratch) >= 1<<16 || len(data) == 0 {
				into.put(s.scratch)
				s.scratch = s.scratch[:0]
			}
		}
	}
	for _, part := range t.spilled {
		data := make([]byte, part.size)
		if _, err := s.ReadAt(data, part.at); part.size > 0 && err != nil {
			return err
		}
		expand(data)
	}
	expand(t.buffer)
	*t = track{}
	return nil
}

// putSegments writes a DXT record, version 1: its header, the writes, and then the reads.
func (t *task) putSegments(u *usage) error {
	writes, reads := &u.tracks[writing], &u.tracks[reading]
	if writes.count+reads.count == 0 {
		return nil
	}
	const notShared = 0
	header := appendInts(make([]byte, 0, dxtHeaderSize), int64(u.id), u.rank, notShared)
	t.dxt.put(appendInts(appendPadded(header, t.host, hostSize), writes.count, reads.count))
	return cmp.Or(t.segments.drain(writes, &t.dxt), t.segments.drain(reads, &t.dxt))
}
