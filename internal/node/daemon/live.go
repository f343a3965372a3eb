package daemon

import (
	"errors"
	"sync"
	"time"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/activity"
	"github.com/hpc-iotrace/iotrace/internal/node/config"
	"github.com/hpc-iotrace/iotrace/internal/node/metrics"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// After a snapshot, the next one waits restFactor times as long as that took, and at least leastRest.
const (
	restFactor = 10
	leastRest  = 50 * time.Millisecond
)

// jobKey includes the user, because `iotrace run` can claim any job id.
type jobKey struct {
	id  string
	uid int
}

func (p *plan) jobKey() jobKey { return jobKey{p.header.Job, p.header.UID} }

// live is the state behind `iotrace top` and the metrics.
type live struct {
	// These two are guarded by the daemon's mu.
	ended  map[jobKey]collector.Mounts // the ended steps of jobs that still have one open
	losses tracelog.Losses             // of all ended captures

	mu      sync.Mutex
	last    *nodeSnapshot
	rested  time.Time
	stopped bool

	viewers viewers
}

// nodeSnapshot is shared by all who asked before it was taken, so it must not be changed.
type nodeSnapshot struct {
	activity.Snapshot
	node   metrics.Node
	detail bool
	err    error
}

// endedSteps needs d.mu held.
func (d *Daemon) endedSteps(job jobKey) collector.Mounts {
	if d.live.ended[job] == nil {
		d.live.ended[job] = collector.Mounts{}
	}
	return d.live.ended[job]
}

// keepFigures adds an ended capture to its job's and the node's counts. It needs d.mu held.
func (d *Daemon) keepFigures(c *capture) {
	if !d.open[c] {
		return
	}
	job := c.jobKey()
	ended := d.endedSteps(job)
	for _, task := range c.tasks.Final().Tasks {
		ended.Add(task.Mounts, ended)
		addLosses(&d.live.losses, task.Losses)
	}
	for other := range d.open {
		if other != c && other.jobKey() == job {
			return
		}
	}
	delete(d.live.ended, job)
}

func addLosses(sum *tracelog.Losses, more tracelog.Losses) {
	sum.Events += more.Events
	sum.Unattributed += more.Unattributed
	sum.Unobserved += more.Unobserved
	sum.UntracedThreads += more.UntracedThreads
}

// snapshot returns figures that are newer than the call. However many clients ask, snapshots take a bounded share of the
// daemon's time.
func (d *Daemon) snapshot(detail bool) *nodeSnapshot {
	asked, l := time.Now(), &d.live
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped {
		return &nodeSnapshot{err: errors.New("the daemon is stopping")}
	}
	if l.last == nil || l.last.Time.Before(asked) || detail && !l.last.detail {
		time.Sleep(time.Until(l.rested))
		l.last = d.takeSnapshot(detail)
		l.rested = time.Now().Add(max(restFactor*time.Since(l.last.Time), leastRest))
	}
	return l.last
}

func (d *Daemon) takeSnapshot(detail bool) *nodeSnapshot {
	snap := &nodeSnapshot{Snapshot: activity.Snapshot{Time: time.Now()}, detail: detail}
	var captures []*capture
	var tasks []*collector.Capture
	places, known := map[jobKey]int{}, map[jobKey]collector.Mounts{}
	// The open captures and the ended steps are read under one lock, so that each capture is counted exactly once.
	d.mu.Lock()
	for c := range d.open {
		captures, tasks = append(captures, c), append(tasks, c.tasks)
		if key := c.jobKey(); known[key] == nil {
			job := activity.Job{ID: key.id, UID: key.uid, User: c.header.User, Mounts: collector.Mounts{}}
			places[key], known[key] = len(snap.Jobs), d.endedSteps(key)
			job.Mounts.Add(known[key], known[key])
			snap.Jobs = append(snap.Jobs, job)
		}
	}
	snap.node.Losses, snap.node.Captures = d.live.losses, len(captures)
	d.mu.Unlock()

	lives, err := d.collector.Look(detail, tasks...)
	snap.err = err
	node := &snap.node
	for i, c := range captures {
		job := &snap.Jobs[places[c.jobKey()]]
		job.Name = max(job.Name, c.header.JobName) // any step's name will do, if it is the same one each time
		job.Steps = append(job.Steps, activity.Step{Name: c.header.Step, Capture: c.tasks, Live: lives[i]})
		node.Tasks += len(lives[i].Tasks)
		node.RingFill, node.QueuedBytes = max(node.RingFill, lives[i].RingFill), max(node.QueuedBytes, c.logs.user.Queued())
		d.mu.Lock()
		for _, task := range lives[i].Tasks {
			job.Mounts.Add(task.Mounts, known[c.jobKey()])
			addLosses(&node.Losses, task.Losses)
		}
		d.mu.Unlock()
	}
	for _, job := range snap.Jobs {
		node.Jobs = append(node.Jobs, metrics.Job{ID: job.ID, UID: job.UID, Mounts: job.Mounts})
	}
	return snap
}

// ServeMetrics serves Prometheus if the settings ask for it. Call stop before Close.
func (d *Daemon) ServeMetrics(settings config.Metrics) (stop func()) {
	if settings.Listen.HostPort == "" {
		return func() {}
	}
	stopServer, err := metrics.Serve(settings.Listen.HostPort, func() (metrics.Node, error) {
		snap := d.snapshot(false)
		return snap.node, snap.err
	}, d.logger)
	if err != nil {
		// Any user can take the port first, and that must not keep jobs from being traced.
		d.logger.Error("serving no metrics", "error", err)
		return func() {}
	}
	return func() {
		stopServer()
		d.live.mu.Lock()
		defer d.live.mu.Unlock()
		d.live.stopped = true
	}
}
