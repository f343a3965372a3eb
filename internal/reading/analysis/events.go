package analysis

import (
	"math"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// logState is the summarizer's state for the log that it is reading.
type logState struct {
	header     *tracelog.Header
	machine    string
	span       span // within the chosen time
	spanIsDark bool // only part of the log is chosen, and calls in that part may have no event
	task       *actor
	members    map[int32]*member
	recent     *member
	taskPhase  string
	taskMarked int64
	timelines  [everyLane + 1]timeline
	bursts     burstFinder
	operations [math.MaxUint8 + 1]timer
	uses       map[*tracelog.File]*fileUse
	cursors    map[cursorKey]*cursor
	sites      map[*tracelog.Stack]*CallSite
}

// fileUse accumulates one log's events on one name of a file.
type fileUse struct {
	profiler
	ends     [2]int64 // the offsets at which the last read and write ended, by any thread
	ahead    int64    // bytes that read-ahead fetched and the program has not read yet
	isData   bool     // and so it can be in a burst
	sessions *sessions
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

const majorFault = 2 // in the Arg of a fault

func (t *summarizer) enter(log int) {
	if t.now != nil {
		return
	}
	l := t.logs[log]
	t.now = &logState{header: l.header, machine: l.machine, span: l.span.within(t.window), task: new(actor), members: map[int32]*member{},
		bursts: newBurstFinder(t.Wall), uses: map[*tracelog.File]*fileUse{}, cursors: map[cursorKey]*cursor{}, sites: map[*tracelog.Stack]*CallSite{}}
	t.now.taskMarked = t.now.span.first
	t.now.member(tracelog.None)
	for i := range t.now.timelines {
		t.now.timelines[i].longest = int64(t.Wall / resolution)
	}
}

func (t *summarizer) Begin([]*tracelog.Header, int64, int64) {}

func (t *summarizer) Events(log int, events []tracelog.Event) {
	t.enter(log)
	now := t.now
	for i := range events {
		e := &events[i]
		if beginsPhase(e) {
			now.mark(e)
		}
		if !e.Op.Kind().IsIO() {
			continue
		}
		m := now.member(e.Rank)
		now.task.cover(e, now.span)
		m.cover(e, now.span)
		m.now.cover(e, now.span)
		t.slowest.consider(e, now.header, t.origin)
		switch {
		case e.Op.Kind() == tracelog.OpKindCopy:
			t.addCopy(e, m)
		case e.Flags&firstNotPicked == 0:
			t.addCall(e, e, m)
		}
	}
}

func (t *summarizer) addCopy(e *tracelog.Event, m *member) {
	read, write := e.SplitCopy()
	if e.Flags&firstNotPicked == 0 {
		t.addCall(&read, e, m)
	}
	if e.Flags&secondNotPicked == 0 {
		t.addCall(&write, e, m)
	}
}

// addCall counts an event, or one side of a copy. Both sides take the whole copy's span.
func (t *summarizer) addCall(e, whole *tracelog.Event, m *member) {
	now, call := t.now, &tracelog.Total{File: e.File, Op: e.Op, Counts: e.Counts()}
	u := now.use(e.File)
	c := sample{timing: timing{span: spanOf(whole).within(now.span), lane: noLane}}
	returned := e.Flags&tracelog.InFlight == 0
	if returned {
		now.describe(&c, e, call, u)
		if c.lane != noLane && whole.Duration == 0 && (whole.File.IsStream() || whole.File2.IsStream()) || e.File.IsStream() {
			c.span, c.bytes, c.untimedBytes = span{c.first, c.first}, 0, c.bytes
		}
	}
	now.time(&c.timing, u, m)
	if !returned {
		return
	}
	u.addShape(&c)
	m.now.addShape(&c)
	now.task.calls++
	m.calls++
	m.now.sums.add(call)
	now.operations[call.Op].add(&timing{span: c.span, lane: noLane, load: c.load, summed: c.summed})
	t.latencies[call.Op].add(call.Time)
	if u.isData {
		now.bursts.add(u, call, &c.timing)
	}
	if e.Errno != 0 {
		t.failures.add(e.Errno.String(), call.File, 1, call.Time)
	}
	if e.Stack != nil && len(e.Stack.Frames) > 0 {
		t.site(e.Stack).add(call)
	}
}

func (l *logState) use(f *tracelog.File) *fileUse {
	u := l.uses[f]
	if u == nil {
		u = &fileUse{isData: hasWholePath(f) && !f.IsStream() && !IsStartUpPath(f.Path)}
		l.uses[f] = u
	}
	return u
}

// time passes a call to the stopwatches of its file, rank, phase and task, and to the log's timelines.
func (l *logState) time(c *timing, u *fileUse, m *member) {
	c.load = u.timer.all.uncovered(c.span)
	l.timelines[everyLane].add(c.span, c.load)
	if c.lane != noLane {
		c.laneLoad = u.timer.lane(c.lane).uncovered(c.span)
		l.timelines[c.lane].add(c.span, c.laneLoad)
	}
	u.timer.add(c)
	m.timer.add(c)
	m.now.timer.add(c)
	l.task.timer.add(c)
}

// laneOf returns the lane of a call, and the bytes that it moved there.
func (u *fileUse) laneOf(e *tracelog.Event) (lane, int64) {
	written := u.flows[writing] != nil
	switch e.Op {
	case tracelog.OpRead:
		return readLane, max(e.Bytes, 0)
	case tracelog.OpWrite:
		return writeLane, max(e.Bytes, 0)
	case tracelog.OpFault:
		if e.Storage > 0 || e.Arg > 0 && e.Arg&majorFault != 0 {
			return faultLane, max(e.Storage, 0)
		}
	case tracelog.OpSync:
		// Another task may have written the file, unless this one reads it or syncs it through a mapping.
		others := e.File == nil || e.Call == tracelog.CallSyncfs ||
			e.File.Kind != tracelog.KindDirectory && u.flows[reading] == nil && e.Call != tracelog.CallMsync
		if written || others {
			return writeLane, 0
		}
	case tracelog.OpClose: // NFS flushes here
		if written {
			return writeLane, 0
		}
	}
	return noLane, 0
}

// describe fills in the sample of a call that returned.
func (l *logState) describe(c *sample, e *tracelog.Event, call *tracelog.Total, u *fileUse) {
	c.direction, c.summed, c.size, c.pattern, c.cache = directionOf(e.Op), call.Time, uncounted, uncounted, uncounted
	if c.lane, c.bytes = u.laneOf(e); e.Op == tracelog.OpSync {
		c.synced = call.Time
	}
	if e.Op == tracelog.OpClose {
		delete(l.cursors, cursorKey{u, e.TID})
	}
	// The read that finds the end of a file says nothing of sizes or patterns.
	if c.direction == noDirection || call.Bytes == 0 {
		return
	}
	c.size = SizeBin(call.Bytes)
	if e.Offset != tracelog.None {
		c.pattern = l.pattern(u, e.TID, c.direction, e.Offset, call.Bytes)
	}
	if c.direction == reading {
		u.measureCache(c, e, call)
	}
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
