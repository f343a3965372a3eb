//go:build linux

package fakekernel

import (
	"hash/fnv"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// ID returns the id of a path's name.
func ID(path string) loader.NameID {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(path))
	id := loader.NameID(hash.Sum64())
	for id.Pseudo() {
		id >>= 1
	}
	return id
}

func (t *Task) send(record func(loader.Sink)) { t.rings.records = append(t.rings.records, record) }

func (t *Task) sendEvent(e loader.Event) {
	t.send(func(sink loader.Sink) { sink.Events([]loader.Event{e}) })
}

// Drain delivers the records of the task's job, as the ring readers do between two flushes.
func (t *Task) Drain() { _ = t.rings.Drain() }

// Name sends the name of a regular file, whose first folder is a mount point.
func (t *Task) Name(path string) {
	parts := strings.Split(path[1:], "/")
	slices.Reverse(parts)
	name := loader.Name{
		Task: t.id, ID: ID(path), Walked: true, Text: []byte(strings.Join(parts, "\x00") + "\x00"), BelowMount: len(parts) - 1,
		FSType: []byte("ext4"), Kind: tracelog.KindRegular,
	}
	t.locked(func() { t.send(func(sink loader.Sink) { sink.Name(&name) }) })
}

// NameArgument sends an absolute path as a call gave it.
func (t *Task) NameArgument(path string) {
	t.locked(func() {
		t.send(func(sink loader.Sink) { sink.Name(&loader.Name{Task: t.id, ID: ID(path), Text: []byte(path)}) })
	})
}

// Call returns an operation on a path that begins now and moves some bytes.
func (t *Task) Call(op tracelog.Op, path string, bytes int64) loader.Event {
	e := loader.Event{Event: tracelog.NewEvent(op, t.kernel.Now()), Task: t.id, Name: ID(path)}
	e.PID, e.TID, e.Size, e.Bytes = 100, 100, bytes, bytes
	return e
}

// Do counts an operation as the kernel does, and sends it as an event or as a counter.
func (t *Task) Do(e loader.Event) {
	asEvent := t.SendsEvents(e.Name)
	t.locked(func() {
		if t.final.Operations++; asEvent {
			t.final.Kept++
			t.sendEvent(e)
		} else {
			t.send(func(sink loader.Sink) { sink.Tally(new(counter(e, 1))) })
		}
	})
}

// Write does some writes of equal size. It does not send the file's name.
func (t *Task) Write(path string, calls int, bytes int64) {
	for range calls {
		t.Do(t.Call(tracelog.OpWrite, path, bytes))
	}
}

func counter(e loader.Event, calls int64) loader.Tally {
	return loader.Tally{Task: e.Task, Name: e.Name, Op: e.Op, Rank: e.Rank, Counts: tracelog.Counts{Calls: calls, Bytes: calls * e.Bytes}}
}

// Fate is what becomes of the counter of operations whose events found the ring full.
type Fate int

// The fates.
const (
	SentLater    Fate = iota // the thread sends it, and the lost event, once there is room
	LeftInKernel             // both are in the task's final state
	Unattributed             // likewise, but there was no room to keep the file
)

// Drop does some writes whose events are lost.
func (t *Task) Drop(path string, calls, bytes int64, fate Fate) {
	count := counter(t.Call(tracelog.OpWrite, path, bytes), calls)
	gap := loader.Event{Event: tracelog.NewEvent(tracelog.OpLost, t.kernel.Now()), Task: t.id}
	gap.Arg = calls
	t.locked(func() {
		final := &t.final
		final.Operations, final.Kept = final.Operations+calls, final.Kept+calls
		switch fate {
		case SentLater:
			t.sendEvent(gap)
			t.send(func(sink loader.Sink) { sink.Tally(&count) })
		case LeftInKernel:
			final.Events, final.Tallies = append(slices.Clip(final.Events), gap), append(slices.Clip(final.Tallies), count)
		case Unattributed:
			final.Events, final.Unattributed = append(slices.Clip(final.Events), gap), append(slices.Clip(final.Unattributed), count)
		}
	})
}

// Block begins a call that does not return until Unblock.
func (t *Task) Block(e loader.Event) {
	e.Flags |= tracelog.InFlight
	t.locked(func() { t.blocked = &e })
}

// Unblock completes the blocked call.
func (t *Task) Unblock() {
	var e loader.Event
	t.locked(func() { e, t.blocked = *t.blocked, nil })
	e.Flags &^= tracelog.InFlight
	t.Do(e)
}

// Exit ends the task's last thread.
func (t *Task) Exit(exit tracelog.Exit) {
	t.locked(func() { t.final.Exit, t.final.LastExit = &exit, t.kernel.Now() })
}
