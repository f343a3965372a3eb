package collector

import (
	"errors"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// AllTasks stands for every task of a capture.
const AllTasks = -1

// Control does from outside what a task can do itself: kind is one of tracelog's kinds of mark. It returns the number
// of tasks that it reached.
func (c *Capture) Control(task int, kind int64, text string) (reached int, err error) {
	// This keeps the capture from ending, and its rings from going, meanwhile.
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return 0, nil
	}
	errs := []error{c.rings.Drain()}
	for _, t := range c.tasks {
		if task != AllTasks && task != t.header.Task {
			continue
		}
		reached++
		t.mu.Lock()
		if kind == tracelog.MarkPause || kind == tracelog.MarkResume {
			errs = append(errs, t.kernel.SetPaused(kind == tracelog.MarkPause))
		}
		e := tracelog.NewEvent(tracelog.OpMark, t.now())
		e.Arg, e.Text = kind, text
		t.addMark(&e, 0)
		t.log.flush()
		t.mu.Unlock()
	}
	return reached, errors.Join(errs...)
}

func (t *task) addMark(e *tracelog.Event, kept int64) {
	if e.Arg == tracelog.MarkDump {
		t.dump()
	}
	t.write(e, kept)
}

// Callback is one step in launching or ending a task, at a time on the monotonic clock.
type Callback struct {
	Name string
	Time int64
}

// AddCallbacks logs the callbacks of a task, if the options keep them.
func (c *Capture) AddCallbacks(task int, callbacks ...Callback) {
	for _, t := range c.snapshot() {
		if t.header.Task != task || !c.step.Options.Keeps(tracelog.ClassLifecycle) {
			continue
		}
		t.mu.Lock()
		for _, callback := range callbacks {
			e := tracelog.NewEvent(tracelog.OpLifecycle, callback.Time+t.toWall)
			e.Text = callback.Name
			if !t.finished {
				t.write(&e, 0)
			}
		}
		t.mu.Unlock()
	}
}
