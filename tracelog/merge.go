package tracelog

import (
	"cmp"
	"iter"
	"slices"
)

const (
	// While a merge holds less than this, it keeps unsorted chunks as decoded rows. Past it, it encodes them again.
	roomForRows = 16 << 20
	// Chunks that overlap in time are loaded together. Past this budget a merge unloads some, and reads them again.
	baseBudget   = 64 << 20
	budgetPerLog = 1 << 20
	// The budget grows when a chunk has been loaded this often. Otherwise interleaved chunks could be reloaded for every event.
	maxLoads = 4
)

// Entry is an event and the log that it came from.
type Entry struct {
	*Event     // nil with an error
	Log    int // index among the readers given to Merge
}

// Merge yields the events of all readers in order of their start. Events that start together come in the order of the
// readers, and then in the order written. The Event is reused: copy it to keep it.
//
// An error ends only the log that the Entry names: a caller that continues gets the events of the others. As with
// [Reader.Events], damage is not an error.
func Merge(readers ...*Reader) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if len(readers) > groupLogs {
			mergeGroups(readers, yield)
		} else {
			newMerger(readers, baseBudget+budgetPerLog*int64(len(readers))).run(yield)
		}
	}
}

type merger struct {
	readers []*Reader
	failed  []bool   // by log
	waiting []queued // chunks that the merge has not reached, sorted
	heap    queue    // chunks that it has reached
	held    int64    // bytes in loaded cursors
	budget  int64
	room    int64 // the part of roomForRows that this merger has
}

func newMerger(readers []*Reader, budget int64) *merger {
	m := &merger{readers: readers, failed: make([]bool, len(readers)), budget: budget, room: roomForRows}
	for log, r := range readers {
		for i := range r.frames {
			if f := &r.frames[i]; f.kind == kindChunk && f.count > 0 {
				m.waiting = append(m.waiting, queued{f.first, len(m.waiting), &cursor{frame: f, log: log}})
			}
		}
	}
	slices.SortFunc(m.waiting, func(a, b queued) int { return cmp.Or(cmp.Compare(a.start, b.start), a.order-b.order) })
	return m
}

func (m *merger) run(yield func(Entry, error) bool) {
	var event Event // a copy, because the cursor predicts from its own
	for len(m.heap) > 0 || len(m.waiting) > 0 {
		if len(m.waiting) > 0 && (len(m.heap) == 0 || m.waiting[0].before(&m.heap[0])) {
			m.heap.push(m.waiting[0])
			m.waiting = m.waiting[1:]
		}
		c := m.heap[0].cursor
		var err error
		switch {
		case m.failed[c.log]:
			m.dropTop()
			continue
		case c.event == nil:
			err = m.load(c)
		default:
			event = *c.event
			if !yield(Entry{&event, c.log}, nil) {
				return
			}
			if c.done++; c.done == c.count {
				m.dropTop()
				continue
			}
			err = c.read(m.heap[0].start)
		}
		if err == nil && c.event != nil {
			m.heap[0].start = c.event.Start
			m.heap.sinkTop()
			continue
		}
		m.dropTop()
		if err := m.readers[c.log].noteDamage(c.frame, err); err != nil {
			m.failed[c.log] = true
			if !yield(Entry{Log: c.log}, err) {
				return
			}
		}
	}
}

func (m *merger) load(c *cursor) error {
	for m.held > m.budget {
		m.unloadLatest()
	}
	err := c.load(m.readers[c.log], m.held > m.room)
	m.held += int64(c.size)
	if c.loads++; c.loads >= maxLoads {
		m.budget = max(m.budget, m.held)
	}
	return err
}

// unloadLatest frees the loaded chunk that will be needed last.
func (m *merger) unloadLatest() {
	var latest *queued
	for i := range m.heap {
		if q := &m.heap[i]; q.cursor.event != nil && (latest == nil || latest.before(q)) {
			latest = q
		}
	}
	m.unload(latest.cursor)
}

func (m *merger) unload(c *cursor) {
	m.held -= int64(c.size)
	if c.rows != nil {
		spareRows.Put(c.rows)
	}
	c.event, c.decoder, c.rows, c.size = nil, nil, nil, 0
}

func (m *merger) dropTop() {
	m.unload(m.heap[0].cursor)
	m.heap.dropTop()
}
