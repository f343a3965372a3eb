package analysis

import (
	"math"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// span is an interval of time, in nanoseconds since the Unix epoch.
type span struct{ first, last int64 }

func spanOf(e *tracelog.Event) span { return span{e.Start, e.Start + int64(max(e.Duration, 0))} }

func (s span) length() time.Duration { return time.Duration(max(s.last-s.first, 0)) }

func (s span) join(other span) span { return span{min(s.first, other.first), max(s.last, other.last)} }

func (s span) within(bounds span) span {
	first := max(s.first, bounds.first)
	return span{first, max(min(s.last, bounds.last), first)}
}

// actor accumulates the events of a task, a rank or a phase, from which its Activity is computed.
type actor struct {
	profiler
	calls   int64
	active  span // from its first call to its last; valid only if seen is true
	seen    bool
	covered int64                              // the latest end of its calls so far
	busy    [tracelog.OpKindCopy]time.Duration // by kind
}

// cover adds to the busy time the part of a call that lies in bounds and overlaps no earlier call. Calls must come in
// start order.
func (a *actor) cover(e *tracelog.Event, bounds span) {
	call := spanOf(e)
	a.see(call)
	fresh := call.within(span{max(bounds.first, a.covered), bounds.last})
	if fresh.length() == 0 {
		return
	}
	a.covered = fresh.last
	if kind := e.Op.Kind(); kind != tracelog.OpKindCopy {
		a.busy[kind] += fresh.length()
		return
	}
	read, write := (&tracelog.Event{Duration: fresh.length()}).SplitCopy()
	a.busy[tracelog.OpKindRead] += read.Duration
	a.busy[tracelog.OpKindWrite] += write.Duration
}

func (a *actor) see(s span) {
	if !a.seen {
		a.active, a.seen = s, true
	}
	a.active = a.active.join(s)
}

// busyPart returns the Busy of a part of a log, which only its events can tell. If dark, some calls may have none.
func (a *actor) busyPart(wall time.Duration, dark bool) Busy {
	busy := Busy{Wall: wall, Read: a.busy[tracelog.OpKindRead], Write: a.busy[tracelog.OpKindWrite],
		Meta: a.busy[tracelog.OpKindMeta], Sync: a.busy[tracelog.OpKindSync], LowerBound: dark && a.seen, NotKnown: dark && !a.seen}
	busy.setShare()
	return busy
}

// spreadOver returns a Busy whose parts add up to elapsed, in the proportions of the summed durations.
func spreadOver(sums *Sums, elapsed, wall time.Duration) Busy {
	part := func(d time.Duration) time.Duration {
		return time.Duration(float64(d) * (float64(elapsed) / float64(max(sums.Time, 1))))
	}
	busy := Busy{Wall: wall, Read: part(sums.ReadTime), Write: part(sums.WriteTime), Meta: part(sums.MetaTime), Sync: part(sums.SyncTime)}
	busy.setShare()
	return busy
}

// activity computes the Activity of a task or rank in one log, without its profile. If some of the calls in sums have
// no event, it estimates the busy time from the sums.
func (a *actor) activity(sums *Sums, log *logState, origin int64) (activity Activity) {
	wall := log.span.length()
	if activity.Busy = a.busyPart(wall, log.spanIsDark); a.calls < sums.Calls {
		activity.Busy = spreadOver(sums, min(sums.Time, wall), wall)
		activity.Busy.Estimated = true
	}
	if a.seen {
		activity.Start, activity.End = time.Duration(a.active.first-origin), time.Duration(a.active.last-origin)
	}
	return activity
}

// merge adds the Busy of another rank.
func (b *Busy) merge(other *Busy) {
	if *b == (Busy{}) || b.Wall == 0 && other.Wall > 0 {
		*b = *other
		return
	}
	if other.Wall == 0 {
		return
	}
	b.Busiest = max(b.Busiest, b.Share, other.Busiest, other.Share)
	b.LowerBound = b.LowerBound || other.LowerBound || b.NotKnown != other.NotKnown
	b.NotKnown = b.NotKnown && other.NotKnown
	b.Wall += other.Wall
	b.Read += other.Read
	b.Write += other.Write
	b.Meta += other.Meta
	b.Sync += other.Sync
	b.Estimated = b.Estimated || other.Estimated
	b.setShare()
}

func (b *Busy) setShare() {
	if b.Wall > 0 {
		b.Share = min(float64(b.Time())/float64(b.Wall), 1)
	}
}

// spread needs at least one value.
func spread(values []int64) Spread {
	s, n := Spread{Min: slices.Min(values), Max: slices.Max(values)}, float64(len(values))
	var sum, squares float64
	for _, v := range values {
		sum += float64(v)
	}
	s.Mean = sum / n
	for _, v := range values {
		squares += (float64(v) - s.Mean) * (float64(v) - s.Mean)
	}
	if s.Mean > 0 {
		s.CV = math.Sqrt(squares/n) / s.Mean
	}
	return s
}
