package analysis

import (
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// logState is what the tally knows of the log whose events are coming.
type logState struct {
	header     *tracelog.Header
	span       span
	task       *actor
	ranks      map[int32]*actor
	phase      *phaseTally
	phaseStart int64
	uses       map[*tracelog.File]*use
	cursors    map[cursorKey]*cursor
	sites      map[*tracelog.Stack]*CallSite
}

// use is what one log's events did to one name of a file.
type use struct {
	shape
	ends  [2]int64 // of the last read and write, by any thread
	ahead int64    // bytes that were fetched and not read yet
}

type cursorKey struct {
	use *use
	tid int32
}

// cursor is where a thread last read and wrote in a file.
type cursor [2]struct {
	end, gap int64
	known    bool
}

// mostCached bounds the tables that can be forgotten at little cost.
const mostCached = 1 << 17

func (t *tally) enter(log int) {
	if t.now != nil {
		return
	}
	s := t.sources[log]
	t.now = &logState{header: s.log.Header(), span: s.span, task: new(actor), ranks: map[int32]*actor{}, phaseStart: s.span.first,
		uses: map[*tracelog.File]*use{}, cursors: map[cursorKey]*cursor{}, sites: map[*tracelog.Stack]*CallSite{}}
	t.enterPhase("", s.span.first)
}

func (t *tally) Begin([]*tracelog.Header, int64, int64) {}

func (t *tally) Events(log int, events []tracelog.Event) {
	t.enter(log)
	now := t.now
	for i := range events {
		e := &events[i]
		if beginsPhase(e) {
			t.enterPhase(e.Text, e.Start)
		}
		if !e.Op.Kind().IsIO() {
			continue
		}
		now.task.cover(e, now.span)
		now.phase.cover(e, now.span)
		var rank *actor
		if e.Rank != tracelog.None {
			rank = entry(now.ranks, e.Rank)
			rank.cover(e, now.span)
		}
		t.slowest.consider(e, now.header, t.origin)
		if e.Op.Kind() == tracelog.OpKindCopy {
			read, write := e.SplitCopy()
			t.addCall(&read, rank)
			t.addCall(&write, rank)
		} else {
			t.addCall(e, rank)
		}
	}
}

// addCall takes an event, or one side of a copy.
func (t *tally) addCall(e *tracelog.Event, rank *actor) {
	if e.Flags&tracelog.InFlight != 0 || !t.query.Filter.picksFile(e.File) {
		return
	}
	now, call := t.now, &tracelog.Total{File: e.File, Op: e.Op, Counts: e.Counts()}
	u := entry(now.uses, call.File)
	c := now.sample(e, call, u)
	u.add(&c)
	now.task.count(&c)
	if rank != nil {
		rank.count(&c)
	}
	now.phase.count(&c)
	now.phase.sums.add(call)
	t.latencies[call.Op].add(call.Time)
	if e.Errno != 0 {
		t.failures.add(e.Errno.String(), call.File, 1, call.Time)
	}
	if e.Stack != nil && len(e.Stack.Frames) > 0 {
		t.site(e.Stack).add(call)
	}
}

func (l *logState) sample(e *tracelog.Event, call *tracelog.Total, u *use) sample {
	c := sample{direction: directionOf(e.Op), duration: call.Time, size: uncounted, pattern: uncounted, cache: uncounted}
	if e.Op == tracelog.OpClose {
		delete(l.cursors, cursorKey{u, e.TID})
	}
	// The read that finds the end of a file says nothing of sizes or patterns.
	if c.direction == noDirection || call.Bytes == 0 {
		return c
	}
	c.size = sizeBin(call.Bytes)
	if e.Offset != tracelog.None {
		c.pattern = l.pattern(u, e.TID, c.direction, e.Offset, call.Bytes)
	}
	if c.direction == reading {
		u.judgeCache(&c, e, call)
	}
	return c
}

// pattern goes by the thread's last access and by anyone's, so that threads which each scan a part of a file, and
// threads which take turns at one scan, are both sequential.
func (l *logState) pattern(u *use, tid int32, k direction, offset, bytes int64) int {
	if len(l.cursors) > mostCached {
		clear(l.cursors)
	}
	last := &entry(l.cursors, cursorKey{u, tid})[k]
	pattern, gap := random, offset-last.end
	switch {
	case gap == 0 || offset == u.ends[k]:
		pattern = sequential
	case !last.known:
		pattern = uncounted
	case gap == last.gap:
		pattern = strided
	}
	last.end, last.gap, last.known, u.ends[k] = offset+bytes, gap, true, offset+bytes
	return pattern
}

// entry returns the value for key, which it makes if need be.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	value := m[key]
	if value == nil {
		value = new(V)
		m[key] = value
	}
	return value
}

// phaseTally is one phase across all tasks.
type phaseTally struct {
	actor
	sums    Sums
	wall    time.Duration
	began   int64
	tasks   int
	lastLog *tracelog.Header
}

func beginsPhase(e *tracelog.Event) bool {
	return e.Op == tracelog.OpMark && e.Arg == tracelog.MarkText
}

func (t *tally) enterPhase(name string, at int64) {
	now := t.now
	at = min(max(at, now.span.first), now.span.last)
	now.leavePhase(at)
	phase := entry(t.phases, name)
	if phase.tasks == 0 || at < phase.began {
		phase.began = at
	}
	if phase.lastLog != now.header {
		phase.lastLog = now.header
		phase.tasks++
	}
	now.phase, now.phaseStart, phase.covered = phase, at, at
}

// leavePhase lets the phase last as long as the calls that began in it.
func (l *logState) leavePhase(at int64) {
	if l.phase != nil {
		l.phase.wall += span{l.phaseStart, max(at, l.phase.covered)}.length()
	}
}
