package tracelog

import (
	"math"
	"math/bits"
	"slices"
)

// sortedRows is a chunk whose events were not written in order of start.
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

// sort is a radix sort, and so stable. The starts of a busy chunk span two digits.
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

// spareRows keeps a few buffers from chunk to chunk, since the chunks of a task's rings overlap.
type spareRows struct{ rows []*sortedRows }

func (s *spareRows) give(rows *sortedRows) {
	if len(s.rows) < 4 {
		s.rows = append(s.rows, rows)
	}
}

func (s *spareRows) take() *sortedRows {
	if len(s.rows) == 0 {
		return new(sortedRows)
	}
	rows := s.rows[len(s.rows)-1]
	s.rows = s.rows[:len(s.rows)-1]
	return rows
}
