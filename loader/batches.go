package loader

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// flushBatches moves the events that wait on any processor into their rings, if wanted accepts the ring. It interrupts
// only processors that have such events.
func (t *Tracer) flushBatches(wanted func(ring int) bool) error {
	var head [unsafe.Offsetof(baseBatch{}.Events)]byte
	for i := range t.maps[baseMapBatches].MaxEntries() {
		if _, err := t.batches.ReadAt(head[:], int64(i)*int64(unsafe.Sizeof(baseBatch{}))); err != nil {
			return err
		}
		count := binary.NativeEndian.Uint16(head[unsafe.Offsetof(baseBatch{}.Count):])
		ring := binary.NativeEndian.Uint32(head[unsafe.Offsetof(baseBatch{}.Ring):])
		// A program that is changing a batch may be about to change its ring too, so flush that batch anyway.
		if count == 0 || !wanted(int(ring)) && head[unsafe.Offsetof(baseBatch{}.Busy)] == 0 {
			continue
		}
		if err := t.flushProcessor(i / uint32(baseLaneLANE_COUNT)); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tracer) flushProcessor(cpu uint32) error {
	options := &ebpf.RunOptions{Flags: unix.BPF_F_TEST_RUN_ON_CPU, CPU: cpu}
	for {
		// On the caller's own processor the kernel leaves interrupts on. A flush from another could then cut into
		// this one, and both would send the batch.
		t.flushing.Lock()
		busy, err := t.commands[baseProgFlushHere].Run(options)
		t.flushing.Unlock()
		if err != nil {
			return fmt.Errorf("flushing the events of processor %d: %w", cpu, err)
		}
		if busy == 0 {
			return nil
		}
	}
}
