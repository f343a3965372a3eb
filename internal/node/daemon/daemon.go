// Package daemon decides who may trace what, and sees each capture through from its first request to its last log.
package daemon

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/config"
	"github.com/hpc-iotrace/iotrace/loader"
)

// Daemon serves one node. `iotrace run` embeds one when the node has none.
type Daemon struct {
	tracer    *loader.Tracer
	collector *collector.Collector
	logger    *slog.Logger
	notifier  *notifier
	limits    *limits
	state     *State // nil when embedded
	policy    config.Policy
	watchers  sync.WaitGroup
	live      live
	copying   sync.WaitGroup // logs for the site
	deferred  deferredSteps
	attaching sync.Map // the ids of slurmstepd whose steps are being attached to

	mu       sync.Mutex
	captures map[int]*capture // by the id of the owner
	open     map[*capture]bool
}

// New loads the BPF programs, and attaches none yet. noticeLog is where logger writes, or nil to keep notices out of it.
// With a state, it carries on the captures of the daemon before.
func New(c config.Config, state *State, logger *slog.Logger, noticeLog io.Writer) (*Daemon, error) {
	for _, probe := range c.Disable {
		if optional := loader.OptionalProbes(); !slices.Contains(optional, probe) {
			return nil, fmt.Errorf("the configuration disables %q, which is none of %s", probe, strings.Join(optional, ", "))
		}
	}
	settings := loader.Config{Disable: c.Disable, UserThreads: c.Limits.Threads}
	if state != nil {
		settings.PinDir = state.pins
	}
	tracer, err := loader.Load(settings)
	if err != nil {
		return nil, err
	}
	debug.FreeOSMemory() // the kernel's BTF is no longer needed
	d := &Daemon{
		state:     state,
		policy:    c.Policy,
		tracer:    tracer,
		collector: collector.New(tracer, collector.Config{Rings: c.Rings, RingSize: int(c.RingSize), Logger: logger}),
		logger:    logger,
		notifier:  startNotifier(c.Notices, logger, noticeLog),
		captures:  map[int]*capture{},
		open:      map[*capture]bool{},
		limits:    newLimits(c),
	}
	if state == nil {
		return d, nil
	} else if state.pinErr != nil {
		logger.Warn("captures will not survive a restart; mount a BPF file system, or set pin_dir", "error", state.pinErr)
	}
	state.notes() // for its clearing out
	if err := errors.Join(state.announce(c.Policy.AlwaysOn), d.resume()); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// logProbes says what the daemon can use on this kernel, and why not the rest.
func (d *Daemon) logProbes() {
	missing := d.tracer.Missing()
	for _, probe := range slices.Sorted(maps.Keys(missing)) {
		d.logger.Info("probe not available", "probe", probe, "reason", missing[probe].Error(), "detail", loader.Detail(missing[probe]))
	}
	d.logger.Info("loaded", "probes", d.tracer.Probes())
}

// Close leaves running captures to the next daemon or, if they cannot last, ends them as Release does.
func (d *Daemon) Close() error {
	if !d.state.lasts() {
		return d.Release()
	}
	return errors.Join(d.suspend(), d.shutDown())
}

// Release leaves the logs of running jobs unfinished, with all that was seen, and nothing in the kernel.
func (d *Daemon) Release() error {
	var err error
	if d.state.lasts() {
		err = d.state.announce(false)
	}
	for _, c := range d.openCaptures() {
		d.watchers.Go(func() {
			running, err := c.tasks.Running()
			c.end(!running && err == nil && !c.owner.alive())
		})
	}
	return errors.Join(err, d.shutDown())
}

func (d *Daemon) shutDown() error {
	d.watchers.Wait()
	d.copying.Wait()
	d.collector.Wait()
	d.notifier.close()
	return d.tracer.Close()
}

func (d *Daemon) openCaptures() []*capture {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.open))
}

// admit makes a capture its owner's. One that the same id owned before lives on until its processes are gone.
func (d *Daemon) admit(c *capture) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c.attachedTo != 0 { // its owner may have one for each step
		return d.limits.admit(c)
	}
	if before := d.captures[c.peer.PID]; before != nil && before.owner.alive() {
		return errors.New("this process already owns a capture")
	}
	if err := d.limits.admit(c); err != nil {
		return err
	}
	d.captures[c.peer.PID] = c
	return nil
}

func (d *Daemon) watch(c *capture) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.open[c] = true
	d.watchers.Go(c.outliveOwner)
}

// ownedBy returns the peer's capture, or nil.
func (d *Daemon) ownedBy(peer Peer) *capture {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c := d.captures[peer.PID]; d.open[c] && c.peer.UID == peer.UID && c.owner.alive() {
		return c
	}
	return nil
}

func (d *Daemon) forget(c *capture) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.captures[c.peer.PID] == c {
		delete(d.captures, c.peer.PID)
	}
	d.keepFigures(c)
	delete(d.open, c)
	d.limits.release(c)
}
