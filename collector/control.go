package collector

import (
	"errors"
	"os"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// AllTasks stands for every task of a capture.
const AllTasks = -1

// eachTask calls f with each task of that number locked, unless the capture has ended. It needs c.mu held.
func (c *Capture) eachTask(number int, f func(*task)) {
	for _, t := range c.tasks {
		if !c.closed && (number == AllTasks || number == t.header.Task) {
			t.mu.Lock()
			f(t)
			t.mu.Unlock()
		}
	}
}

// withTask is eachTask for a caller that holds no lock.
func (c *Capture) withTask(number int, f func(*task)) {
	c.whileOpen(func() { c.eachTask(number, f) })
}

// Control marks, pauses, resumes or dumps tasks from outside: kind is one of tracelog's kinds of mark. It returns the
// number of tasks that it reached.
func (c *Capture) Control(number int, kind int64, text string) (reached int, err error) {
	c.whileOpen(func() {
		err = c.rings.Drain() // so that the mark follows all that the tasks have done so far
		c.eachTask(number, func(t *task) {
			reached++
			if kind == tracelog.MarkPause || kind == tracelog.MarkResume {
				err = errors.Join(err, t.kernel.SetPaused(kind == tracelog.MarkPause))
			}
			e := tracelog.NewEvent(tracelog.OpMark, t.now())
			e.Arg, e.Text = kind, text
			t.addMark(&e, 0)
			t.log.flush(false)
		})
	})
	return reached, err
}

// Flush gives the logs all the events that the tasks have produced so far.
func (c *Capture) Flush() (err error) {
	c.whileOpen(func() {
		err = c.rings.Drain()
		c.eachTask(AllTasks, func(t *task) {
			t.releaseOld()
			t.log.flush(false)
		})
	})
	return err
}

// Callback is one step in launching or ending a task, at a time on the monotonic clock.
type Callback struct {
	Name string
	Time int64
}

// AddCallbacks logs the callbacks of a task, if the options keep them.
func (c *Capture) AddCallbacks(number int, callbacks ...Callback) {
	if !c.step.Options.Keeps(tracelog.ClassLifecycle) {
		return
	}
	c.withTask(number, func(t *task) {
		for _, callback := range callbacks {
			e := tracelog.NewEvent(tracelog.OpLifecycle, callback.Time+t.toWall)
			e.Text = callback.Name
			t.log.add(&e, nil, 0)
		}
	})
}

// Exited records how a task ended.
func (c *Capture) Exited(number int, exit tracelog.Exit) {
	c.withTask(number, func(t *task) {
		t.Reported = &exit
		t.save(false)
	})
}

// Adopt adds one more running process, given as an open /proc/PID, to a task.
func (c *Capture) Adopt(number int, process *os.File) error {
	err := errors.New("the capture has no such task")
	c.withTask(number, func(t *task) { err = t.kernel.Adopt(process, loader.Now) })
	return err
}

// JoinedLate records that tracing began after the task did, and logs the calls that were in progress at that time.
func (c *Capture) JoinedLate(number int, inProgress []tracelog.Event) {
	c.withTask(number, func(t *task) {
		t.BlindSpots.add(blindAttached, 1)
		for _, e := range inProgress {
			e.Start = t.header.Clock.Wall
			e.Flags |= tracelog.InFlight
			t.log.add(&e, nil, 0)
		}
	})
}
