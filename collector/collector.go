// Package collector turns the kernel's records into events and totals for each task. It ties processes and cgroups to
// tasks, gives files their paths, keeps exact totals and accounts for every loss.
//
// A [Collector] serves a node, and a [Capture] one step of a job. Each task's results go to a [Log], or to an [Output]
// that takes them already encoded.
package collector

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/hpc-iotrace/iotrace/loader"
)

// flushInterval bounds how far a growing log is behind its task.
const flushInterval = 500 * time.Millisecond

// Config sizes each job's rings. A zero field takes a default that suits the node.
type Config struct {
	Rings    int
	RingSize int
	Logger   *slog.Logger
}

// Collector serves all captures on a node. It is safe for concurrent use.
type Collector struct {
	kernel Kernel
	config Config
	tasks  sync.Map // loader.TaskID to *task

	snapshotMu sync.Mutex // allows one Look at a time

	mu      sync.Mutex
	jobs    map[string]*job
	closing sync.WaitGroup
}

// job is the rings that a job's steps share.
type job struct {
	open     func() (Rings, error) // makes them on the first call
	captures int
}

// WithDefaults returns the configuration as [New] uses it.
func (c Config) WithDefaults() Config {
	c.Rings = cmp.Or(c.Rings, min(max(runtime.NumCPU()/8, 2), 16))
	if c.RingSize == 0 {
		c.RingSize = 16 << 20
		for c.Rings*c.RingSize > 64<<20 {
			c.RingSize /= 2
		}
	}
	if c.Logger == nil {
		c.Logger = slog.Default()
	}
	return c
}

// New returns a collector that traces with tracer.
func New(tracer *loader.Tracer, config Config) *Collector { return NewOn(newBPFKernel(tracer), config) }

// NewOn is [New] for a stand-in for the kernel.
func NewOn(kernel Kernel, config Config) *Collector {
	return &Collector{kernel: kernel, config: config.WithDefaults(), jobs: map[string]*job{}}
}

// Wait returns once the rings of all finished captures are freed.
func (c *Collector) Wait() { c.closing.Wait() }

func (c *Collector) newSink() loader.Sink { return &router{tasks: &c.tasks} }

func (c *Collector) openRings() (Rings, error) {
	return c.kernel.OpenRings(c.config.Rings, c.config.RingSize, c.newSink)
}

// holdRings returns a job's rings, and calls open if it has none yet. Pair it with releaseRings.
func (c *Collector) holdRings(key string, open func() (Rings, error)) (Rings, error) {
	c.mu.Lock()
	j := c.jobs[key]
	if j == nil {
		j = &job{open: sync.OnceValues(open)}
		c.jobs[key] = j
	}
	j.captures++
	c.mu.Unlock()
	rings, err := j.open()
	if err != nil {
		c.releaseRings(key)
		return nil, fmt.Errorf("job %s: %w", key, err)
	}
	return rings, nil
}

func (c *Collector) releaseRings(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	j := c.jobs[key]
	if j.captures--; j.captures > 0 {
		return
	}
	delete(c.jobs, key)
	// Freeing takes an RCU grace period, and no job should wait for that.
	c.closing.Go(func() {
		if rings, err := j.open(); err == nil {
			c.logError("freeing rings", rings.Close())
		}
	})
}

// closeTasks removes tasks from the kernel, and drops what it still held for them.
func (c *Collector) closeTasks(tasks ...KernelTask) error {
	_, err := c.kernel.StopTasks(tasks...)
	return errors.Join(err, c.kernel.ReleaseTasks(tasks...))
}

func (c *Collector) logError(doing string, err error) {
	if err != nil {
		c.config.Logger.Error(doing, "error", err)
	}
}
