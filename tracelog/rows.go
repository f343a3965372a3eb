package tracelog

import (
	"math"
	"math/bits"
	"slices"
	"sync"
)

// sortedRows holds the decoded events of an unsorted chunk, and their order by start.
type sortedRows struct {
	events       []Event
	order, spare []rowKey
}

type rowKey struct {
	start int64
	row   int
}

func (s *sortedRows) fill(d *chunkDecoder) bool {
	count := d.count
	if count > d.columns[columnMask].left() {
		return false
	}
	s.events, s.order = slices.Grow(s.events[:0], count)[:count], slices.Grow(s.order[:0], count)[:count]
	first, last := int64(math.MaxInt64), int64(math.MinInt64)
	for row := range count {
		if !d.next() {
			return false
		}
		start := d.event.Start / tick
		s.events[row], s.order[row] = d.event, rowKey{start, row}
		first, last = min(first, start), max(last, start)
	}
	s.sort(first, uint64(last-first))
	return true
}

// sort is a radix sort, and so stable. The starts in a busy chunk are close together, and need only two passes.
func (s *sortedRows) sort(first int64, span uint64) {
	const digit = 11
	s.spare = slices.Grow(s.spare[:0], len(s.order))[:len(s.order)]
	for shift := 0; shift < bits.Len64(span); shift += digit {
		var places [1 << digit]int32
		for _, key := range s.order {
			places[uint64(key.start-first)>>shift%(1<<digit)]++
		}
		var sum int32
		for i, count := range &places {
			places[i], sum = sum, sum+count
		}
		for _, key := range s.order {
			place := &places[uint64(key.start-first)>>shift%(1<<digit)]
			s.spare[*place] = key
			*place++
		}
		s.order, s.spare = s.spare, s.order
	}
}

// spareRows reuses buffers from one chunk to the next.
var spareRows = sync.Pool{New: func() any { return new(sortedRows) }}
