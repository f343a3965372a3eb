package tracelog

import (
	"cmp"
	"slices"
	"unsafe"
)

// cursor walks one chunk in order of start. Until it is loaded, and after it is unloaded, it holds only its place.
type cursor struct {
	frame *frame
	log   int // index among the merged readers
	done  int // events already passed

	event *Event // the current one; nil unless loaded
	size  int    // about how much memory it holds
	// A loaded cursor has a decoder for sorted columns, or else rows and their order.
	decoder *chunkDecoder
	rows    *sortedRows
}

// load reads the chunk and moves to the current event. With compact set, an unsorted chunk is encoded again in order,
// which takes longer than to keep its rows but a twentieth of the memory.
func (c *cursor) load(r *Reader, compact bool, spare *spareRows) error {
	d, err := r.openChunk(c.frame)
	if err != nil {
		return err
	}
	if !d.sorted {
		rows := spare.take()
		if !rows.fill(d, int(c.frame.count)) {
			return errMalformed
		}
		if !compact {
			c.rows, c.size = rows, d.size+cap(rows.events)*int(unsafe.Sizeof(Event{}))
			return c.read(c.frame.first)
		}
		var chunk Chunk
		for _, key := range rows.order {
			chunk.Add(&rows.events[key.row])
		}
		spare.give(rows)
		d = chunk.decoder(d.namesSize)
	}
	for range c.done {
		if !d.next() {
			return errMalformed
		}
	}
	c.decoder, c.size = d, d.size
	return c.read(c.frame.first)
}

// read fetches the current event. The order of a merge rests on what a chunk claims, so read holds it to that.
func (c *cursor) read(notBefore int64) error {
	switch {
	case c.rows != nil:
		c.event = &c.rows.events[c.rows.order[c.done].row]
	case c.decoder.next():
		c.event = &c.decoder.event
	default:
		return errMalformed
	}
	if c.event.Start < notBefore || c.event.Start > c.frame.last {
		return errMalformed
	}
	return nil
}

func (c *cursor) unload(spare *spareRows) {
	if c.rows != nil {
		spare.give(c.rows)
	}
	c.event, c.decoder, c.rows, c.size = nil, nil, nil, 0
}

type sortedRows struct {
	events []Event
	order  []rowKey
}

type rowKey struct {
	start int64
	row   int
}

func (s *sortedRows) fill(d *chunkDecoder, count int) bool {
	s.events, s.order = slices.Grow(s.events[:0], count), slices.Grow(s.order[:0], count)
	for row := range count {
		if !d.next() {
			return false
		}
		s.events, s.order = append(s.events, d.event), append(s.order, rowKey{d.event.Start, row})
	}
	if !sortNearlySorted(s.order) {
		slices.SortFunc(s.order, func(a, b rowKey) int { return cmp.Or(cmp.Compare(a.start, b.start), a.row-b.row) })
	}
	return true
}

// sortNearlySorted is an insertion sort, which suits events in order of completion: each is out of place by about the
// number of threads. It gives up, and returns false, when a general sort would be faster.
func sortNearlySorted(keys []rowKey) bool {
	movesLeft := 64 * len(keys)
	for i, key := range keys {
		j := i
		for ; j > 0 && keys[j-1].start > key.start; j-- {
			keys[j] = keys[j-1]
		}
		keys[j] = key
		if movesLeft -= i - j; movesLeft < 0 {
			return false
		}
	}
	return true
}

// spareRows keeps one buffer from chunk to chunk.
type spareRows struct{ rows *sortedRows }

func (s *spareRows) give(rows *sortedRows) { s.rows = rows }

func (s *spareRows) take() *sortedRows {
	rows := cmp.Or(s.rows, new(sortedRows))
	s.rows = nil
	return rows
}
