// Package loader loads iotrace's BPF programs, and owns their links, maps and rings. It delivers raw records; package
// collector turns those into named events and totals.
//
// To trace a process, call [Load], [Tracer.OpenRings], [Tracer.OpenTask] and [Task.Adopt]. To finish, call
// [Tracer.StopTasks], [Rings.Drain] and [Tracer.ReleaseTasks], and close the rings and the tracer. A [Tracer] records
// nothing until a task adopts a process, and its programs are attached only while a task is open.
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
	// PinDir is a folder on a BPF file system, for this tracer alone: anything else in it is removed. With it, open
	// tasks outlive the process. They go on filling their rings, and the next Load inherits them.
	PinDir string
	// UserThreads limits how many threads are followed at once for each user other than root. Zero is no limit.
	UserThreads int
}

// Tracer is the programs and maps in the kernel. It is safe for concurrent use.
type Tracer struct {
	maps        map[string]*ebpf.Map
	commands    map[string]*ebpf.Program // those that are run from here
	programs    []*ebpf.Program          // those to attach
	probes      []string
	missing     map[string]error
	table       *ebpf.Memory // of the tasks map
	batches     *ebpf.Memory
	pins        pins // empty without a PinDir
	foreign     bool
	userThreads int
	inherited   map[ebpf.ProgramID]*ebpf.Program

	flushing sync.Mutex // one flush of batches at a time

	mu              sync.Mutex
	links           []link.Link
	lingering       map[link.ID]ebpf.ProgramID // links that were unpinned last
	inheritedProbes []string                   // while the links are inherited ones
	tasks           []*Task                    // by slot
	open            int
	opened          uint32 // makes serial numbers differ when a slot is reused
	ringSlots       []bool
}

// Load loads the programs. Its error says what the kernel or the caller lacks.
func Load(config Config) (*Tracer, error) {
	if err := CheckHost(); err != nil {
		return nil, err
	}
	t := &Tracer{
		userThreads: config.UserThreads, missing: map[string]error{}, commands: map[string]*ebpf.Program{},
		inherited: map[ebpf.ProgramID]*ebpf.Program{}, lingering: map[link.ID]ebpf.ProgramID{},
	}
	if err := t.load(config); err != nil {
		return nil, errors.Join(explain(err), t.Close())
	}
	t.tasks = make([]*Task, t.maps[baseMapTasks].MaxEntries())
	t.ringSlots = make([]bool, t.maps[baseMapRings].MaxEntries()-1) // the last is the barrier's
	if t.pins.exist() {
		if err := t.inherit(); err != nil {
			return nil, errors.Join(fmt.Errorf("taking over %s: %w", t.pins, err), t.Close())
		}
	}
	return t, nil
}

// Probes returns the names of the probes in use, as a log's header lists them.
func (t *Tracer) Probes() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.probesInUse())
}

func (t *Tracer) probesInUse() []string {
	if t.inheritedProbes != nil {
		return t.inheritedProbes
	}
	return t.probes
}

func (t *Tracer) tracingPrograms() []*ebpf.Program {
	return slices.AppendSeq(slices.Clone(t.programs), maps.Values(t.inherited))
}

// Missing returns the optional probes that could not be loaded, each with the reason.
func (t *Tracer) Missing() map[string]error { return maps.Clone(t.missing) }

// Skipped counts how often the kernel skipped a program because an earlier run of it was preempted on the same
// processor. The count is for the whole node, so it is an upper bound on the events lost that way.
func (t *Tracer) Skipped() int64 {
	var skipped uint64
	for _, program := range t.tracingPrograms() {
		// A kernel without the statistic does not skip either.
		if stats, err := program.Stats(); err == nil {
			skipped += stats.RecursionMisses
		}
	}
	return int64(skipped)
}

// Close frees everything but what is pinned for open tasks. Close or leave the rings first.
func (t *Tracer) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	programs := slices.AppendSeq(t.tracingPrograms(), maps.Values(t.commands))
	tables := slices.Collect(maps.Values(t.maps))
	return errors.Join(t.closeLinks(), each(programs, (*ebpf.Program).Close), each(tables, (*ebpf.Map).Close))
}

// barrier returns once every program that was running has ended. It changes a map of maps, since the kernel then waits
// for an RCU grace period.
func (t *Tracer) barrier() error {
	ring, err := newRingMap(MinRingSize)
	if err != nil {
		return err
	}
	return errors.Join(t.maps[baseMapRings].Put(uint32(len(t.ringSlots)), ring), ring.Close())
}
