//go:build linux

package fakekernel

import (
	"os"
	"slices"

	"github.com/hpc-iotrace/iotrace/loader"
)

// Task implements collector.KernelTask, and has the methods that script its records. The kernel's mutex guards it.
type Task struct {
	kernel *Kernel
	id     loader.TaskID
	rings  *rings

	final              loader.Remains
	blocked            *loader.Event
	muted              []loader.NameID
	paused, onlyTotals bool
}

func (t *Task) locked(f func()) {
	t.kernel.mu.Lock()
	defer t.kernel.mu.Unlock()
	f()
}

// ID implements collector.KernelTask.
func (t *Task) ID() loader.TaskID { return t.id }

// Adopt implements collector.KernelTask.
func (t *Task) Adopt(*os.File, loader.Mode) (err error) {
	t.locked(func() { err = t.kernel.failure("Adopt") })
	return err
}

// MapCgroup implements collector.KernelTask.
func (*Task) MapCgroup(loader.Cgroup) error { return nil }

// SetPaused implements collector.KernelTask.
func (t *Task) SetPaused(paused bool) error {
	t.locked(func() { t.paused = paused })
	return nil
}

// KeepOnlyTotals implements collector.KernelTask.
func (t *Task) KeepOnlyTotals() error {
	t.locked(func() { t.onlyTotals = true })
	return nil
}

// Mute implements collector.KernelTask.
func (t *Task) Mute(name loader.NameID) error {
	t.locked(func() { t.muted = append(slices.Clip(t.muted), name) })
	return nil
}

// HeldNames implements collector.KernelTask.
func (t *Task) HeldNames() (names []loader.NameID, _ error) {
	t.locked(func() {
		for _, counter := range t.final.Tallies {
			names = append(names, counter.Name)
		}
	})
	return names, nil
}

// ResendNames implements collector.KernelTask. A script sends its names itself.
func (*Task) ResendNames() error { return nil }

// SendsEvents reports whether an operation on a name would be an event, and not only counted.
func (t *Task) SendsEvents(name loader.NameID) (sends bool) {
	t.locked(func() { sends = !t.paused && !t.onlyTotals && !slices.Contains(t.muted, name) })
	return sends
}
