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

// After a look at the node the daemon rests restFactor times as long as that took, and at least leastRest.
const (
	restFactor = 10
	leastRest  = 50 * time.Millisecond
)

// jobKey has the user too, since `iotrace run` may give any id.
type jobKey struct {
	id  string
	uid int
}

func (c *capture) jobKey() jobKey { return jobKey{c.header.Job, c.header.UID} }

// live is the state behind `iotrace top` and the metrics.
type live struct {
	// These two are guarded by the daemon's mu.
	ended  map[jobKey]collector.Mounts // the ended steps of jobs that still have one open
	losses tracelog.Losses             // of all ended captures

	mu      sync.Mutex
	last    *nodeLook
	rested  time.Time
	stopped bool

	viewers viewers
}

// nodeLook is shared by all who asked before it began, and is not changed.
type nodeLook struct {
	activity.Snapshot
	node   metrics.Node
	detail bool
	err    error
}

// endedSteps needs d.mu held.
func (d *Daemon) endedSteps(job jobKey) collector.Mounts {
	if d.live.ended == nil {
		d.live.ended = map[jobKey]collector.Mounts{}
	}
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

// look returns figures that are newer than the call. However many ask, looking takes a bounded share of the time.
func (d *Daemon) look(detail bool) *nodeLook {
	asked, l := time.Now(), &d.live
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped {
		return &nodeLook{err: errors.New("the daemon is stopping")}
	}
	if l.last == nil || l.last.Time.Before(asked) || detail && !l.last.detail {
		time.Sleep(time.Until(l.rested))
		l.last = d.lookNow(detail)
		l.rested = time.Now().Add(max(restFactor*time.Since(l.last.Time), leastRest))
	}
	return l.last
}

func (d *Daemon) lookNow(detail bool) *nodeLook {
	look := &nodeLook{Snapshot: activity.Snapshot{Time: time.Now()}, detail: detail}
	var captures []*capture
	var tasks []*collector.Capture
	places, known := map[jobKey]int{}, map[jobKey]collector.Mounts{}
	// A capture is either open or among the ended, so both are read at once.
	d.mu.Lock()
	for c := range d.open {
		captures, tasks = append(captures, c), append(tasks, c.tasks)
		if key := c.jobKey(); known[key] == nil {
			job := activity.Job{ID: key.id, UID: key.uid, User: c.header.User, Mounts: collector.Mounts{}}
			places[key], known[key] = len(look.Jobs), d.endedSteps(key)
			job.Mounts.Add(known[key], known[key])
			look.Jobs = append(look.Jobs, job)
		}
	}
	look.node.Losses, look.node.Captures = d.live.losses, len(captures)
	d.mu.Unlock()

	lives, err := d.collector.Look(detail, tasks...)
	look.err = err
	node := &look.node
	for i, c := range captures {
		job := &look.Jobs[places[c.jobKey()]]
		job.Name = max(job.Name, c.header.JobName) // any step's, as long as it stays the same
		job.Steps = append(job.Steps, activity.Step{Name: c.header.Step, Capture: c.tasks, Live: lives[i]})
		node.Tasks += len(lives[i].Tasks)
		node.RingFill, node.QueuedBytes = max(node.RingFill, lives[i].RingFill), max(node.QueuedBytes, c.writer.Queued())
		d.mu.Lock()
		for _, task := range lives[i].Tasks {
			job.Mounts.Add(task.Mounts, known[c.jobKey()])
			addLosses(&node.Losses, task.Losses)
		}
		d.mu.Unlock()
	}
	for _, job := range look.Jobs {
		node.Jobs = append(node.Jobs, metrics.Job{ID: job.ID, UID: job.UID, Mounts: job.Mounts})
	}
	return look
}

// ServeMetrics serves Prometheus if the settings ask for it. Call stop before Close.
func (d *Daemon) ServeMetrics(settings config.Metrics) (stop func()) {
	if settings.Listen.HostPort == "" {
		return func() {}
	}
	stopServer, err := metrics.Serve(settings.Listen.HostPort, func() (metrics.Node, error) {
		look := d.look(false)
		return look.node, look.err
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
