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
		options := &ebpf.RunOptions{Flags: unix.BPF_F_TEST_RUN_ON_CPU, CPU: i / uint32(baseLaneLANE_COUNT)}
		for busy := uint32(1); busy != 0; {
			var err error
			if busy, err = t.commands[baseProgFlushHere].Run(options); err != nil {
				return fmt.Errorf("flushing the events of processor %d: %w", options.CPU, err)
			}
		}
	}
	return nil
}
