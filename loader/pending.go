package loader

import (
	"errors"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Pending returns the tasks' calls, page faults and asynchronous requests that are still in progress and began before
// the given time, in nanoseconds on the monotonic clock.
func (t *Tracer) Pending(before int64, tasks ...*Task) ([]Event, error) {
	wanted := make(map[TaskID]bool, len(tasks))
	for _, task := range tasks {
		wanted[task.id] = true
	}
	var pending []Event
	add := func(raw *baseEvent) {
		// A call without an op, such as io_submit, is not an event itself; only its requests are.
		if raw.Start != 0 && int64(raw.Start) < before && raw.Op != 0 && wanted[TaskID(raw.Origin.Task)] {
			e := unfinished(raw)
			e.Flags |= tracelog.InFlight
			pending = append(pending, e)
		}
	}
	threads := t.scanThreads(func(thread *baseThread) {
		add(&thread.Syscall.Event)
		// A fault that has its page, or has woken from its wait, is only held until the thread's next operation.
		if thread.Fault.Event.Duration == 0 {
			add(&thread.Fault.Event)
		}
	})
	requests := scan(t.maps[baseMapRequests], func(_ *uint64, request *baseRequest) {
		if !request.Silent {
			add(&request.Event)
		}
	})
	return pending, errors.Join(threads, requests)
}

// unfinished decodes an event that is still in progress. Its duration and storage fields hold no results yet.
func unfinished(raw *baseEvent) Event {
	var e Event
	decodeEvent(&e, raw)
	e.Duration, e.Storage = 0, tracelog.None
	return e
}
