package collector

import (
	"time"

	"github.com/hpc-iotrace/iotrace/loader"
)

// hungAfter is how long a call may take before the log says that it is in flight.
const hungAfter = 10 * time.Second

type hungCall struct {
	tid   int32
	start int64
}

// hungCalls finds the calls of a capture that have been running for hungAfter.
type hungCalls struct {
	nextScan int64
	logged   map[hungCall]bool
}

// log adds one in-flight event for each hung call.
func (h *hungCalls) log(kernel Kernel, tasks []*task) error {
	now := kernel.Now()
	if now < h.nextScan {
		return nil
	}
	pending, err := kernel.Pending(now, kernelTasks(tasks)...)
	if err != nil {
		return err
	}
	// The scan is expensive, so the next one waits until some call could have become hung.
	h.nextScan = now + int64(hungAfter)
	byID := make(map[loader.TaskID]*task, len(tasks))
	for _, t := range tasks {
		byID[t.id] = t
	}
	hung := make(map[hungCall]bool, len(pending))
	for i := range pending {
		e := &pending[i]
		if due := e.Start + int64(hungAfter); due > now {
			h.nextScan = min(h.nextScan, due)
			continue
		}
		call := hungCall{e.TID, e.Start}
		if hung[call] = true; h.logged[call] {
			continue
		}
		e.Duration = time.Duration(now - e.Start)
		t := byID[e.Task]
		t.mu.Lock()
		t.addLeftover(e)
		t.mu.Unlock()
	}
	h.logged = hung
	return nil
}
