package collector

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// ResumableOutput is an Output that can tell a later process how far it got.
type ResumableOutput interface {
	Output
	// Reached takes a bookmark of at most [MaxBookmark] bytes, which stands for the frames so far.
	Reached(bookmark []byte)
}

// MaxBookmark bounds a bookmark.
const MaxBookmark = 128

// Saved is what [Collector.Resume] needs of a capture. It suits encoding/gob, but for its Step's options and Tell.
type Saved struct {
	Step    Step
	Rings   loader.RingPlace
	Skipped int64
	Tasks   []SavedTask
}

// SavedTask is a task that had a journal.
type SavedTask struct {
	Journal string
	// Bookmark is the last that the task's output made lasting, or nil. Open must return that output as it was then.
	Bookmark []byte
	Open     func(*tracelog.Header) Output
}

// Kernel returns the capture's part of a [Saved] that the caller does not know.
func (c *Capture) Kernel() (rings loader.RingPlace, skipped int64) { return c.rings.Place(), c.skipped }

// Resume carries on the captures of an earlier process, and ends whatever else that left in the kernel. It must come
// before any Open. The result has nil for a capture that is beyond saving.
func (c *Collector) Resume(saved []Saved) []*Capture {
	unclaimed := c.tracer.Tasks()
	inherited := len(unclaimed) > 0
	captures := make([]*Capture, len(saved))
	for i, s := range saved {
		captures[i] = &Capture{collector: c, step: s.Step, skipped: s.Skipped, done: make(chan struct{})}
		for _, spec := range s.Tasks {
			c.logError("resuming a task", captures[i].resume(spec, unclaimed))
		}
	}
	// Only now may rings be read: the steps of a job share them. A capture without tasks comes last, because it may have
	// been ending, and its rings' places may be another's by now.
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
		err := c.tracer.CloseTasks(slices.Collect(maps.Values(unclaimed))...)
		c.logError("ending what no capture claims", errors.Join(err, c.tracer.FreeUnclaimedRings()))
	}
	return captures
}

// resumeRings reports whether it could. If not, the capture's tasks are unclaimed again.
func (c *Capture) resumeRings(place loader.RingPlace, unclaimed map[loader.TaskID]*loader.Task) bool {
	collector := c.collector
	open := func() (*loader.Rings, error) { return collector.tracer.ResumeRings(place, collector.newSink) }
	var err error
	if c.rings, err = collector.holdRings(c.step.Job, open); err == nil {
		c.fresh.Go(c.keepLogsFresh)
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

func (c *Capture) resume(spec SavedTask, unclaimed map[loader.TaskID]*loader.Task) error {
	checkpoints, err := readJournal(spec.Journal)
	if err != nil {
		return err
	}
	at := parseBookmark(spec.Bookmark)
	last := checkpoints[len(checkpoints)-1]
	kernel := unclaimed[last.Task]
	if at.Ended != 0 {
		return nil
	} else if kernel == nil && last.Ending == nil {
		return errors.New(spec.Journal + ": the kernel no longer has this task")
	}
	t := newTask(c, last.Task, *checkpoints[0].Header, spec.Journal)
	t.kernel, t.withheld, t.blindSpots, t.reported, t.outage = kernel, last.Withheld, last.BlindSpots, last.Reported, last.Outage
	if !last.Suspended || at.Seq == 0 {
		t.outage.widen(last.Time, t.now())
	}
	t.replay(checkpoints, at.Generation)
	t.startLog(spec.Open(&t.header), at)
	t.log.capped = t.blindSpots[blindCapped] > 0
	if t.ending = last.Ending; t.ending != nil {
		t.conclude()
		return nil
	}
	t.save(false)
	delete(unclaimed, t.id)
	c.collector.tasks.Store(t.id, t)
	c.tasks = append(c.tasks, t)
	return kernel.ResendNames()
}

// replay restores the names, and the totals of the generations that did not reach the log.
func (t *task) replay(checkpoints []checkpoint, generation int64) {
	type key struct {
		generation int64
		name       loader.NameID
	}
	rows := map[key][]row{}
	for _, c := range checkpoints {
		rows[key{c.Generation, 0}] = c.NoFile
		for _, saved := range c.Files {
			if f := t.files.get(saved.ID); saved.File != nil {
				f.describe(*saved.File)
				f.stack, f.place, f.mounts = saved.Stack, saved.Place, saved.Mounts
			}
			rows[key{c.Generation, saved.ID}] = saved.Rows
		}
	}
	for k, list := range rows {
		for _, r := range list {
			if k.generation >= generation {
				t.totals.add(t.files.get(k.name), r.Op, r.Rank, r.Counts)
			}
		}
	}
}

// Suspend stops the captures without ending them, and leaves their journals and the kernel ready for [Collector.Resume].
// They must be all that are open.
func (c *Collector) Suspend(captures ...*Capture) error {
	rings := map[*loader.Rings]bool{}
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

func (t *task) suspend() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.finished = true
	t.dump()
	t.tellRepeats(0)
	t.log.putChunk()
	t.save(true)
	t.journal.close()
}
