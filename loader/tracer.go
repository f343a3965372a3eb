// Package loader loads iotrace's BPF programs, and owns their links, maps and rings.
//
// A [Tracer] follows nothing until a [Task] adopts a process. Its programs are attached only while a task is open.
package loader

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
)

// Config adjusts what [Load] uses. The zero value takes all that the kernel offers.
type Config struct {
	// Disable names optional probes to leave out, from [OptionalProbes].
	Disable []string
}

// Tracer is the programs and maps in the kernel. It is safe for concurrent use.
type Tracer struct {
	maps     map[string]*ebpf.Map
	commands map[string]*ebpf.Program // those that are run from here
	programs []*ebpf.Program          // those to attach
	probes   []string
	missing  map[string]error
	table    *ebpf.Memory // of the tasks map
	batches  *ebpf.Memory

	mu        sync.Mutex
	links     []link.Link
	tasks     []*Task // by slot
	open      int
	opened    uint32 // makes serial numbers differ when a slot is reused
	ringSlots []bool
}

// Load loads the programs. Its error says what the kernel or the caller lacks.
func Load(config Config) (*Tracer, error) {
	if err := checkHost(); err != nil {
		return nil, err
	}
	t := &Tracer{missing: map[string]error{}, commands: map[string]*ebpf.Program{}}
	if err := t.load(config); err != nil {
		return nil, errors.Join(explain(err), t.Close())
	}
	t.tasks = make([]*Task, t.maps[baseMapTasks].MaxEntries())
	t.ringSlots = make([]bool, t.maps[baseMapRings].MaxEntries()-1) // the last is the barrier's
	return t, nil
}

// Probes names what is in use, for a log's header.
func (t *Tracer) Probes() []string { return slices.Clone(t.probes) }

// Missing says, for each optional probe that was tried in vain, why.
func (t *Tracer) Missing() map[string]error { return maps.Clone(t.missing) }

// Skipped counts the runs of the programs that the kernel left out, for any process on the node, because one was
// preempted on the same processor.
func (t *Tracer) Skipped() int64 {
	var skipped uint64
	for _, program := range t.programs {
		// A kernel without the statistic does not skip either.
		if stats, err := program.Stats(); err == nil {
			skipped += stats.RecursionMisses
		}
	}
	return int64(skipped)
}

// Close detaches and frees everything. Close the rings first.
func (t *Tracer) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	errs := []error{t.detach()}
	for _, program := range slices.AppendSeq(t.programs, maps.Values(t.commands)) {
		errs = append(errs, program.Close())
	}
	for m := range maps.Values(t.maps) {
		errs = append(errs, m.Close())
	}
	return errors.Join(errs...)
}

func (t *Tracer) attach() error {
	for _, program := range t.programs {
		l, err := link.AttachTracing(link.TracingOptions{Program: program})
		if err != nil {
			return errors.Join(fmt.Errorf("attaching %s: %w", program, err), t.detach())
		}
		t.links = append(t.links, l)
	}
	return nil
}

func (t *Tracer) detach() error {
	var errs []error
	for _, l := range t.links {
		errs = append(errs, l.Close())
	}
	t.links = nil
	return errors.Join(errs...)
}

// barrier returns once every program that was running has ended, which the kernel waits for whenever a map of maps
// changes.
func (t *Tracer) barrier() error {
	ring, err := newRingMap(MinRingSize)
	if err != nil {
		return err
	}
	return errors.Join(t.maps[baseMapRings].Put(uint32(len(t.ringSlots)), ring), ring.Close())
}
