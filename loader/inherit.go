package loader

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
)

// inherit takes over the tasks that an earlier process pinned. That process's programs stay attached until no task is
// open, because replacing them could miss a call or record it twice.
func (t *Tracer) inherit() (err error) {
	if t.links, err = t.pins.links(); err != nil {
		return err
	}
	if t.inheritedProbes, err = t.pins.probes(); err != nil {
		return err
	}
	for _, l := range t.links {
		info, err := l.Info()
		if err != nil {
			return err
		}
		program, err := ebpf.NewProgramFromID(info.Program)
		if err != nil {
			return err
		}
		t.inherited[info.Program] = program
	}
	for slot := range t.tasks {
		var entry baseTask
		if err := t.maps[baseMapTasks].Lookup(uint32(slot), &entry); err != nil {
			return err
		}
		if entry.Issued != 0 {
			t.tasks[slot] = &Task{tracer: t, id: TaskID(entry.Issued), slot: slot, uid: entry.Settings.Uid, epoch: entry.NameEpoch, halfStopped: entry.Serial == 0}
			t.opened = max(t.opened, entry.Issued)
			t.open++
		}
	}
	return take(t.maps[baseMapCgroups], func(key *baseCgroupKey, id *uint32) bool {
		task := t.tasks[int(*id)%len(t.tasks)]
		if task == nil || task.id != TaskID(*id) {
			return true
		}
		task.cgroups = append(task.cgroups, *key)
		return false
	})
}

// Tasks returns the open tasks. Just after [Load], these are the tasks that an earlier process left in [Config.PinDir],
// which can include some that it had already closed. Close those that are not wanted.
func (t *Tracer) Tasks() map[TaskID]*Task {
	t.mu.Lock()
	defer t.mu.Unlock()
	tasks := map[TaskID]*Task{}
	for _, task := range t.tasks {
		if task != nil {
			tasks[task.id] = task
		}
	}
	return tasks
}

// DroppedForeignPins reports whether [Load] found tasks pinned by a release with a different map layout. It cannot take
// those over, so it ended them.
func (t *Tracer) DroppedForeignPins() bool { return t.foreign }

// RingPlace says which of the node's rings belong to a job, and their size in bytes.
type RingPlace struct{ First, Count, Size int }

// Place returns what a later process must pass to [Tracer.ResumeRings] to read these rings.
func (r *Rings) Place() RingPlace { return RingPlace{r.first, len(r.rings), r.size} }

// ResumeRings reads rings from where an earlier process stopped.
func (t *Tracer) ResumeRings(place RingPlace, newSink func() Sink) (*Rings, error) {
	if !t.claimRingSlots(place.First, place.Count) {
		return nil, fmt.Errorf("cannot resume %d rings from number %d: they are in use or do not exist", place.Count, place.First)
	}
	r := &Rings{tracer: t, first: place.First, size: place.Size, rings: make([]*ring, place.Count)}
	for i := range r.rings {
		var buffer *ebpf.Map
		err := t.maps[baseMapRings].Lookup(uint32(r.first+i), &buffer)
		if err == nil {
			r.rings[i], err = readRing(buffer, newSink())
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("resuming ring %d: %w", r.first+i, err), r.Close())
		}
	}
	return r, nil
}

// FreeUnclaimedRings frees the rings of an earlier process that were not resumed.
func (t *Tracer) FreeUnclaimedRings() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var errs []error
	for slot, claimed := range t.ringSlots {
		var id uint32
		if rings := t.maps[baseMapRings]; !claimed && rings.Lookup(uint32(slot), &id) == nil {
			errs = append(errs, rings.Delete(uint32(slot)))
		}
	}
	return errors.Join(errs...)
}

// Leave stops reading the rings but does not free them, so that a later process can resume them.
func (r *Rings) Leave() error { return each(r.rings, (*ring).close) }
