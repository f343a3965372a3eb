package tracelog

import (
	"iter"
	"math"
	"slices"
)

// A merge of thousands of logs switches to another log for every event, and misses the processor's caches each time. So
// the logs are merged in groups that fit the caches, a batch of events at a time, and the batches are then merged.
const (
	groupLogs   = 128
	batchEvents = 16 * groupLogs
)

// batched is a copy of what a group's merge yielded.
type batched struct {
	event Event
	log   int
	err   error
}

type group struct {
	rest []batched
	next func() ([]batched, bool)
}

// batches runs the merge of logs whose indices begin at first. A batch is reused for the next.
func (m *merger) batches(first int) iter.Seq[[]batched] {
	return func(yield func([]batched) bool) {
		batch, wanted := make([]batched, 0, batchEvents), true
		m.run(func(entry Entry, err error) bool {
			b := batched{event: Event{Start: math.MinInt64}, log: first + entry.Log, err: err} // an error sorts first
			if err == nil {
				b.event = *entry.Event
			}
			if batch = append(batch, b); len(batch) == batchEvents {
				wanted, batch = yield(batch), batch[:0]
			}
			return wanted
		})
		if wanted && len(batch) > 0 {
			yield(batch)
		}
	}
}

func mergeGroups(readers []*Reader, yield func(Entry, error) bool) {
	var groups []group
	var heap queue
	count := int64((len(readers) + groupLogs - 1) / groupLogs)
	for part := range slices.Chunk(readers, groupLogs) {
		m := newMerger(part, baseBudget/count+budgetPerLog*int64(len(part)))
		m.room /= count
		next, stop := iter.Pull(m.batches(len(groups) * groupLogs))
		defer stop()
		batch, ok := next()
		if ok {
			heap.push(queued{start: batch[0].event.Start, order: len(groups)})
		}
		groups = append(groups, group{batch, next})
	}
	for len(heap) > 0 {
		g := &groups[heap[0].order]
		b := &g.rest[0]
		entry := Entry{Log: b.log}
		if b.err == nil {
			entry.Event = &b.event
		}
		if !yield(entry, b.err) {
			return
		}
		if g.rest = g.rest[1:]; len(g.rest) == 0 {
			g.rest, _ = g.next()
		}
		if len(g.rest) == 0 {
			heap.dropTop()
			continue
		}
		heap[0].start = g.rest[0].event.Start
		heap.sinkTop()
	}
}
