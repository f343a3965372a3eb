package analysis

import (
	"math"
	"time"
)

// A lane is a set of calls whose elapsed time is measured together.
type lane int

const (
	readLane  lane = iota
	writeLane      // with the syncs and closes that flush the writes
	faultLane      // faults that fetched from storage
	everyLane
	noLane = everyLane // of a call that is in none of the first three
)

// leastCovered is the share of some calls' time or bytes that must have events, for their elapsed time to be known.
const leastCovered = 0.9

// timing is what one call adds to a timer.
type timing struct {
	span
	lane lane
	// load and laneLoad are the part of the call that overlaps no earlier call of this log on its file: of any kind,
	// and in its lane.
	load, laneLoad int64
	bytes          int64
	untimedBytes   int64 // moved by a call whose time cannot be told from waiting for a stream
	summed, synced time.Duration
}

// stopwatch measures the time in which any of some calls was in progress. It is exact for the calls of one log, which
// it gets in start order. Merged stopwatches no longer know how their calls overlap, and ask the job's timeline.
type stopwatch struct {
	span
	sum, most int64 // over the stopwatches that were merged
	load      int64
}

// uncovered returns the part of a call that overlaps no earlier one.
func (w *stopwatch) uncovered(call span) int64 {
	if w.sum == 0 {
		return int64(call.length())
	}
	return int64(span{max(call.first, w.last), call.last}.length())
}

func (w *stopwatch) add(call span, load int64) {
	fresh := w.uncovered(call)
	if w.load += load; fresh == 0 {
		return
	}
	if w.sum == 0 {
		w.first = call.first
	}
	w.last, w.sum = call.last, w.sum+fresh
	w.most = w.sum
}

func (w *stopwatch) merge(other *stopwatch) {
	switch {
	case other.sum == 0:
	case w.sum == 0:
		*w = *other
	default:
		*w = stopwatch{w.join(other.span), w.sum + other.sum, max(w.most, other.most), w.load + other.load}
	}
}

// elapsed assumes that the calls overlap as much as all of the job's did in the same span. That is exact if they are
// all of those, or if nothing overlaps.
func (w *stopwatch) elapsed(job *clock, l lane) time.Duration {
	if w.sum == w.most {
		return time.Duration(w.sum)
	}
	busy, load := job[l].during(w.span)
	estimate := math.Round(busy * min(float64(w.load)/max(load, 1), 1))
	return time.Duration(max(min(int64(estimate), w.sum), w.most))
}

// clock holds the job's timeline of each lane.
type clock [everyLane + 1]jobTimeline

// timer has the stopwatches of a row, such as a file or a rank.
type timer struct {
	all    stopwatch
	summed time.Duration // of the events, to compare with the totals
	lanes  [everyLane]*laneTimer
}

type laneTimer struct {
	stopwatch
	bytes, untimedBytes int64
	synced              time.Duration // of all syncs, whether or not they flush writes
}

func (t *timer) lane(l lane) *laneTimer {
	if t.lanes[l] == nil {
		t.lanes[l] = new(laneTimer)
	}
	return t.lanes[l]
}

func (t *timer) add(c *timing) {
	t.all.add(c.span, c.load)
	if t.summed += c.summed; c.synced > 0 {
		t.lane(writeLane).synced += c.synced
	}
	if c.lane != noLane {
		l := t.lane(c.lane)
		l.add(c.span, c.laneLoad)
		l.bytes, l.untimedBytes = l.bytes+c.bytes, l.untimedBytes+c.untimedBytes
	}
}

// mergeAll is merge without the lanes.
func (t *timer) mergeAll(other *timer) {
	t.all.merge(&other.all)
	t.summed += other.summed
}

func (t *timer) merge(other *timer) {
	t.mergeAll(other)
	for i, from := range other.lanes {
		if from != nil {
			into := t.lane(lane(i))
			into.merge(&from.stopwatch)
			into.bytes, into.untimedBytes, into.synced = into.bytes+from.bytes, into.untimedBytes+from.untimedBytes, into.synced+from.synced
		}
	}
}

func covers[N ~int64](part, whole N) bool { return float64(part) >= leastCovered*float64(whole) }

// elapsed returns the time in which any call was in progress, or 0 if too many of the calls in sums have no event.
func (t *timer) elapsed(sums *Sums, job *clock) time.Duration {
	if !covers(t.summed, sums.Time) {
		return 0
	}
	return t.all.elapsed(job, everyLane)
}

// rate returns the elapsed time of a lane and its bytes per second, or 0 and nil if these are not known.
func (t *timer) rate(l lane, sums *Sums, job *clock) (time.Duration, *float64) {
	own, bytes := t.lanes[l], [...]int64{sums.BytesRead, sums.BytesWritten, sums.FaultStorage.Bytes}[l]
	if own == nil || !covers(own.bytes+own.untimedBytes, bytes) || l == writeLane && !covers(own.synced, sums.SyncTime) {
		return 0, nil
	}
	elapsed := own.elapsed(job, l)
	if own.bytes == 0 && bytes > 0 {
		return elapsed, nil
	}
	return elapsed, perSecond(own.bytes, elapsed)
}

func perSecond(bytes int64, took time.Duration) *float64 {
	if took <= 0 {
		return nil
	}
	return new(math.Round(float64(bytes) / took.Seconds()))
}
