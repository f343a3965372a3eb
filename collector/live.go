package collector

import (
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Live is how a capture stands. Its counts are never ahead of the truth, and never less than at the look before.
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

type liveCapture struct {
	readMounts sync.Once
	mounts     filesystem.Mounts
	files      map[string]LiveFile // guarded by the collector's looking
}

// liveTask is guarded by its task's mu.
type liveTask struct {
	retired Mounts // totals that have gone into the log; also decides which mounts are told apart
	shown   Mounts // the most that a look has seen
	losses  tracelog.Losses
}

// look is one task's part of a look under way.
type look struct {
	*task
	mounts Mounts
	lost   int64
	calls  []loader.Event
}

// Look returns how the captures stand, in their order. Without detail it leaves out files and calls in flight.
//
// Counts move from the kernel to the collector. Reading them in the opposite order misses those that move meanwhile,
// until the next look, but counts none twice.
func (c *Collector) Look(detail bool, captures ...*Capture) ([]Live, error) {
	if len(captures) == 0 {
		return nil, nil
	}
	c.looking.Lock()
	defer c.looking.Unlock()
	lives, looks := make([]Live, len(captures)), make([][]*look, len(captures))
	byID := map[loader.TaskID]*look{}
	var kernel []*loader.Task
	var errs []error
	for i, capture := range captures {
		capture.whileOpen(func() {
			lives[i].RingFill = capture.rings.Fill()
			errs = append(errs, capture.rings.Drain())
		})
		for _, t := range capture.snapshot() {
			l := t.beginLook(detail)
			looks[i], byID[t.id], kernel = append(looks[i], l), l, append(kernel, t.kernel)
		}
	}
	held, err := c.tracer.Peek(kernel...)
	errs = append(errs, err)
	now := monotonicNow()
	if detail {
		pending, err := c.tracer.Pending(now, kernel...)
		errs = append(errs, err)
		for _, e := range pending {
			byID[e.Task].calls = append(byID[e.Task].calls, e)
		}
	}
	for i, capture := range captures {
		// This brings the names of what the kernel held.
		open := capture.whileOpen(func() { errs = append(errs, capture.rings.Drain()) })
		for _, l := range looks[i] {
			if !open {
				held[l.id] = nil
			}
			lives[i].Tasks = append(lives[i].Tasks, l.end(held[l.id], detail, now))
		}
		if detail && open {
			lives[i].Files = capture.busiestFiles(looks[i])
		}
	}
	return lives, errors.Join(errs...)
}

// whileOpen keeps the capture from ending, and its rings from going, during do. It reports whether it called that.
func (c *Capture) whileOpen(do func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		do()
	}
	return !c.closed
}

// Final returns the figures of a capture that has ended.
func (c *Capture) Final() (live Live) {
	for _, t := range c.snapshot() {
		live.Tasks = append(live.Tasks, (&look{task: t}).end(nil, false, 0))
	}
	return live
}

func (t *task) beginLook(detail bool) *look {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := &look{task: t, mounts: Mounts{}, lost: t.log.Lost}
	maps.Copy(l.mounts, t.live.retired)
	t.sumByMount(l.mounts)
	if detail {
		for f := range t.files.all() {
			if f.live != nil || len(f.rows) > 0 {
				f.watch().now = f.watch().retired.Plus(sumOfRows(f.rows).figures())
			}
		}
	}
	return l
}

// end adds what the kernel held, if the task was still open.
func (l *look) end(held *loader.Remains, detail bool, now int64) LiveTask {
	l.mu.Lock()
	defer l.mu.Unlock()
	live := LiveTask{Task: l.header.Task}
	if held != nil && !l.finished {
		l.addHeld(held, detail)
		for i := range l.calls {
			e := &l.calls[i]
			if !l.wants(e.Name) && (e.Name2 == 0 || !l.wants(e.Name2)) {
				continue
			}
			call := Call{Op: e.Op, Age: time.Duration(now - e.Start)}
			if f := l.files.peek(e.Name); f != nil && e.Flags&tracelog.Private == 0 {
				call.Path = f.Path
			}
			live.InFlight = append(live.InFlight, call)
		}
	}
	l.show(l.mounts)
	live.Mounts, live.Losses = maps.Clone(l.live.shown), l.live.losses
	return live
}

func (l *look) addHeld(held *loader.Remains, detail bool) {
	for _, tally := range held.Tallies {
		f, sums := l.files.peek(tally.Name), sumOf(tally.Op, tally.Counts)
		l.addByMount(l.mounts, f, sums)
		if detail && f != nil {
			f.watch().now = f.watch().now.Plus(sums.figures())
		}
	}
	losses := tracelog.Losses{Events: l.lost, Unobserved: held.Unobserved, UntracedThreads: held.UntracedThreads}
	for _, tally := range held.Unattributed {
		l.addByMount(l.mounts, nil, sumOf(tally.Op, tally.Counts))
		losses.Unattributed += tally.Calls
	}
	for i := range held.Events {
		losses.Events += held.Events[i].Arg
	}
	l.showLosses(losses)
}

func (t *task) show(mounts Mounts) {
	if t.live.shown == nil {
		t.live.shown = Mounts{}
	}
	for mount, sums := range mounts {
		t.live.shown[mount] = sums.atLeast(t.live.shown[mount])
	}
}

func (t *task) showLosses(now tracelog.Losses) {
	l := &t.live.losses
	l.Events, l.Unattributed = max(l.Events, now.Events), max(l.Unattributed, now.Unattributed)
	l.Unobserved, l.UntracedThreads = max(l.Unobserved, now.Unobserved), max(l.UntracedThreads, now.UntracedThreads)
}

func (t *task) addByMount(mounts Mounts, f *file, sums Sums) {
	if sums != (Sums{}) {
		mounts.add(t.live.retired.place(t.capture.mountOf(f, &t.header)), sums)
	}
}

func (t *task) sumByMount(mounts Mounts) {
	for _, f := range t.totals.files {
		t.addByMount(mounts, f, sumOfRows(f.rows))
	}
	t.addByMount(mounts, nil, sumOfRows(t.totals.noFile))
}

// retireTotals moves the totals into the log, and keeps of them what a look needs.
func (t *task) retireTotals() {
	// While nobody looks, only a file this busy is worth remembering.
	const busy = 100
	for _, f := range t.totals.files {
		sums := sumOfRows(f.rows)
		t.addByMount(t.live.retired, f, sums)
		if figures := sums.figures(); f.live != nil || figures.Operations >= busy {
			f.watch().retired = f.watch().retired.Plus(figures)
		}
	}
	t.addByMount(t.live.retired, nil, sumOfRows(t.totals.noFile))
	t.log.putTotals(&t.totals)
}
