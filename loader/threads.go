package loader

import (
	"errors"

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
