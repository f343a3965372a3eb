package loader

import (
	"errors"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Pending returns the calls, page faults and requests of the tasks that have not ended, and began before a time on
// the monotonic clock.
func (t *Tracer) Pending(before int64, tasks ...*Task) ([]Event, error) {
	wanted := make(map[TaskID]bool, len(tasks))
	for _, task := range tasks {
		wanted[task.id] = true
	}
	var pending []Event
	add := func(raw *baseEvent) {
		// A call without an op, such as io_submit, is there only for its requests.
		if raw.Start != 0 && int64(raw.Start) < before && raw.Op != 0 && wanted[TaskID(raw.Origin.Task)] {
			e := unfinished(raw)
			e.Flags |= tracelog.InFlight
			pending = append(pending, e)
		}
	}
	threads := t.scanThreads(func(thread *baseThread) {
		add(&thread.Call)
		add(&thread.Fault)
	})
	requests := scan(t.maps[baseMapRequests], func(_ *uint64, request *baseRequest) {
		if !request.Silent {
			add(&request.Event)
		}
	})
	return pending, errors.Join(threads, requests)
}

// unfinished decodes an event without what the programs keep in it until its end.
func unfinished(raw *baseEvent) Event {
	var e Event
	decodeEvent(&e, raw)
	e.Duration, e.Storage = 0, tracelog.None
	return e
}
