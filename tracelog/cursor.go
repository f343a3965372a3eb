package tracelog

import "unsafe"

// cursor walks one chunk in order of start. Until it is loaded, and after it is unloaded, it holds only its position.
type cursor struct {
	frame *frame
	log   int // index among the merged readers
	count int // events in the chunk, known once it is loaded
	done  int // events already passed
	loads int

	event *Event // the current one; nil unless loaded
	size  int    // about how much memory it holds
	// A loaded cursor has a decoder for sorted columns, or else rows and their order.
	decoder *chunkDecoder
	rows    *sortedRows
}

// load reads the chunk and moves to the current event, which stays nil for a block of lines of which none parses. With
// compact set, an unsorted chunk is encoded again in order. That is slower than keeping its rows, but takes a twentieth
// of the memory.
func (c *cursor) load(r *Reader, compact bool) error {
	d, err := r.openChunk(c.frame)
	if err != nil || d.count <= c.done {
		return err
	}
	if c.count = d.count; !d.sorted {
		rows := spareRows.Get().(*sortedRows)
		if !rows.fill(d) {
			spareRows.Put(rows)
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
		spareRows.Put(rows)
		d = chunk.decoder()
	}
	for range c.done {
		if !d.next() {
			return errMalformed
		}
	}
	c.decoder, c.size = d, d.size
	return c.read(c.frame.first)
}

// read fetches the current event. A merge relies on the order and the time span that a chunk states, so read checks both.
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
