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

// logHungCalls logs each call that has been running for hungAfter, once.
func (c *Capture) logHungCalls(tasks []*task) error {
	now := monotonicNow()
	if now < c.nextHung {
		return nil
	}
	pending, err := c.collector.tracer.Pending(now, kernelTasks(tasks)...)
	if err != nil {
		return err
	}
	// The scan is dear, and only what is pending now can be hung sooner than this.
	c.nextHung = now + int64(hungAfter)
	byID := make(map[loader.TaskID]*task, len(tasks))
	for _, t := range tasks {
		byID[t.id] = t
	}
	hung := make(map[hungCall]bool, len(pending))
	for i := range pending {
		e := &pending[i]
		if due := e.Start + int64(hungAfter); due > now {
			c.nextHung = min(c.nextHung, due)
			continue
		}
		call := hungCall{e.TID, e.Start}
		if hung[call] = true; c.hung[call] {
			continue
		}
		e.Duration = time.Duration(now - e.Start)
		t := byID[e.Task]
		t.mu.Lock()
		t.addLeftover(e)
		t.mu.Unlock()
	}
	c.hung = hung
	return nil
}
