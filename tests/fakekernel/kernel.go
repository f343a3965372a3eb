//go:build linux

// Package fakekernel stands in for the kernel in the unit tests of the collector and the daemon. A test scripts each
// task's records, and can lose, delay or reorder them. It needs no privilege and no BPF.
package fakekernel

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/loader"
)

// Kernel implements collector.Kernel. Its clock follows package time, so it works with testing/synctest.
type Kernel struct {
	collector.Kernel

	mu       sync.Mutex
	boot     time.Time
	tasks    map[loader.TaskID]*Task
	rings    map[loader.RingPlace]*rings
	lastTask loader.TaskID
	lastRing int
	failures map[string]error
}

// New returns a kernel with no tasks.
func New() *Kernel {
	return &Kernel{
		boot: time.Now().Add(-time.Hour), tasks: map[loader.TaskID]*Task{}, rings: map[loader.RingPlace]*rings{}, failures: map[string]error{},
	}
}

// Clone returns what the pins would keep if the collector were killed now: the tasks, and the records not read yet.
func (k *Kernel) Clone() *Kernel {
	k.mu.Lock()
	defer k.mu.Unlock()
	clone := New()
	clone.boot, clone.lastTask, clone.lastRing = k.boot, k.lastTask, k.lastRing
	for place, r := range k.rings {
		clone.rings[place] = &rings{kernel: clone, place: place, records: slices.Clone(r.records)}
	}
	for id, t := range k.tasks {
		copied := *t
		copied.kernel, copied.rings = clone, clone.rings[t.rings.place]
		clone.tasks[id] = &copied
	}
	return clone
}

// FailOnce makes the next call of a method fail: OpenRings, ResumeRings, OpenTask, Adopt or StopTasks.
func (k *Kernel) FailOnce(method string, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.failures[method] = err
}

func (k *Kernel) failure(method string) error {
	defer delete(k.failures, method)
	return k.failures[method]
}

// Held returns how many tasks and sets of rings are open.
func (k *Kernel) Held() (tasks, rings int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.tasks), len(k.rings)
}

// Open returns the open tasks, oldest first.
func (k *Kernel) Open() (tasks []*Task) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(k.tasks)) {
		tasks = append(tasks, k.tasks[id])
	}
	return tasks
}

// Now implements collector.Kernel.
func (k *Kernel) Now() int64 { return int64(time.Since(k.boot)) }

// Probes implements collector.Kernel.
func (*Kernel) Probes() []string { return []string{loader.ProbeSyscalls} }

// Skipped implements collector.Kernel.
func (*Kernel) Skipped() int64 { return 0 }

// OpenRings implements collector.Kernel.
func (k *Kernel) OpenRings(count, size int, newSink func() loader.Sink) (collector.Rings, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.failure("OpenRings"); err != nil {
		return nil, err
	}
	r := &rings{kernel: k, place: loader.RingPlace{First: k.lastRing, Count: count, Size: size}, sink: newSink()}
	k.rings[r.place], k.lastRing = r, k.lastRing+count
	return r, nil
}

// ResumeRings implements collector.Kernel.
func (k *Kernel) ResumeRings(place loader.RingPlace, newSink func() loader.Sink) (collector.Rings, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r := k.rings[place]
	if err := k.failure("ResumeRings"); err != nil {
		return nil, err
	} else if r == nil || r.sink != nil {
		return nil, errors.New("these rings are gone, or have a reader")
	}
	r.sink = newSink()
	return r, nil
}

// FreeUnclaimedRings implements collector.Kernel.
func (k *Kernel) FreeUnclaimedRings() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	maps.DeleteFunc(k.rings, func(_ loader.RingPlace, r *rings) bool { return r.sink == nil })
	return nil
}

// OpenTask implements collector.Kernel.
func (k *Kernel) OpenTask(r collector.Rings, settings loader.TaskSettings) (collector.KernelTask, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.failure("OpenTask"); err != nil {
		return nil, err
	}
	k.lastTask++
	k.tasks[k.lastTask] = &Task{kernel: k, id: k.lastTask, rings: r.(*rings), onlyTotals: settings.Options.Level == loader.LevelTerse}
	return k.tasks[k.lastTask], nil
}

// Tasks implements collector.Kernel.
func (k *Kernel) Tasks() (tasks []collector.KernelTask) {
	for _, t := range k.Open() {
		tasks = append(tasks, t)
	}
	return tasks
}

// HasThreads implements collector.Kernel.
func (k *Kernel) HasThreads(tasks ...collector.KernelTask) (bool, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.ContainsFunc(tasks, func(t collector.KernelTask) bool { return t.(*Task).final.Exit == nil }), nil
}

// Pending implements collector.Kernel.
func (k *Kernel) Pending(before int64, tasks ...collector.KernelTask) (events []loader.Event, _ error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, t := range tasks {
		if e := t.(*Task).blocked; e != nil && e.Start < before {
			events = append(events, *e)
		}
	}
	return events, nil
}

// Peek implements collector.Kernel.
func (k *Kernel) Peek(tasks ...collector.KernelTask) (map[loader.TaskID]*loader.Remains, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	states := map[loader.TaskID]*loader.Remains{}
	for _, t := range tasks {
		state := t.(*Task).final
		state.Events = slices.Clone(state.Events)
		states[t.ID()] = &state
	}
	return states, nil
}

// StopTasks implements collector.Kernel.
func (k *Kernel) StopTasks(tasks ...collector.KernelTask) (map[loader.TaskID]*loader.Remains, error) {
	states, _ := k.Peek(tasks...)
	k.mu.Lock()
	defer k.mu.Unlock()
	return states, k.failure("StopTasks")
}

// ReleaseTasks implements collector.Kernel.
func (k *Kernel) ReleaseTasks(tasks ...collector.KernelTask) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, t := range tasks {
		delete(k.tasks, t.ID())
	}
	return nil
}
