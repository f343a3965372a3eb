package loader

import "errors"

// Peek returns a snapshot of the counts that the kernel holds for running tasks, and leaves them there. It is a lower
// bound: a counter that moves during the call may be missed, but is never counted twice. The result is not valid for a
// task that is closed during the call.
func (t *Tracer) Peek(tasks ...*Task) (map[TaskID]*Remains, error) {
	held := make(map[TaskID]*Remains, len(tasks))
	var errs []error
	// Counts move from threads to the task and the spill map. Reading those two first avoids counting any twice.
	for _, task := range tasks {
		held[task.id] = new(Remains)
		errs = append(errs, task.readCounters(held[task.id]))
	}
	errs = append(errs, scan(t.maps[baseMapSpill], func(key *baseFileCounterKey, counts *baseCounts) {
		if r := held[TaskID(key.Task)]; r != nil {
			r.addCounter(key, counts)
		}
	}))
	errs = append(errs, t.scanThreads(func(thread *baseThread) {
		if r := held[thread.task()]; r != nil {
			r.addThread(thread)
		}
	}))
	return held, errors.Join(errs...)
}

// HasThreads reports whether any thread of the tasks is alive. A task that an earlier process stopped has none.
func (t *Tracer) HasThreads(tasks ...*Task) (bool, error) {
	found := false
	err := t.scanThreads(func(thread *baseThread) {
		for _, task := range tasks {
			found = found || thread.task() == task.id && !task.halfStopped
		}
	})
	return found, err
}

// HeldNames returns the names that the kernel's counters and unfinished operations refer to. Records may still use
// these after [Task.ResendNames] without their being sent again, so the caller must not forget them.
func (k *Task) HeldNames() ([]NameID, error) {
	var held []NameID
	threads := k.tracer.scanThreads(func(thread *baseThread) {
		if thread.task() != k.id {
			return
		}
		call := &thread.Syscall.Event
		held = append(held, NameID(call.Name), NameID(call.Name2), NameID(thread.Fault.Event.Name), NameID(thread.View.Mounts))
		for i := range thread.Output.Counters {
			held = append(held, NameID(thread.Output.Counters[i].Key.Name))
		}
	})
	spilled := scan(k.tracer.maps[baseMapSpill], func(key *baseFileCounterKey, _ *baseCounts) {
		if TaskID(key.Task) == k.id {
			held = append(held, NameID(key.Name))
		}
	})
	requests := scan(k.tracer.maps[baseMapRequests], func(_ *uint64, request *baseRequest) {
		if TaskID(request.Event.Origin.Task) == k.id {
			held = append(held, NameID(request.Event.Name), NameID(request.Event.Name2))
		}
	})
	return held, errors.Join(threads, spilled, requests)
}
