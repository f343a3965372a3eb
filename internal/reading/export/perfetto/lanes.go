package perfetto

import (
	"container/heap"
	"fmt"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// thread lays out one thread's events, which come in order of their start. Slices on a track must nest, so asynchronous
// requests, and calls that begin inside another call but end after it, go on additional tracks, called lanes.
type thread struct {
	name   string
	parent uint64
	track  uint64  // zero until it is needed
	open   []int64 // the end times of the slices still open on track, outermost first
	lanes  lanes
}

func newThread(parent uint64, pid, tid int32) *thread {
	if pid == tid {
		return &thread{parent: parent, name: fmt.Sprintf("pid %d", pid)}
	}
	return &thread{parent: parent, name: fmt.Sprintf("pid %d tid %d", pid, tid)}
}

func (t *thread) ownTrack(enc *encoder) uint64 {
	if t.track == 0 {
		t.track = enc.track(t.parent, t.name)
	}
	return t.track
}

// place returns the track for the slice of e.
func (t *thread) place(enc *encoder, e *tracelog.Event) uint64 {
	end := e.Start + int64(e.Duration)
	for len(t.open) > 0 && t.open[len(t.open)-1] <= e.Start {
		t.open = t.open[:len(t.open)-1]
	}
	async := e.Call == tracelog.CallIoUring || e.Call == tracelog.CallLibaio
	if !async && (len(t.open) == 0 || end <= t.open[len(t.open)-1]) {
		t.open = append(t.open, end)
		return t.ownTrack(enc)
	}
	if len(t.lanes) == 0 || t.lanes[0].end > e.Start {
		// Perfetto's UI stacks tracks of one name in one row.
		track := enc.track(t.parent, t.name+" async")
		heap.Push(&t.lanes, lane{track, end})
		return track
	}
	track := t.lanes[0].track
	t.lanes[0].end = end
	heap.Fix(&t.lanes, 0)
	return track
}

type lane struct {
	track uint64
	end   int64
}

// lanes is a min-heap by the time at which a lane becomes free.
type lanes []lane

func (l *lanes) Len() int           { return len(*l) }
func (l *lanes) Less(i, j int) bool { return (*l)[i].end < (*l)[j].end }
func (l *lanes) Swap(i, j int)      { (*l)[i], (*l)[j] = (*l)[j], (*l)[i] }
func (l *lanes) Push(x any)         { *l = append(*l, x.(lane)) }

func (l *lanes) Pop() any {
	last := (*l)[len(*l)-1]
	*l = (*l)[:len(*l)-1]
	return last
}
