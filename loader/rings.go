package loader

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// The bounds of [Tracer.OpenRings].
const (
	MinRingSize = 64 << 10
	MaxRingSize = 1 << 30
	MaxRings    = 64
)

// pollInterval bounds how long a record waits: the programs wake a reader only when its ring is filling up.
const pollInterval = 100 * time.Millisecond

// Rings are the ring buffers that carry the records of one job. Each thread always uses the same one.
type Rings struct {
	tracer *Tracer
	first  int // in the map of rings
	size   int
	rings  []*ring
}

// OpenRings makes count rings of size bytes, a power of two. Each is read by a goroutine into a sink of its own.
func (t *Tracer) OpenRings(count, size int, newSink func() Sink) (*Rings, error) {
	if count < 1 || count > MaxRings || size < MinRingSize || size > MaxRingSize || size&(size-1) != 0 {
		return nil, fmt.Errorf("cannot make %d rings of %d bytes: the count must be from 1 to %d, and the size a power of two from %d to %d",
			count, size, MaxRings, MinRingSize, MaxRingSize)
	}
	first := 0
	for !t.claimRingSlots(first, count) {
		if first++; first == len(t.ringSlots) {
			return nil, fmt.Errorf("this node has no room for %d more rings, because it traces too many jobs; try again when one has ended", count)
		}
	}
	r := &Rings{tracer: t, first: first, size: size, rings: make([]*ring, count)}
	// Each change to a map of maps waits for an RCU grace period; made together, they share one.
	var group errgroup.Group
	for i := range r.rings {
		sink := newSink()
		group.Go(func() error {
			buffer, err := newRingMap(size)
			if err != nil {
				return err
			}
			if r.rings[i], err = readRing(buffer, sink); err != nil {
				return err
			}
			return t.maps[baseMapRings].Put(uint32(first+i), r.rings[i].buffer)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, errors.Join(fmt.Errorf("making the ring buffers: %w", err), r.Close())
	}
	return r, nil
}

// claimRingSlots marks count slots from first as used: all of them, or none if any is missing or taken.
func (t *Tracer) claimRingSlots(first, count int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if first < 0 || count < 0 || first+count > len(t.ringSlots) || slices.Contains(t.ringSlots[first:first+count], true) {
		return false
	}
	for i := range count {
		t.ringSlots[first+i] = true
	}
	return true
}

// Drain returns once the sinks have received every record that was produced before the call.
func (r *Rings) Drain() error {
	if err := r.tracer.flushBatches(func(ring int) bool { return ring >= r.first && ring < r.first+len(r.rings) }); err != nil {
		return err
	}
	var group errgroup.Group
	for _, ring := range r.rings {
		group.Go(ring.drain)
	}
	return group.Wait()
}

// Fill returns how full the fullest ring is, from 0 to 1.
func (r *Rings) Fill() float64 {
	most := 0
	for _, ring := range r.rings {
		most = max(most, ring.reader.AvailableBytes())
	}
	return min(float64(most)/float64(r.size), 1)
}

// Close frees the rings. Close their tasks first.
func (r *Rings) Close() error {
	var group errgroup.Group
	for i, ring := range r.rings {
		if ring == nil {
			continue
		}
		group.Go(func() error {
			err := r.tracer.maps[baseMapRings].Delete(uint32(r.first + i))
			return errors.Join(ignore(err, ebpf.ErrKeyNotExist), ring.close())
		})
	}
	err := group.Wait()
	r.tracer.mu.Lock()
	defer r.tracer.mu.Unlock()
	clear(r.tracer.ringSlots[r.first : r.first+len(r.rings)])
	return err
}

type ring struct {
	buffer *ebpf.Map
	reader *ringbuf.Reader

	draining  sync.Mutex // one drain at a time
	wantDrain atomic.Bool
	drained   chan struct{}
	stopped   chan struct{}
	err       error // why it stopped
}

func newRingMap(size int) (*ebpf.Map, error) {
	return ebpf.NewMap(&ebpf.MapSpec{Name: "iotrace_ring", Type: ebpf.RingBuf, MaxEntries: uint32(size)})
}

func readRing(buffer *ebpf.Map, sink Sink) (*ring, error) {
	reader, err := ringbuf.NewReader(buffer)
	if err != nil {
		return nil, errors.Join(err, buffer.Close())
	}
	r := &ring{buffer: buffer, reader: reader, drained: make(chan struct{}, 1), stopped: make(chan struct{})}
	go func() {
		// A reader must keep up with its tasks even when they fill every processor, so it gets a thread of high
		// priority. That thread ends with the goroutine, so no other goroutine inherits the priority. Without the
		// privilege to raise it, the reader runs at the normal one.
		runtime.LockOSThread()
		_ = Hasten(unix.Gettid())
		r.err = r.read(&decoder{sink: sink})
		close(r.stopped)
	}()
	return r, nil
}

func (r *ring) read(d *decoder) error {
	const recordHeader, alignment = 8, 8
	record := ringbuf.Record{RawSample: make([]byte, 0, 8192)}
	// A drain waits for the bytes that were unread when it began, not for an empty ring: another step of the job may
	// keep the ring from ever being empty.
	unread := 0
	r.reader.SetDeadline(time.Now().Add(pollInterval))
	for {
		if r.wantDrain.Load() {
			r.wantDrain.Store(false)
			if unread = r.reader.AvailableBytes(); unread == 0 {
				r.drained <- struct{}{}
			}
			r.reader.SetDeadline(time.Now())
		}
		switch err := r.reader.ReadInto(&record); {
		case err == nil:
			d.decode(record.RawSample)
			if unread > 0 {
				if unread -= recordHeader + (len(record.RawSample)+alignment-1)&^(alignment-1); unread == 0 {
					r.drained <- struct{}{}
				}
			}
		case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, ringbuf.ErrFlushed):
			if unread == 0 {
				r.reader.SetDeadline(time.Now().Add(pollInterval))
			}
		default:
			return fmt.Errorf("reading a ring: %w", err)
		}
	}
}

func (r *ring) drain() error {
	r.draining.Lock()
	defer r.draining.Unlock()
	r.wantDrain.Store(true)
	if err := r.reader.Flush(); err != nil {
		return err
	}
	select {
	case <-r.drained:
		return nil
	case <-r.stopped:
		return r.err
	}
}

func (r *ring) close() error {
	err := r.reader.Close()
	<-r.stopped
	return errors.Join(err, r.buffer.Close())
}
