package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/moby/sys/mountinfo"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/internal/node/state"
	"github.com/hpc-iotrace/iotrace/internal/node/writer"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const ownerCheckInterval = 500 * time.Millisecond

// capture is one step on this node, or one `iotrace run`. It starts and ends the parts that do the work.
type capture struct {
	*plan
	daemon   *Daemon
	owner    process
	children children
	members  members
	logs     logs
	tasks    *collector.Capture
	saved    state.Capture
	resumed  bool

	hierarchies func() []*mountinfo.Info

	ending sync.Once
	ended  chan struct{}
	result control.Message
}

func (d *Daemon) newCapture(p *plan) *capture {
	return &capture{
		plan: p, daemon: d, members: members{byTask: map[int]*member{}}, logs: d.newLogs(p), ended: make(chan struct{}),
		hierarchies: sync.OnceValue(func() []*mountinfo.Info {
			return orZero(mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup", "cgroup2"))) // without them, tasks are traced by descent
		}),
	}
}

// begin opens a capture that has no tasks yet.
func (d *Daemon) begin(p *plan) (_ *capture, err error) {
	c := d.newCapture(p)
	if c.owner, err = openProcess(p.peer.PID); err != nil {
		return nil, err
	}
	// The peer may have ended since it connected, and another process may have its id now.
	if p.peer.UID != 0 && !c.owner.belongsTo(p.peer.UID) {
		return nil, errors.Join(errors.New("you may trace only your own processes"), c.owner.Close())
	} else if p.peer.gone() {
		return nil, errors.Join(errPeerGone, c.owner.Close())
	}
	if err := d.admit(c); err != nil {
		return nil, errors.Join(err, c.owner.Close())
	}
	if err := c.start(); err != nil {
		c.saved.Remove()
		d.forget(c)
		return nil, errors.Join(err, c.owner.Close())
	}
	d.watch(c)
	d.logFor(p.peer.UID).Info("capture began", "job", p.header.Job, "step", p.header.Step, "uid", p.header.UID, "flags", p.header.Flags)
	return c, nil
}

// start starts the writers and the rings, and saves the capture's registration.
func (c *capture) start() (err error) {
	if c.header.User == "" {
		c.header.User = userName(c.header.UID)
	}
	root, mounts, err := c.view()
	if err != nil {
		return err
	}
	defer root.Close()
	c.header.Mounts, c.header.Flags = mounts, c.options.String()
	// A full /run must not cost a job its trace, so the capture goes on without saved state.
	c.saved, err = c.daemon.state.NewCapture()
	progress, progressErr := state.LockProgress(c.saved.Progress(), 0)
	if c.checkSaved(errors.Join(err, progressErr)); progressErr != nil {
		c.saved.Remove()
		c.saved = ""
	}
	if err := c.logs.start(root, progress, c.saved); err != nil {
		return err
	}
	r := newRegistration(c.plan, identify(c.peer.PID, c.owner))
	r.Paths, r.Skips = c.logs.anchored(c.options.Paths), c.logs.anchored(c.options.Skips)
	if c.tasks, err = c.daemon.collector.Open(c.step(&r)); err != nil {
		c.logs.closeSite()
		return errors.Join(err, c.logs.user.Close(writerTimeout))
	}
	r.Rings, r.Skipped = c.tasks.Kernel()
	c.checkSaved(state.Save(c.saved.Registration(), &r))
	return nil
}

func (c *capture) checkSaved(err error) {
	if err != nil {
		c.daemon.logger.Error("a capture will not survive a restart", "job", c.header.Job, "step", c.header.Step, "error", err)
	}
}

// view returns the job's root folder and its mounts. It prefers those of the first task, because before Slurm 24.11
// slurmstepd does not enter the mount namespace of job_container/tmpfs.
func (c *capture) view() (root *os.File, mounts []tracelog.Mount, err error) {
	task, _ := c.firstTask.open()
	defer task.Close()
	for _, p := range []process{task, c.owner} {
		if mounts, err = p.mounts(); err != nil {
			continue
		}
		if root, err = p.open("root", unix.O_PATH|unix.O_DIRECTORY); err == nil {
			break
		}
	}
	return root, mounts, err
}

// step describes the capture to the collector.
func (c *capture) step(r *registration) collector.Step {
	d := c.daemon
	step := collector.Step{Job: c.ringsOf, UID: c.header.UID, Owner: cmp.Or(c.attachedTo, c.peer.PID), Options: c.options}
	step.FindsLayouts = !c.forSite && c.writesAs.UID == c.header.UID
	step.LookUp, step.FindsLinks = c.logs.user.LookUp, step.FindsLayouts
	step.Options.Paths, step.Options.Skips = r.Paths, r.Skips
	step.Notices = collector.Notices{
		Threshold: d.notifier.Threshold, Interval: d.notifier.Interval.Duration, Slow: d.notifier.Slow.Duration,
		Tell: func(_ int, severity collector.Severity, line string) {
			if d.mayLog(c.header.UID) {
				d.notifier.tell(severity, line)
			}
		},
	}
	return step
}

// addSlurmTask is add for a task that may have cgroups of its own, and that is charged for its flight recorder.
func (c *capture) addSlurmTask(task, pid int, spec collector.Task) (err error) {
	d := c.daemon
	if err := d.limits.admitTask(c.plan, task); err != nil {
		return err
	}
	if spec.Cgroups, err = (process{spec.Process}).taskCgroups(c.header.Step, c.hierarchies()); err != nil {
		d.logger.Warn("tracing by descent alone", "job", c.header.Job, "task", task, "error", err)
	}
	// If two captures claim a cgroup, both lose it.
	if c.attachedTo != 0 && d.siteCaptureOf(c.attachedTo) != nil {
		spec.Cgroups = nil
	}
	if err = c.add(task, pid, spec); err != nil {
		d.limits.releaseTask(c.plan, task)
	}
	return err
}

// add starts tracing a task. The caller's spec says which process to adopt and how, and add fills in the rest. If it
// fails, the capture is as it was before, so the task can be added again.
func (c *capture) add(task, pid int, spec collector.Task) error {
	m := memberRegistration{Task: task, Process: identify(pid, process{spec.Process})}
	m.Folder, m.File = c.logPath(&c.options, task)
	if !c.members.register(task, pid, writer.Resolve(c.header.WorkDir, m.Folder)) {
		return fmt.Errorf("task %d is already registered", task)
	}
	c.checkSaved(state.Save(c.saved.Member(task), m))
	if !c.follows(task) {
		return nil
	}
	spec.Header, spec.Journal, spec.OpenLog = c.header, c.saved.Journal(task), c.logs.opener(m)
	spec.Header.Task, spec.TotalsOnly = task, !c.options.Selects(task)
	err := c.tasks.Add(spec)
	if err != nil {
		_ = os.Remove(c.saved.Member(task))
		c.members.unregister(task)
	}
	return err
}

// outliveOwner waits for the capture to end, and ends it itself if the owner dies without asking for that.
func (c *capture) outliveOwner() {
	ticker := time.NewTicker(ownerCheckInterval)
	defer ticker.Stop()
	for {
		select {
		case <-c.ended:
			_ = c.owner.Close()
			return
		case <-ticker.C:
		}
		if c.owner.alive() {
			continue
		}
		if running, err := c.tasks.Running(); !running || err != nil || c.attachedTo != 0 {
			c.end(err == nil)
		}
	}
}

// end closes the logs, with footers if they are complete, and returns the reply for the user. Later calls return the
// same reply.
func (c *capture) end(complete bool) control.Message {
	c.ending.Do(func() {
		var summary collector.Summary
		var err error
		if complete {
			summary, err = c.tasks.Finish()
		} else {
			err = c.tasks.Abandon()
		}
		writeErr := c.closeLogs()
		c.daemon.forget(c)
		close(c.ended)
		c.daemon.logFor(c.peer.UID).Info("capture ended", "job", c.header.Job, "step", c.header.Step,
			"finished", complete, "written", writeErr == nil, "lost_events", summary.Losses.Events, "error", err)
		c.result = control.OK()
		if c.forSite {
			c.logs.checkSite(writeErr)
		} else if err = errors.Join(err, writeErr); err != nil {
			c.result.Add("message", c.header.Host+": "+strings.ReplaceAll(err.Error(), "\n", "; "))
		} else {
			c.result = lastReply(c.header.Host, summary.Losses, c.resumed, c.members.folders()).Add("report", c.logs.user.Report()...)
			if summary.Warning != "" {
				c.result.Add("message", c.header.Host+": "+summary.Warning)
			}
		}
	})
	return c.result
}

// closeLogs follows the end of the tasks. It waits only for the user's logs.
func (c *capture) closeLogs() error {
	if c.attachedTo != 0 {
		c.daemon.handBack(c.attachedTo)
	}
	c.daemon.watchers.Go(c.logs.closeSite)
	defer c.saved.Remove()
	return c.logs.user.Close(writerTimeout)
}
