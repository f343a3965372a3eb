package loader

import "errors"

// Peek returns what the kernel holds for running tasks, and leaves it there. It is a lower bound: a tally that moves
// meanwhile may be missed, but is not seen twice. The result for a task that closes meanwhile means nothing.
func (t *Tracer) Peek(tasks ...*Task) (map[TaskID]*Remains, error) {
	held := make(map[TaskID]*Remains, len(tasks))
	var errs []error
	// Counts move from threads to the other two places, so those come first.
	for _, task := range tasks {
		held[task.id] = new(Remains)
		errs = append(errs, task.readCounters(held[task.id]))
	}
	add := func(key *baseTallyKey, counts *baseCounts) {
		if r := held[TaskID(key.Task)]; r != nil && counts.Calls > 0 {
			r.Tallies = append(r.Tallies, decodeTally(key, counts))
		}
	}
	errs = append(errs, scan(t.maps[baseMapSpill], add), t.scanThreads(func(thread *baseThread) {
		for i := range thread.Tallies {
			add(&thread.Tallies[i].Key, &thread.Tallies[i].Counts)
		}
		if id := TaskID(thread.Origin.Task); held[id] != nil {
			held[id].addGap(id, thread.Gap.Count, thread.Gap.First, thread.Gap.Last)
		}
	}))
	return held, errors.Join(errs...)
}

// Fill returns the share of the fullest ring that waits to be read, from 0 to 1.
func (r *Rings) Fill() float64 {
	most := 0
	for _, ring := range r.rings {
		most = max(most, ring.reader.AvailableBytes())
	}
	return min(float64(most)/float64(r.size), 1)
}
