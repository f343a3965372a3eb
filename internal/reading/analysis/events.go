package analysis

import (
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// logState is the summarizer's state for the log that it is reading.
type logState struct {
	header     *tracelog.Header
	span       span
	task       *actor
	ranks      map[int32]*actor
	phase      *phaseBuilder
	phaseStart int64
	uses       map[*tracelog.File]*fileUse
	cursors    map[cursorKey]*cursor
	sites      map[*tracelog.Stack]*CallSite
}

// fileUse accumulates one log's events on one name of a file.
type fileUse struct {
	profiler
	ends  [2]int64 // the offsets at which the last read and write ended, by any thread
	ahead int64    // bytes that read-ahead fetched and the program has not read yet
}

type cursorKey struct {
	use *fileUse
	tid int32
}

// cursor is where a thread last read and wrote in a file.
type cursor [2]struct {
	end, gap int64
	known    bool
}

// mostCached bounds the maps that are only caches. A full one is cleared, at little cost in accuracy or time.
const mostCached = 1 << 17

func (t *summarizer) enter(log int) {
	if t.now != nil {
		return
	}
	l := t.logs[log]
	t.now = &logState{header: l.header, span: l.span, task: new(actor), ranks: map[int32]*actor{}, phaseStart: l.span.first,
		uses: map[*tracelog.File]*fileUse{}, cursors: map[cursorKey]*cursor{}, sites: map[*tracelog.Stack]*CallSite{}}
	t.enterPhase("", l.span.first)
}

func (t *summarizer) Begin([]*tracelog.Header, int64, int64) {}

func (t *summarizer) Events(log int, events []tracelog.Event) {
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

// addCall counts an event, or one side of a copy.
func (t *summarizer) addCall(e *tracelog.Event, rank *actor) {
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

func (l *logState) sample(e *tracelog.Event, call *tracelog.Total, u *fileUse) sample {
	c := sample{direction: directionOf(e.Op), duration: call.Time, size: uncounted, pattern: uncounted, cache: uncounted}
	if e.Op == tracelog.OpClose {
		delete(l.cursors, cursorKey{u, e.TID})
	}
	// The read that finds the end of a file says nothing of sizes or patterns.
	if c.direction == noDirection || call.Bytes == 0 {
		return c
	}
	c.size = SizeBin(call.Bytes)
	if e.Offset != tracelog.None {
		c.pattern = l.pattern(u, e.TID, c.direction, e.Offset, call.Bytes)
	}
	if c.direction == reading {
		u.measureCache(&c, e, call)
	}
	return c
}

// pattern classifies an access as sequential, strided or random. It compares the offset with the thread's last access
// and with the last of any thread. So threads that each scan a part of a file are sequential, and so are threads that
// take turns in one scan.
func (l *logState) pattern(u *fileUse, tid int32, k direction, offset, bytes int64) int {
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

// entry returns the value for key, and first adds a zero value if there is none.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	value := m[key]
	if value == nil {
		value = new(V)
		m[key] = value
	}
	return value
}

// phaseBuilder accumulates one phase across all tasks.
type phaseBuilder struct {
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

func (t *summarizer) enterPhase(name string, at int64) {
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

// leavePhase ends the current phase at that time, or later if a call that began in the phase was still running.
func (l *logState) leavePhase(at int64) {
	if l.phase != nil {
		l.phase.wall += span{l.phaseStart, max(at, l.phase.covered)}.length()
	}
}
