package collector

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/hpc-iotrace/iotrace/internal/node/state"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Saved is what [Collector.Resume] needs of a capture. It can be stored with encoding/gob, except for its
// functions and its Step's options.
type Saved struct {
	Step    Step
	Rings   loader.RingPlace
	Skipped int64
	Tasks   []SavedTask
}

// SavedTask is a task that had a journal.
type SavedTask struct {
	Journal string
	// Checkpoint is the last one that the task's log stored. OpenLog must return that log as it was then.
	Checkpoint Checkpoint
	OpenLog    func(LogSettings) Log
	// Bookmark and Open are the same for an Output. They are used if OpenLog is nil.
	Bookmark []byte
	Open     func(*tracelog.Header) Output
}

// Kernel returns the Rings and Skipped of the capture's [Saved].
func (c *Capture) Kernel() (rings loader.RingPlace, skipped int64) { return c.rings.Place(), c.skipped }

// Resume continues the captures of an earlier process, and removes whatever else that process left in the kernel. Call
// it before any Open. The result has nil for a capture that has ended or cannot be continued.
func (c *Collector) Resume(saved []Saved) []*Capture {
	unclaimed := map[loader.TaskID]KernelTask{}
	for _, task := range c.kernel.Tasks() {
		unclaimed[task.ID()] = task
	}
	inherited := len(unclaimed) > 0
	captures := make([]*Capture, len(saved))
	for i, s := range saved {
		captures[i] = newCapture(c, s.Step, s.Skipped)
		for _, spec := range s.Tasks {
			c.logError("resuming a task", captures[i].resume(spec, unclaimed))
		}
	}
	// The steps of a job share rings, so these are read only once all tasks are known. Captures without tasks come last:
	// such a capture may have been ending, and another job may have taken the slots of its rings.
	for _, withTasks := range []bool{true, false} {
		for i, capture := range captures {
			if capture == nil || (len(capture.tasks) > 0) != withTasks {
				continue
			}
			over := !withTasks && (len(saved[i].Tasks) > 0 || !inherited)
			if over || !capture.resumeRings(saved[i].Rings, unclaimed) {
				captures[i] = nil
			}
		}
	}
	if inherited {
		err := c.closeTasks(slices.Collect(maps.Values(unclaimed))...)
		c.logError("ending what no capture claims", errors.Join(err, c.kernel.FreeUnclaimedRings()))
	}
	return captures
}

// resumeRings starts reading the rings. If that fails, it returns the capture's tasks to unclaimed, and reports false.
func (c *Capture) resumeRings(place loader.RingPlace, unclaimed map[loader.TaskID]KernelTask) bool {
	collector := c.collector
	open := func() (Rings, error) { return collector.kernel.ResumeRings(place, collector.newSink) }
	var err error
	if c.rings, err = collector.holdRings(c.step.Job, open); err == nil {
		c.refresher.Go(c.refreshLogs)
		return true
	}
	collector.logError("resuming a capture", err)
	for _, t := range c.tasks {
		collector.tasks.Delete(t.id)
		t.suspend()
		unclaimed[t.id] = t.kernel
	}
	return false
}

// resume rebuilds a task from its journal, and takes it out of unclaimed. If it was ending, it only finishes its log.
func (c *Capture) resume(spec SavedTask, unclaimed map[loader.TaskID]KernelTask) error {
	entries, err := state.ReadJournal[journalEntry](spec.Journal)
	if err != nil {
		return err
	}
	if spec.OpenLog == nil {
		at := parseBookmark(spec.Bookmark)
		spec.Checkpoint = at.Checkpoint
		spec.OpenLog = func(s LogSettings) Log { return newOutputLog(spec.Open(s.Header), s, at.Position) }
	}
	last := entries[len(entries)-1]
	kernel := unclaimed[last.Task]
	if spec.Checkpoint.Ended {
		return nil
	} else if kernel == nil && last.State.Ending == nil {
		return errors.New(spec.Journal + ": the kernel no longer has this task")
	}
	t := newTask(c, last.Task, *entries[0].Header, spec.Journal)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kernel, t.taskState = kernel, last.State
	if !last.Suspended || !spec.Checkpoint.Started {
		t.Outage.widen(last.Time, t.now())
	}
	replay(entries, spec.Checkpoint.Generation, &t.files, &t.aggregator.totals)
	for _, entry := range entries {
		t.outline.extend(entry.Outline)
	}
	t.startLog(spec.OpenLog, spec.Checkpoint)
	if t.Ending != nil {
		t.writeEnding()
		return nil
	}
	for f := range t.files.all() {
		for _, r := range f.rows {
			t.links.addCalls(f, r.Op, r.Counts)
		}
	}
	t.save(false)
	delete(unclaimed, t.id)
	c.collector.tasks.Store(t.id, t)
	c.tasks = append(c.tasks, t)
	return kernel.ResendNames()
}

// Suspend stops the captures without ending them, and leaves their journals and the kernel ready for [Collector.Resume].
// Pass all the captures that are open.
func (c *Collector) Suspend(captures ...*Capture) error {
	rings := map[Rings]bool{}
	var tasks []*task
	for _, capture := range captures {
		if stopped, err := capture.stop(); err == nil {
			rings[capture.rings], tasks = true, append(tasks, stopped...)
		}
	}
	var errs []error
	for r := range rings {
		errs = append(errs, r.Drain(), r.Leave())
	}
	var group sync.WaitGroup
	for _, t := range tasks {
		group.Go(t.suspend)
	}
	group.Wait()
	return errors.Join(errs...)
}
