package loader

import (
	"cmp"
	"errors"
	"math"
	"unsafe"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

func setFilters(entry *baseTask, settings TaskSettings) {
	o, s := settings.Options, &entry.Settings
	for op := range 64 {
		if o.Level != LevelTerse && o.Keeps(tracelog.Op(op).Class()) {
			s.Ops |= 1 << op
		}
	}
	s.MinDuration, s.MinSize, s.ErrorsOnly = uint64(o.Slow), uint64(o.Size), o.Errors
	s.ByPath = len(o.Paths)+len(o.Skips) > 0
	s.Selective = s.MinDuration > 0 || s.MinSize > 0 || s.ErrorsOnly || s.ByPath
	// The flight recorder needs a task's events in order, which takes a single ring and no batches.
	if s.Unbatched = o.Last > 0; s.Unbatched {
		s.FirstRing, s.RingCount = s.FirstRing+entry.Serial%s.RingCount, 1
	}
	s.StackDepth = uint32(o.Stack)
	s.NoticeAfter = uint64(cmp.Or(settings.NoticeAfter, math.MaxInt64))
	for _, errno := range settings.NoticeErrors {
		s.NoticeErrors[int(errno/64)%len(s.NoticeErrors)] |= 1 << (errno % 64)
	}
	if o.Paused {
		entry.Paused = 1
	}
}

// keeps applies the kernel's event filter, except for paths, to a request that never completed.
func (entry *baseTask) keeps(e *Event) bool {
	s := &entry.Settings
	return entry.Paused == 0 && s.Ops>>e.Op&1 != 0 && s.MinDuration == 0 && !s.ErrorsOnly && (s.MinSize == 0 || e.Size >= int64(s.MinSize))
}

// SetPaused turns the task's events off or on. While they are off, operations are still added to the totals.
func (k *Task) SetPaused(paused bool) error {
	var value uint32
	if paused {
		value = 1
	}
	return k.store(unsafe.Offsetof(baseTask{}.Paused), value)
}

// KeepOnlyTotals turns the task's events off for good.
func (k *Task) KeepOnlyTotals() error {
	ops := unsafe.Offsetof(baseTask{}.Settings) + unsafe.Offsetof(baseTask{}.Settings.Ops)
	return errors.Join(k.store(ops, 0), k.store(ops+4, 0))
}

// Mute tells the kernel to aggregate a name's operations in counters instead of sending them as events. It applies only
// if the options have Paths or Skips. The kernel can lose the entry, so the caller must still filter events.
func (k *Task) Mute(name NameID) error {
	muted, key := k.tracer.maps[baseMapMuted], uint64(name)^uint64(k.id)
	return muted.Put(uint32(key>>32)%muted.MaxEntries(), key)
}
