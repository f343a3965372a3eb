package loader

import (
	"errors"
	"slices"

	"github.com/cilium/ebpf"
)

func (t *Tracer) freeAllSlots() error {
	free := t.maps[baseMapFreeSlots]
	for slot := range free.MaxEntries() {
		if err := free.Put(nil, &slot); err != nil {
			return err
		}
	}
	return nil
}

// allowThreads gives a user's first task the threads that all of theirs share.
func (t *Tracer) allowThreads(uid uint32) error {
	if uid == 0 || t.userThreads == 0 {
		return nil
	}
	if err := t.maps[baseMapSpareThreads].Update(uid, uint64(t.userThreads), ebpf.UpdateNoExist); !errors.Is(err, ebpf.ErrKeyExist) {
		return err
	}
	return nil
}

// forgetUser undoes allowThreads, unless the user has an open task. It needs mu held.
func (t *Tracer) forgetUser(uid uint32) error {
	if slices.ContainsFunc(t.tasks, func(k *Task) bool { return k != nil && k.uid == uid }) {
		return nil
	}
	if err := t.maps[baseMapSpareThreads].Delete(uid); !errors.Is(err, ebpf.ErrKeyNotExist) {
		return err
	}
	return nil
}

// scanThreads visits a copy of each followed thread's state.
func (t *Tracer) scanThreads(visit func(*baseThread)) error {
	var thread baseThread
	var errs []error
	err := scan(t.maps[baseMapThreadSlots], func(tid, slot *uint32) {
		if err := t.maps[baseMapThreads].Lookup(slot, &thread); err != nil {
			errs = append(errs, err)
		} else if thread.Tid == *tid {
			visit(&thread)
		}
	})
	return errors.Join(append(errs, err)...)
}

func (t *Tracer) forget(thread *baseThread) error {
	_, err := t.commands[baseProgForget].Run(&ebpf.RunOptions{Context: [2]uint64{uint64(thread.Tid), uint64(thread.Origin.Task)}})
	return err
}
