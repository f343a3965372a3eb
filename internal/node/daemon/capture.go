package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/internal/node/writer"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	// writerPatience keeps the last reply within the 30 s that the protocol promises.
	writerPatience = 25 * time.Second
	folderPatience = time.Second
	ownerCheck     = 500 * time.Millisecond
)

// capture is one step on this node, or one `iotrace run`.
type capture struct {
	daemon  *Daemon
	peer    Peer
	header  tracelog.Header // what its tasks share
	options options.Options

	owner        process
	firstTask    identity // whose mounts the logs go in; if it is gone, the owner's
	children     children
	writer       *writer.Process
	tasks        *collector.Capture
	stateDir     string // empty if it cannot outlast the daemon
	resumed      bool
	mounts       sync.Once
	cgroupMounts []*mountinfo.Info

	forSite    bool // nobody asked for it, and its logs are root's
	copied     bool // the site gets its totals too
	attachedTo int  // the id of slurmstepd, if its owner is `iotrace attach`
	copiesMu   sync.Mutex
	copies     []*siteCopy

	stepCallbacks []collector.Callback

	mu      sync.Mutex
	members map[int]*member // by task

	ending sync.Once
	ended  chan struct{}
	result control.Message
}

// begin starts the writer and the rings, which captures with the same job share.
func (c *capture) begin(user writer.User, job string) (err error) {
	if c.owner, err = openProcess(c.peer.PID); err != nil {
		return err
	}
	// The peer may have ended since it connected, and left its id to someone else.
	if c.peer.UID != 0 && !c.owner.belongsTo(c.peer.UID) {
		return errors.Join(errors.New("you may trace only your own processes"), c.owner.Close())
	}
	if err := c.daemon.admit(c); err != nil {
		return errors.Join(err, c.owner.Close())
	}
	if err := c.start(user, job); err != nil {
		c.dropState()
		c.daemon.forget(c)
		return errors.Join(err, c.owner.Close())
	}
	c.daemon.watch(c)
	c.daemon.logFor(c.peer.UID).Info("capture began", "job", c.header.Job, "step", c.header.Step, "uid", c.header.UID, "flags", c.options.String())
	return nil
}

func (c *capture) start(user writer.User, job string) (err error) {
	if c.header.User == "" {
		c.header.User = userName(c.header.UID)
	}
	root, mounts, err := c.view()
	if err != nil {
		return err
	}
	defer root.Close()
	c.header.Mounts = mounts
	c.header.Flags = c.options.String()
	progress := c.makeState()
	if progress != nil {
		defer progress.Close()
	}
	if c.writer, err = writer.Start(user, root, c.header.WorkDir, c.options, progress); err != nil {
		return err
	}
	paths, skips := c.writer.Folders(folderPatience)
	if c.tasks, err = c.daemon.collector.Open(c.step(user, job, paths, skips)); err != nil {
		return errors.Join(err, c.writer.Close(writerPatience))
	}
	r := registration{
		Owner: identify(c.peer.PID, c.owner), PeerUID: c.peer.UID, User: user, Header: c.header, ArrayJob: c.header.ArrayJob, ArrayTask: c.header.ArrayTask,
		RingsOf: job, Paths: paths, Skips: skips, Callbacks: c.stepCallbacks,
		ForSite: c.forSite, Copied: c.copied, AttachedTo: c.attachedTo, FirstTask: c.firstTask,
	}
	r.Rings, r.Skipped = c.tasks.Kernel()
	c.stateFailed(c.store(registrationFile, &r))
	return nil
}

// view returns the job's root folder and its mounts. Before Slurm 24.11 only the tasks, and not slurmstepd, enter the
// mount namespace of job_container/tmpfs.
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

func (c *capture) step(writesAs writer.User, job string, paths, skips []string) collector.Step {
	n := c.daemon.notifier
	step := collector.Step{Job: job, UID: c.header.UID, Owner: cmp.Or(c.attachedTo, c.peer.PID), Options: c.options}
	step.FindsLayouts = !c.forSite && writesAs.UID == c.header.UID
	step.Options.Paths, step.Options.Skips = paths, skips
	step.Notices = collector.Notices{Threshold: n.Threshold, Interval: n.Interval.Duration, Slow: n.Slow.Duration, Tell: c.tell}
	return step
}

func (c *capture) hierarchies() []*mountinfo.Info {
	c.mounts.Do(func() {
		c.cgroupMounts, _ = mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup", "cgroup2")) // without them, descent decides
	})
	return c.cgroupMounts
}

// outliveOwner finishes the logs of a capture whose owner died before it could ask for that.
func (c *capture) outliveOwner() {
	ticker := time.NewTicker(ownerCheck)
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

// end closes the logs, with footers if whole, and returns the reply for the user.
func (c *capture) end(whole bool) control.Message {
	c.ending.Do(func() {
		var summary collector.Summary
		var err error
		if whole {
			summary, err = c.tasks.Finish()
		} else {
			err = c.tasks.Abandon()
		}
		c.serveSite()
		writeErr := c.writer.Close(writerPatience)
		c.dropState()
		c.daemon.forget(c)
		close(c.ended)
		c.daemon.logFor(c.peer.UID).Info("capture ended", "job", c.header.Job, "step", c.header.Step,
			"finished", whole, "written", writeErr == nil, "lost_events", summary.Losses.Events, "error", err)
		c.result = control.OK()
		if !c.forSite {
			c.result = c.lastReply(summary, errors.Join(err, writeErr))
		} else if writeErr != nil {
			c.siteFailed(writeErr)
		}
	})
	return c.result
}

func (c *capture) lastReply(summary collector.Summary, err error) control.Message {
	reply := control.OK()
	if err != nil {
		return reply.Add("message", c.header.Host+": "+strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	if losses := summary.Losses; c.resumed && losses.Unobserved > 0 {
		reply.Add("message", fmt.Sprintf("%s: the daemon died during the step; %d events were lost, and the totals lack %d operations",
			c.header.Host, losses.Events, losses.Unobserved))
	} else if losses.Events > 0 {
		reply.Add("message", fmt.Sprintf("%s: %d events were lost; the totals still count them", c.header.Host, losses.Events))
	} else if losses.Any() {
		reply.Add("message", c.header.Host+": the trace is incomplete; `iotrace report` says how")
	}
	if folders := c.folders(); len(folders) > 0 {
		reply.Add("dir", commonFolder(folders))
	}
	reply.Add("report", c.writer.Report()...)
	return reply
}

// commonFolder returns the deepest folder that holds all of the absolute ones given.
func commonFolder(folders []string) string {
	common := folders[0]
	for _, folder := range folders {
		for !strings.HasPrefix(folder+"/", common+"/") {
			common = common[:strings.LastIndexByte(common, '/')]
		}
	}
	if common == "" {
		return "/"
	}
	return common
}
