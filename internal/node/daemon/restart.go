package daemon

import (
	"sync"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/state"
	"github.com/hpc-iotrace/iotrace/internal/node/writer"
)

// resume continues the captures of the previous daemon.
func (d *Daemon) resume() error {
	folders, err := d.state.Captures()
	if err != nil {
		return err
	}
	var mu sync.Mutex
	var group sync.WaitGroup
	var captures []*capture
	var saved []collector.Saved
	for _, folder := range folders {
		group.Go(func() {
			r, err := state.Load[registration](folder.Registration())
			var c *capture
			var s collector.Saved
			if err == nil {
				c, s, err = d.restore(folder, &r)
			}
			if err != nil {
				d.logger.Error("a capture could not be resumed", "job", r.Header.Job, "step", r.Header.Step, "error", err)
				folder.Remove()
				return
			}
			mu.Lock()
			defer mu.Unlock()
			captures, saved = append(captures, c), append(saved, s)
		})
	}
	group.Wait()
	for i, tasks := range d.collector.Resume(saved) {
		c := captures[i]
		if c.tasks = tasks; tasks == nil {
			// The collector may have just given the writers the ends of the logs.
			d.watchers.Go(func() {
				d.logger.Info("capture ended during a restart", "job", c.header.Job, "step", c.header.Step, "written", c.closeLogs() == nil)
				_ = c.owner.Close()
			})
			continue
		}
		d.readmit(c)
		d.watch(c)
		d.logger.Info("capture resumed", "job", c.header.Job, "step", c.header.Step, "uid", c.header.UID)
	}
	return nil
}

// readmit refuses nothing, because the capture was within the limits when it began. If it exceeds the current limits,
// it is not counted against them.
func (d *Daemon) readmit(c *capture) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c.owner.alive() && c.attachedTo == 0 {
		d.captures[c.peer.PID] = c
	}
	if d.limits.admit(c.plan) == nil && c.peer.UID == 0 {
		for task := range c.members.byTask {
			_ = d.limits.admitTask(c.plan, task)
		}
	}
}

// restore rebuilds a capture from its saved state, starts its writers, and returns what the collector needs to resume it.
func (d *Daemon) restore(folder state.Capture, r *registration) (c *capture, s collector.Saved, err error) {
	p, err := r.plan()
	if err != nil {
		return nil, s, err
	}
	members, err := state.LoadMembers[memberRegistration](folder)
	if err != nil {
		return nil, s, err
	}
	c = d.newCapture(p)
	c.saved, c.resumed = folder, true
	c.owner, _ = r.Owner.open()
	if err := c.restartLogs(); err != nil {
		_ = c.owner.Close()
		return nil, s, err
	}
	s = collector.Saved{Step: c.step(r), Rings: r.Rings, Skipped: r.Skipped}
	for _, m := range members {
		c.members.update(m.Task, func(restored *member) {
			restored.folder, restored.process = writer.Resolve(c.header.WorkDir, m.Folder), m.Process
		})
		if c.follows(m.Task) {
			s.Tasks = append(s.Tasks, collector.SavedTask{Journal: folder.Journal(m.Task), Checkpoint: c.logs.stored(m.Task), OpenLog: c.logs.opener(m)})
		}
	}
	return c, s, nil
}

func (c *capture) restartLogs() error {
	root, _, err := c.view()
	if err != nil {
		// The job has ended meanwhile. Its logs can still be reached, unless they were in mounts of its own.
		if root, err = machineRoot(); err != nil {
			return err
		}
	}
	defer root.Close()
	progress, err := state.LockProgress(c.saved.Progress(), handoverTimeout)
	if err != nil {
		return err
	}
	return c.logs.start(root, progress, c.saved)
}

// catchUp comes before suspend, while the rings are still read and steps can still start. A writer may need more than
// handoverTimeout for its backlog, such as the symbols of a large program on a full node. Waiting here costs other jobs
// nothing.
func (d *Daemon) catchUp() {
	var group sync.WaitGroup
	for _, c := range d.openCaptures() {
		if c.saved == "" {
			continue
		}
		group.Go(func() {
			_ = c.tasks.Flush() // suspend drains the rings again, and reports any error
			if c.logs.site != nil {
				group.Go(func() { c.logs.site.CatchUp(writerTimeout) })
			}
			c.logs.user.CatchUp(writerTimeout)
		})
	}
	group.Wait()
}

// suspend leaves the open captures to the next daemon.
func (d *Daemon) suspend() error {
	var captures []*capture
	var tasks []*collector.Capture
	for _, c := range d.openCaptures() {
		if c.saved == "" {
			c.end(false)
		}
		// This also waits for a capture that is already ending, and then leaves it out.
		c.ending.Do(func() { captures, tasks = append(captures, c), append(tasks, c.tasks) })
	}
	err := d.collector.Suspend(tasks...)
	var group sync.WaitGroup
	for _, c := range captures {
		group.Go(func() {
			written := c.logs.leave() == nil
			close(c.ended)
			d.logger.Info("capture left to the next daemon", "job", c.header.Job, "step", c.header.Step, "written", written)
		})
	}
	group.Wait()
	return err
}
