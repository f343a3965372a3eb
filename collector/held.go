package collector

import (
	"time"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// An event waits for its links to be looked up only within these bounds.
const (
	maxHeld    = 1 << 14
	maxHeldFor = 5 * time.Second
)

// heldEvent is an event that cannot be filtered or logged until the link finder has done a job.
type heldEvent struct {
	raw           loader.Event
	first, second *file
	stack         *Stack
	kept          int64
	job, since    int64
}

// hold keeps an event back if it has to wait, and reports whether it did.
func (t *task) hold(raw *loader.Event, first, second *file, stack *Stack, kept int64) bool {
	finder := t.capture.links
	if finder == nil || len(t.held) == 0 && !t.filter.isOn() && raw.Flags&tracelog.Interrupted == 0 {
		return false
	}
	t.releaseHeld(len(t.held) - maxHeld + 1)
	job := max(t.filter.awaits(first), t.filter.awaits(second))
	if raw.Op == tracelog.OpOpen && raw.Flags&tracelog.Interrupted != 0 {
		job = finder.queued.Load() // it may be a named pipe
	}
	// The flight recorder needs its events in order.
	if job <= finder.done.Load() && (len(t.held) == 0 || t.recorder.limit == 0) {
		return false
	}
	t.held = append(t.held, heldEvent{*raw, first, second, stack, kept, job, t.now()})
	return true
}

// releaseHeld passes on the events that need wait no longer, and at least the oldest so many.
func (t *task) releaseHeld(atLeast int) {
	for ; len(t.held) > 0; atLeast-- {
		h := &t.held[0]
		if h.job > t.capture.links.done.Load() {
			if atLeast <= 0 {
				return
			}
			if t.filter.isOn() {
				t.Unfollowed++
			}
		}
		if h.raw.Op == tracelog.OpOpen {
			t.links.markStreams()
		}
		t.keepOrWithhold(&h.raw, h.first, h.second, h.stack, h.kept)
		t.held = t.held[1:]
	}
	t.held = nil
}

// releaseOld is releaseHeld for the events that have waited too long.
func (t *task) releaseOld() {
	old := 0
	for now := t.now(); old < len(t.held) && now-t.held[old].since >= int64(maxHeldFor); {
		old++
	}
	t.releaseHeld(old)
}

// dump writes out the flight recorder, with the events that were still to enter it.
func (t *task) dump() {
	if t.recorder.limit > 0 {
		t.releaseHeld(len(t.held))
		t.recorder.dump(&t.log)
	}
}
