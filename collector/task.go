package collector

import (
	"errors"
	"slices"
	"sync"

	"github.com/hpc-iotrace/iotrace/internal/node/logfile"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// task receives one task's records from all rings, and passes each to the parts that deal with it. Its methods need mu
// held unless they say otherwise.
type task struct {
	id      loader.TaskID
	kernel  KernelTask
	capture *Capture
	header  tracelog.Header
	toWall  int64 // turns a time on the monotonic clock into wall time

	mu       sync.Mutex
	finished bool
	taskState
	files      fileTable
	aggregator aggregator
	filter     pathFilter
	links      taskLinks
	held       []heldEvent
	outline    outline
	recorder   recorder
	notifier   notifier
	log        taskLog
	journal    journal
	live       liveTask
}

// taskState is the part of a task that every entry of its journal repeats.
type taskState struct {
	Withheld   int64 // events that the kernel kept, and that a filter here or the flight recorder then left out
	BlindSpots blindSpots
	Matched    []string       // the patterns of path= that have matched a file
	Unfollowed int64          // events that were filtered before their links were looked up
	Reported   *tracelog.Exit // by the launcher
	Outage     outage
	Ending     *ending
}

func newTask(c *Capture, id loader.TaskID, header tracelog.Header, journalPath string) *task {
	t := &task{
		id: id, capture: c, header: header, toWall: header.Clock.Wall - header.Clock.Monotonic,
		files: newFileTable(), journal: journal{path: journalPath},
	}
	o, mounts := &c.step.Options, c.mountsOf(&t.header)
	t.aggregator = aggregator{
		verbose: o.Level == options.Verbose, probes: header.Probes, journal: &t.journal, blindSpots: &t.BlindSpots, links: &t.links,
		layouts: layoutFinder{log: &t.log, budget: &c.layouts, enabled: c.step.FindsLayouts},
	}
	t.filter = pathFilter{keep: newPatterns(o.Paths), skip: newPatterns(o.Skips), links: c.links, mute: func(name loader.NameID) {
		c.collector.logError("muting a file", t.kernel.Mute(name))
	}}
	if c.step.FindsLinks {
		t.links.finder = c.links
	}
	t.recorder = recorder{limit: o.Last}
	t.notifier = notifier{Notices: &c.step.Notices, header: &t.header, mounts: mounts, now: t.now, log: &t.log}
	t.live = liveTask{mounts: mounts, retired: Mounts{}, shown: Mounts{}}
	// After a kill, the totals must not be behind the events in the log.
	t.log.beforeFlush = func() { t.save(false) }
	return t
}

// startLog opens the task's log, which continues from a checkpoint unless that is zero.
func (t *task) startLog(open func(LogSettings) Log, from Checkpoint) {
	step := &t.capture.step
	t.log.start(open(LogSettings{
		Header: &t.header, Cap: step.Options.Cap(), NoticeOfCap: logfile.CapSeverity.Reaches(step.Notices.Threshold), OnCap: t.onCap,
	}), from)
}

// onCap takes mu itself.
func (t *task) onCap() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.finished {
		t.capture.collector.logError("capping a log", t.kernel.KeepOnlyTotals())
	}
	t.notifier.tell(logfile.CapSeverity, logfile.CapNotice(&t.header, t.now()).Text)
}

// now returns the wall time. It needs no lock.
func (t *task) now() int64 { return t.capture.collector.kernel.Now() + t.toWall }

// addEvent takes an event. kept is the number of events that it stands for in the kernel's count of kept events.
func (t *task) addEvent(raw *loader.Event, kept int64) {
	e := &raw.Event
	e.Start += t.toWall
	if e.Op == tracelog.OpMark {
		t.addMark(e, kept)
		return
	}
	first, second := t.files.name(raw)
	stack := t.files.stack(raw.StackID)
	t.aggregator.addEvent(raw, first, second)
	if second != nil {
		t.links.addName(second)
	}
	if e.Op == tracelog.OpSymlink && e.Errno == 0 && e.Flags == 0 {
		t.links.addSymlink(first, e.File2)
	}
	switch {
	case e.Op == tracelog.OpLost || e.Flags&tracelog.InFlight != 0:
		t.log.add(e, stack, kept)
	case raw.Unkept:
		t.withhold(e, kept)
	case !t.hold(raw, first, second, stack, kept):
		t.keepOrWithhold(raw, first, second, stack, kept)
	}
	if t.notifier.concerns(e) {
		t.notifier.addEvent(e)
		if slices.Contains(dumpErrors, e.Errno) {
			t.dump()
		}
	}
}

// keepOrWithhold applies path=, skip= and last=.
func (t *task) keepOrWithhold(raw *loader.Event, first, second *file, stack *Stack, kept int64) {
	switch {
	case !t.filter.passes(raw, first, second):
		t.withhold(&raw.Event, kept)
	case t.recorder.limit > 0:
		t.withhold(&raw.Event, kept)
		t.recorder.add(&raw.Event, stack)
	default:
		t.log.add(&raw.Event, stack, kept)
	}
}

func (t *task) addMark(e *tracelog.Event, kept int64) {
	if e.Arg == tracelog.MarkDump {
		t.dump()
	}
	t.log.add(e, nil, kept)
}

// addLeftover adds an event that was read from the kernel's maps. Unlike those in a ring, it is not filtered yet.
func (t *task) addLeftover(e *loader.Event) {
	if e.Op == tracelog.OpLost {
		t.addEvent(e, e.Arg)
	} else if t.aggregator.wantsEvent(e) {
		t.addEvent(e, 0)
	}
}

// save appends what has changed to the journal. If that fails, the task is still traced, but cannot be resumed.
func (t *task) save(suspended bool) {
	entry := journalEntry{
		Task: t.id, Time: t.now(), Generation: t.log.Generation, NoFile: t.aggregator.noFile, State: t.taskState, Suspended: suspended,
		Outline: t.outline.Outline,
	}
	t.capture.collector.logError("saving a task's state for the next daemon", t.journal.save(&entry, &t.header, &t.files, &t.log))
}

// flushTotals moves the totals from memory into the log.
func (t *task) flushTotals() {
	t.live.retire(&t.aggregator.totals)
	t.log.putTotals(&t.aggregator.totals)
}

// refresh brings the log and the journal up to date. It takes mu itself.
func (t *task) refresh() error {
	t.mu.Lock()
	t.links.markStreams()
	t.releaseOld()
	t.notifier.reportRepeats(t.notifier.Interval)
	t.log.flush(false)
	if t.journal.changed {
		t.save(false)
	}
	full := t.files.full()
	t.mu.Unlock()
	if !full {
		return nil
	}
	// To bound memory however many files a task touches, the totals go into the log and unused names are forgotten.
	// The kernel can still refer to such a name only if it holds it now, or has already put it in a ring.
	held, err := t.kernel.HeldNames()
	if err = errors.Join(err, t.capture.rings.Drain()); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.releaseHeld(len(t.held)) // totals must follow the events that they count
	t.filter.noteMatches(&t.files, &t.Matched)
	t.save(false)
	t.flushTotals()
	t.files.age(held)
	return t.kernel.ResendNames()
}
