// Package collector turns the kernel's records into one log for each task: it ties processes and cgroups to tasks,
// names files, keeps totals, accounts for losses and encodes chunks.
package collector

import (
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
	tracer *loader.Tracer
	config Config
	tasks  sync.Map // loader.TaskID to *task

	looking sync.Mutex // one Look at a time

	mu      sync.Mutex
	jobs    map[string]*job
	closing sync.WaitGroup
}

// job is the rings that a job's steps share.
type job struct {
	open     func() (*loader.Rings, error) // makes them, once
	captures int
}

// WithDefaults returns the configuration as [New] uses it.
func (c Config) WithDefaults() Config {
	if c.Rings == 0 {
		c.Rings = min(max(runtime.NumCPU()/8, 2), 16)
	}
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
func New(tracer *loader.Tracer, config Config) *Collector {
	return &Collector{tracer: tracer, config: config.WithDefaults(), jobs: map[string]*job{}}
}

// Wait returns once the rings of all finished captures are freed.
func (c *Collector) Wait() { c.closing.Wait() }

func (c *Collector) newSink() loader.Sink { return &router{tasks: &c.tasks} }

func (c *Collector) openRings() (*loader.Rings, error) {
	return c.tracer.OpenRings(c.config.Rings, c.config.RingSize, c.newSink)
}

// holdRings calls open unless the job has its rings.
func (c *Collector) holdRings(key string, open func() (*loader.Rings, error)) (*loader.Rings, error) {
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
	// Freeing takes an RCU grace period, for which no job needs to wait.
	c.closing.Go(func() {
		if rings, err := j.open(); err == nil {
			c.logError("freeing rings", rings.Close())
		}
	})
}

func (c *Collector) logError(doing string, err error) {
	if err != nil {
		c.config.Logger.Error(doing, "error", err)
	}
}
