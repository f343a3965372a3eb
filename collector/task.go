package collector

import (
	"errors"
	"sync"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// task gathers the records of one task from all rings. Methods that add need mu held.
type task struct {
	id      loader.TaskID
	kernel  *loader.Task
	capture *Capture
	header  tracelog.Header
	toWall  int64 // added to the monotonic clock

	mu         sync.Mutex
	finished   bool
	files      fileTable
	totals     totals
	log        log
	blindSpots blindSpots
	reported   *tracelog.Exit // by the launcher
}

func newTask(c *Capture, kernel *loader.Task, header tracelog.Header) *task {
	c.describe(&header)
	return &task{
		id: kernel.ID(), kernel: kernel, capture: c, header: header,
		toWall: header.Clock.Wall - header.Clock.Monotonic,
		files:  newFileTable(),
	}
}

func (t *task) addEvent(raw *loader.Event) {
	e := &raw.Event
	e.Start += t.toWall
	var first, second *file
	if e.Flags&tracelog.Private == 0 {
		first, second = t.files.get(raw.Name), t.files.get(raw.Name2)
	}
	e.File, e.File2 = first.public(), second.public()
	if e.Op == tracelog.OpSymlink {
		e.File2 = linkTarget(e.File, e.File2)
	}
	e.Tally(func(_ *tracelog.File, op tracelog.Op, counts tracelog.Counts) {
		side, name := first, raw.Name
		if op != e.Op && op == tracelog.OpWrite {
			side, name = second, raw.Name2
		}
		// The pipe at one end of a copy is named, but at most levels it is no part of the totals.
		if t.wants(name) {
			t.count(side, op, e.Rank, counts)
		}
	})
	t.log.add(e)
}

func (t *task) wants(name loader.NameID) bool {
	return !name.Pseudo() || t.capture.step.Options.Level == options.Verbose
}

// addLeftover adds an event that did not come through a ring, and so not past the kernel's filter.
func (t *task) addLeftover(e *loader.Event) {
	if t.wants(e.Name) || e.Name2 != 0 && t.wants(e.Name2) {
		t.addEvent(e)
	}
}

func (t *task) addTally(tally *loader.Tally) {
	t.count(t.files.get(tally.Name), tally.Op, tally.Rank, tally.Counts)
}

func (t *task) count(f *file, op tracelog.Op, rank int32, counts tracelog.Counts) {
	t.totals.add(f, op, rank, counts)
	if op == tracelog.OpMmap {
		t.blindSpots.addMappings(t.header.Probes, f, counts)
	}
}

// refresh brings the log up to date. It takes mu itself.
func (t *task) refresh() error {
	t.mu.Lock()
	t.log.flush()
	full := t.files.full()
	t.mu.Unlock()
	if !full {
		return nil
	}
	// Memory stays bounded however many files a task touches: totals go into the log, and old names are forgotten.
	// The kernel can still use one of those only if it holds it now, or has put it in a ring.
	held, err := t.kernel.HeldNames()
	if err = errors.Join(err, t.capture.rings.Drain()); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.log.putTotals(&t.totals)
	t.files.age(held)
	return t.kernel.ResendNames()
}

// finish ends the log, and returns its losses.
func (t *task) finish(remains *loader.Remains, skipped int64, whole bool) tracelog.Losses {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.finished = true
	for i := range remains.Events {
		t.addLeftover(&remains.Events[i])
	}
	for i := range remains.Tallies {
		t.addTally(&remains.Tallies[i])
	}
	for _, tally := range remains.Unattributed {
		t.totals.addUnattributed(tally.Op, tally.Counts)
	}
	t.log.putTotals(&t.totals)
	t.blindSpots.addRemains(t.header.Probes, remains)

	footer := tracelog.Footer{End: remains.LastExit + t.toWall, Exit: t.reported, Events: t.log.events, BlindSpots: t.blindSpots.list()}
	footer.Losses = tracelog.Losses{
		Events: t.log.lost, Unattributed: t.totals.unattributed, UntracedThreads: remains.UntracedThreads, Unobserved: skipped + remains.Unobserved,
	}
	if footer.Exit == nil {
		footer.Exit = remains.Exit
	}
	if remains.Exit == nil || remains.Running > 0 {
		footer.End = monotonicNow() + t.toWall
	}
	if whole {
		t.log.putFooter(&t.header, &footer)
	}
	// The rings of the job's other steps may keep the task itself for a while.
	t.files, t.totals, t.log = fileTable{}, totals{}, log{}
	return footer.Losses
}
