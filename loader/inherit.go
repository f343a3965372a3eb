package loader

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
)

// inherit takes over the tasks of an earlier process. Its programs stay attached until no task is open, so that no
// call is missed or seen twice.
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
			t.tasks[slot] = &Task{tracer: t, id: TaskID(entry.Issued), slot: slot, uid: entry.Settings.Uid, epoch: entry.NameEpoch}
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

// Tasks returns the open tasks. After [Load], they are those that an earlier process left in [Config.PinDir], and some
// that it had closed. Close those that are not wanted.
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

// DroppedForeignPins reports whether [Load] found tasks of a release whose maps it cannot read, and ended them.
func (t *Tracer) DroppedForeignPins() bool { return t.foreign }

// RingPlace says which of the node's rings are a job's.
type RingPlace struct{ First, Count, Size int }

// Place returns what [Tracer.ResumeRings] needs.
func (r *Rings) Place() RingPlace { return RingPlace{r.first, len(r.rings), r.size} }

// ResumeRings reads rings from where an earlier process stopped.
func (t *Tracer) ResumeRings(place RingPlace, newSink func() Sink) (*Rings, error) {
	if err := t.claimRingSlots(place); err != nil {
		return nil, err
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

func (t *Tracer) claimRingSlots(place RingPlace) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := place.First; i < place.First+place.Count; i++ {
		if i < 0 || i >= len(t.ringSlots) || t.ringSlots[i] {
			return fmt.Errorf("ring %d cannot be resumed", i)
		}
		t.ringSlots[i] = true
	}
	return nil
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

// Leave stops reading the rings, and leaves them and their records to a later process.
func (r *Rings) Leave() error {
	var errs []error
	for _, ring := range r.rings {
		errs = append(errs, ring.close())
	}
	return errors.Join(errs...)
}
