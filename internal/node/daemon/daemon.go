// Package daemon answers the requests on the node's socket. It decides who may trace what, and manages each capture from
// its first request until its logs are closed.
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
	"github.com/hpc-iotrace/iotrace/internal/node/state"
	"github.com/hpc-iotrace/iotrace/loader"
)

// tracer is what the daemon itself uses of a loader.Tracer. All else goes through the collector.
type tracer interface {
	Probes() []string
	Missing() map[string]error
	Close() error
}

// Daemon serves one node. `iotrace run` embeds one when the node has none.
type Daemon struct {
	tracer    tracer
	collector *collector.Collector
	logger    *slog.Logger
	notifier  *notifier
	limits    *limits
	state     *state.Store // nil when embedded
	policy    config.Policy
	watchers  sync.WaitGroup // the goroutines that end captures
	live      live
	deferred  deferredSteps
	attaching sync.Map // the ids of slurmstepd whose steps are being attached to

	mu       sync.Mutex
	captures map[int]*capture // by the process id of the owner
	open     map[*capture]bool
}

// OpenState opens the saved state of the daemon at a socket.
func OpenState(socket, pinDir string) (*state.Store, error) {
	if err := loader.CheckHost(); err != nil {
		return nil, err
	}
	store, err := state.Open(socket)
	if err != nil {
		return nil, err
	} else if err := store.ChoosePins(pinDir); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return store, nil
}

// New loads the BPF programs, but attaches none yet. With a store, it resumes the captures of the previous daemon.
// noticeLog is where logger writes, or nil to keep notices out of it.
func New(c config.Config, store *state.Store, logger *slog.Logger, noticeLog io.Writer) (*Daemon, error) {
	for _, probe := range c.Disable {
		if optional := loader.OptionalProbes(); !slices.Contains(optional, probe) {
			return nil, fmt.Errorf("the configuration disables %q, which is none of %s", probe, strings.Join(optional, ", "))
		}
	}
	settings := loader.Config{Disable: c.Disable, UserThreads: c.Limits.Threads}
	if store != nil {
		settings.PinDir = store.Pins
	}
	tracer, err := loader.Load(settings)
	if err != nil {
		return nil, err
	}
	debug.FreeOSMemory() // the kernel's BTF is no longer needed
	if tracer.DroppedForeignPins() {
		logger.Error("the captures of an incompatible release were ended; their logs stay unfinished")
	}
	return newDaemon(c, store, tracer, collector.New(tracer, collector.Config{Rings: c.Rings, RingSize: int(c.RingSize), Logger: logger}), logger, noticeLog)
}

func newDaemon(c config.Config, store *state.Store, tracer tracer, tasks *collector.Collector, logger *slog.Logger, noticeLog io.Writer) (*Daemon, error) {
	d := &Daemon{
		state: store, policy: c.Policy, tracer: tracer, collector: tasks, logger: logger, limits: newLimits(c),
		notifier: startNotifier(c.Notices, logger, noticeLog), captures: map[int]*capture{}, open: map[*capture]bool{},
		live: live{ended: map[jobKey]collector.Mounts{}}, deferred: deferredSteps{byLauncher: map[int]*deferredStep{}},
	}
	if store == nil {
		return d, nil
	} else if store.PinErr != nil {
		logger.Warn("captures will not survive a restart; mount a BPF file system, or set pin_dir", "error", store.PinErr)
	}
	d.notes() // this removes those of steps that have ended
	if err := errors.Join(announce(store.Socket, c.Policy.AlwaysOn), d.resume()); err != nil {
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

// Close leaves running captures to the next daemon. If they cannot survive a restart, it ends them as Release does.
func (d *Daemon) Close() error {
	if !d.state.Persistent() {
		return d.Release()
	}
	return errors.Join(d.suspend(), d.shutDown())
}

// Release ends all captures, and leaves nothing in the kernel. The logs of running jobs get all that was seen, but no
// footer.
func (d *Daemon) Release() error {
	var err error
	if d.state.Persistent() {
		err = announce(d.state.Socket, false)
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
	d.collector.Wait()
	d.notifier.close()
	return d.tracer.Close()
}

func (d *Daemon) openCaptures() []*capture {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.open))
}

// admit checks the limits, and records the capture under its owner's id. If a dead process with that id owned a capture,
// that one stays open until its tasks are gone.
func (d *Daemon) admit(c *capture) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c.attachedTo != 0 { // `iotrace attach` owns one capture for each step
		return d.limits.admit(c.plan)
	}
	if before := d.captures[c.peer.PID]; before != nil && before.owner.alive() {
		return errors.New("this process already owns a capture")
	}
	if err := d.limits.admit(c.plan); err != nil {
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
	d.limits.release(c.plan)
}
