//go:build linux

package fakekernel

import (
	"sync"

	"github.com/hpc-iotrace/iotrace/loader"
)

// rings hold a job's records until they are drained. The kernel's mutex guards records and sink.
type rings struct {
	kernel  *Kernel
	place   loader.RingPlace
	reading sync.Mutex // a sink is called from one goroutine at a time
	records []func(loader.Sink)
	sink    loader.Sink // nil while nobody reads
}

func (r *rings) Drain() error {
	r.reading.Lock()
	defer r.reading.Unlock()
	r.kernel.mu.Lock()
	records, sink := r.records, r.sink
	r.records = nil
	r.kernel.mu.Unlock()
	for _, deliver := range records {
		deliver(sink)
	}
	return nil
}

func (*rings) Fill() float64 { return 0 }

func (r *rings) Place() loader.RingPlace { return r.place }

func (r *rings) Leave() error {
	r.kernel.mu.Lock()
	defer r.kernel.mu.Unlock()
	r.sink = nil
	return nil
}

func (r *rings) Close() error {
	r.kernel.mu.Lock()
	defer r.kernel.mu.Unlock()
	delete(r.kernel.rings, r.place)
	return nil
}
