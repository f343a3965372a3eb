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

// allowThreads sets a user's limit of threads, which all of their tasks share, unless it is already set.
func (t *Tracer) allowThreads(uid uint32) error {
	if uid == 0 || t.userThreads == 0 {
		return nil
	}
	return ignore(t.maps[baseMapSpareThreads].Update(uid, uint64(t.userThreads), ebpf.UpdateNoExist), ebpf.ErrKeyExist)
}

// forgetUser undoes allowThreads, unless the user has an open task. The caller holds mu.
func (t *Tracer) forgetUser(uid uint32) error {
	if slices.ContainsFunc(t.tasks, func(k *Task) bool { return k != nil && k.uid == uid }) {
		return nil
	}
	return ignore(t.maps[baseMapSpareThreads].Delete(uid), ebpf.ErrKeyNotExist)
}

// scanThreads visits a copy of each followed thread's state.
func (t *Tracer) scanThreads(visit func(*baseThread)) error {
	var thread baseThread
	var errs []error
	err := scan(t.maps[baseMapThreadSlots], func(tid, slot *uint32) {
		if err := t.maps[baseMapThreads].Lookup(slot, &thread); err != nil {
			errs = append(errs, err)
		} else if thread.Member.Tid == *tid {
			visit(&thread)
		}
	})
	return errors.Join(append(errs, err)...)
}

func (thread *baseThread) task() TaskID { return TaskID(thread.Member.Origin.Task) }

// forget stops following a thread of a stopped task, and adds its counts to the task's.
func (t *Tracer) forget(thread *baseThread) error {
	_, err := t.commands[baseProgForget].Run(&ebpf.RunOptions{Context: [2]uint64{uint64(thread.Member.Tid), uint64(thread.task())}})
	return err
}
