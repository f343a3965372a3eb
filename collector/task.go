package collector

import (
	"errors"
	"slices"
	"sync"
	"time"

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
	recorder   recorder
	conditions []repeats
	reported   *tracelog.Exit // by the launcher
	live       liveTask

	journal  journal
	withheld int64 // events that the kernel kept, and that were not meant for the log after all
	outage   outage
	ending   *ending
}

func newTask(c *Capture, id loader.TaskID, header tracelog.Header, journalPath string) *task {
	return &task{
		id: id, capture: c, header: header, toWall: header.Clock.Wall - header.Clock.Monotonic,
		files: newFileTable(), journal: journal{path: journalPath}, live: liveTask{retired: Mounts{}},
	}
}

func (t *task) startLog(out Output, at position) {
	// Totals must never be behind the events that they count.
	t.log.beforeChunk = func() { t.save(false) }
	t.log.start(out, &t.header, t.capture.step.Options.Cap(), at)
}

// addEvent takes an event that stands for so many of those that the kernel counted as kept.
func (t *task) addEvent(raw *loader.Event, kept int64) {
	e := &raw.Event
	e.Start += t.toWall
	if e.Op == tracelog.OpMark {
		t.addMark(e, kept)
		return
	}
	var first, second *file
	if e.Flags&tracelog.Private == 0 {
		first, second = t.files.get(raw.Name), t.files.get(raw.Name2)
	}
	e.File, e.File2, e.Stack = first.public(), second.public(), t.files.stack(raw.StackID)
	if e.Op == tracelog.OpSymlink {
		e.File2 = linkTarget(e.File, e.File2)
	}
	if first == nil || !first.countsFetches {
		e.Storage = tracelog.None
	}
	t.tally(raw, first, second)
	o := &t.capture.step.Options
	switch {
	case e.Op == tracelog.OpLost || e.Flags&tracelog.InFlight != 0:
		t.write(e, kept)
	case raw.Unkept || len(o.Paths)+len(o.Skips) > 0 && !t.passesPaths(raw, first, second):
		t.withheld += kept
	case o.Last > 0:
		t.withheld += kept
		t.recorder.add(e, o.Last)
	default:
		t.write(e, kept)
	}
	if t.capture.step.Notices.concern(e) {
		t.noticeEvent(e)
		if slices.Contains(dumpErrors, e.Errno) {
			t.dump()
		}
	}
}

// tally adds an event to the totals.
func (t *task) tally(raw *loader.Event, first, second *file) {
	e := &raw.Event
	// Nearly every event is one more read or write of its file, and is worth counting without a call.
	if r := first.row(e.Op, e.Rank); r != nil && first.dirty && first.layoutAt == 0 && e.Flags == 0 && e.Errno == 0 && (e.Op == tracelog.OpRead || e.Op == tracelog.OpWrite) {
		r.Calls++
		r.Bytes += max(e.Bytes, 0)
		r.Storage += max(e.Storage, 0)
		r.Time += e.Duration - e.Duration%tracelog.Tick
		return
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
}

// write puts an event in the log, unless that has reached its cap.
func (t *task) write(e *tracelog.Event, kept int64) {
	if t.log.add(e, kept) {
		return
	}
	t.withheld += kept
	if t.blindSpots[blindCapped] == 0 {
		t.blindSpots.add(blindCapped, 1)
		if !t.finished {
			t.capture.collector.logError("capping a log", t.kernel.KeepOnlyTotals())
		}
		t.notice(condition{event: "capped"}, options.Warning, 1, nil)
	}
}

func (t *task) now() int64 { return monotonicNow() + t.toWall }

func (t *task) wants(name loader.NameID) bool {
	return !name.Pseudo() || t.capture.step.Options.Level == options.Verbose
}

// addLeftover adds an event that did not come through a ring, and so not past the kernel's filter.
func (t *task) addLeftover(e *loader.Event) {
	if e.Op == tracelog.OpLost {
		t.addEvent(e, e.Arg)
	} else if t.wants(e.Name) || e.Name2 != 0 && t.wants(e.Name2) {
		t.addEvent(e, 0)
	}
}

func (t *task) addTally(tally *loader.Tally) {
	t.count(t.files.get(tally.Name), tally.Op, tally.Rank, tally.Counts)
}

func (t *task) count(f *file, op tracelog.Op, rank int32, counts tracelog.Counts) {
	if f == nil || !f.countsFetches {
		counts.Storage = 0
	}
	t.totals.add(f, op, rank, counts)
	t.journal.touch(f)
	if f != nil && f.layoutAt != 0 {
		t.countTowardsLayout(f, counts.Bytes)
	}
	if op == tracelog.OpMmap {
		t.blindSpots.addMappings(t.header.Probes, f, counts)
	}
}

// refresh brings the log up to date. It takes mu itself.
func (t *task) refresh() error {
	t.mu.Lock()
	t.tellRepeats(t.capture.step.Notices.Interval)
	t.log.flush()
	if t.journal.changed {
		t.save(false)
	}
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
	t.save(false)
	t.retireTotals()
	t.journal.totalsAt = time.Now()
	t.files.age(held)
	return t.kernel.ResendNames()
}
