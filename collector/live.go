package collector

import (
	"errors"
	"maps"
	"time"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Live is a snapshot of a running capture. Its counts may lag, but are never too high and never go down.
type Live struct {
	Tasks    []LiveTask
	Files    map[string]LiveFile // the busiest, by path
	RingFill float64
}

// LiveTask is one task of a Live.
type LiveTask struct {
	Task     int
	Mounts   Mounts
	Losses   tracelog.Losses
	InFlight []Call
}

// Call is an operation that has not ended.
type Call struct {
	Op   tracelog.Op
	Path string // empty if it has none, or is private
	Age  time.Duration
}

// taskSnapshot is one task's part of a Look in progress.
type taskSnapshot struct {
	task   *task
	mounts Mounts
	lost   int64
	calls  []loader.Event
}

// Look returns a snapshot of each capture. Without detail it leaves out files and calls in flight.
//
// Counts move from the kernel to the collector, so it reads the collector's first. A count that moves in between is
// missed until the next snapshot, but none is counted twice.
func (c *Collector) Look(detail bool, captures ...*Capture) ([]Live, error) {
	if len(captures) == 0 {
		return nil, nil
	}
	c.snapshotMu.Lock()
	defer c.snapshotMu.Unlock()
	lives, snapshots := make([]Live, len(captures)), make([][]*taskSnapshot, len(captures))
	byID := map[loader.TaskID]*taskSnapshot{}
	var kernel []KernelTask
	var errs []error
	for i, capture := range captures {
		capture.whileOpen(func() {
			lives[i].RingFill = capture.rings.Fill()
			errs = append(errs, capture.rings.Drain())
		})
		for _, t := range capture.allTasks() {
			s := beginSnapshot(t, detail)
			snapshots[i], byID[t.id], kernel = append(snapshots[i], s), s, append(kernel, t.kernel)
		}
	}
	held, err := c.kernel.Peek(kernel...)
	errs = append(errs, err)
	now := c.kernel.Now()
	if detail {
		pending, err := c.kernel.Pending(now, kernel...)
		errs = append(errs, err)
		for _, e := range pending {
			byID[e.Task].calls = append(byID[e.Task].calls, e)
		}
	}
	for i, capture := range captures {
		// The names that the kernel's counters refer to may still be in a ring.
		open := capture.whileOpen(func() { errs = append(errs, capture.rings.Drain()) })
		for _, s := range snapshots[i] {
			if !open {
				held[s.task.id] = nil
			}
			lives[i].Tasks = append(lives[i].Tasks, s.end(held[s.task.id], detail, now))
		}
		if detail && open {
			lives[i].Files = capture.busiestFiles(snapshots[i])
		}
	}
	return lives, errors.Join(errs...)
}

// Final returns the figures of a capture that has ended.
func (c *Capture) Final() (live Live) {
	for _, t := range c.allTasks() {
		live.Tasks = append(live.Tasks, (&taskSnapshot{task: t}).end(nil, false, 0))
	}
	return live
}

// beginSnapshot reads the collector's counts.
func beginSnapshot(t *task, detail bool) *taskSnapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &taskSnapshot{task: t, mounts: maps.Clone(t.live.retired), lost: t.log.Lost}
	t.live.addTotals(s.mounts, &t.aggregator.totals)
	if detail {
		for f := range t.files.all() {
			if f.live != nil || len(f.rows) > 0 {
				f.watch().now = f.watch().retired.Plus(sumOfRows(f.rows).figures())
			}
		}
	}
	return s
}

// end adds what the kernel held, if the task is still open, and returns the result.
func (s *taskSnapshot) end(held *loader.Remains, detail bool, now int64) LiveTask {
	t := s.task
	t.mu.Lock()
	defer t.mu.Unlock()
	live := LiveTask{Task: t.header.Task}
	if held != nil && !t.finished {
		s.addHeld(held, detail)
		for i := range s.calls {
			e := &s.calls[i]
			if !t.aggregator.wantsEvent(e) {
				continue
			}
			call := Call{Op: e.Op, Age: time.Duration(now - e.Start)}
			if f := t.files.peek(e.Name); f != nil && e.Flags&tracelog.Private == 0 {
				call.Path = f.Path
			}
			live.InFlight = append(live.InFlight, call)
		}
	}
	t.live.show(s.mounts)
	live.Mounts, live.Losses = maps.Clone(t.live.shown), t.live.losses
	return live
}

func (s *taskSnapshot) addHeld(held *loader.Remains, detail bool) {
	t := s.task
	for _, counter := range held.Tallies {
		f, sums := t.files.peek(counter.Name), sumOf(counter.Op, counter.Counts)
		t.live.add(s.mounts, f, sums)
		if detail && f != nil {
			f.watch().now = f.watch().now.Plus(sums.figures())
		}
	}
	losses := tracelog.Losses{Events: s.lost, Unobserved: held.Unobserved, UntracedThreads: held.UntracedThreads}
	for _, counter := range held.Unattributed {
		t.live.add(s.mounts, nil, sumOf(counter.Op, counter.Counts))
		losses.Unattributed += counter.Calls
	}
	for i := range held.Events {
		losses.Events += held.Events[i].Arg
	}
	t.live.showLosses(losses)
}
