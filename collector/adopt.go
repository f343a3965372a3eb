package collector

import (
	"errors"
	"os"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// withTask calls f with a task locked, unless the capture lacks it or has ended.
func (c *Capture) withTask(id int, f func(*task)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.tasks {
		if t.header.Task == id && !c.closed {
			t.mu.Lock()
			f(t)
			t.mu.Unlock()
		}
	}
}

// Adopt makes one more running process, given as an open /proc/PID, part of a task.
func (c *Capture) Adopt(id int, process *os.File) error {
	err := errors.New("the capture has no such task")
	c.withTask(id, func(t *task) { err = t.kernel.Adopt(process, loader.Now) })
	return err
}

// JoinedLate has a task's log say that it began after the task did, and adds the calls that were under way then.
func (c *Capture) JoinedLate(id int, underWay []tracelog.Event) {
	c.withTask(id, func(t *task) {
		t.blindSpots.add(blindAttached, 1)
		for _, e := range underWay {
			e.Start = t.header.Clock.Wall
			e.Flags |= tracelog.InFlight
			t.write(&e, 0)
		}
	})
}
