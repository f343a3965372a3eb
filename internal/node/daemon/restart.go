package daemon

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/writer"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// handoverPatience bounds how long one slow file system delays a restart for all jobs, at each end of it.
const handoverPatience = 5 * time.Second

// resume carries on the captures of the daemon before.
func (d *Daemon) resume() error {
	if d.tracer.DroppedForeignPins() {
		d.logger.Error("the captures of an incompatible release were ended; their logs stay unfinished")
	}
	folders, err := os.ReadDir(d.state.dir)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	var group sync.WaitGroup
	var captures []*capture
	var saved []collector.Saved
	for _, folder := range folders {
		group.Go(func() {
			c := &capture{daemon: d, stateDir: filepath.Join(d.state.dir, folder.Name()), ended: make(chan struct{}), members: map[int]*member{}}
			s, err := c.restore()
			if err != nil {
				d.logger.Error("a capture could not be resumed", "job", c.header.Job, "step", c.header.Step, "error", err)
				c.dropState()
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
			// The writer may have been given the ends of logs.
			c.serveSite()
			d.watchers.Go(func() {
				d.logger.Info("capture ended during a restart", "job", c.header.Job, "step", c.header.Step, "written", c.writer.Close(writerPatience) == nil)
				_ = c.owner.Close()
				c.dropState()
			})
			continue
		}
		d.readmit(c)
		d.watch(c)
		d.logger.Info("capture resumed", "job", c.header.Job, "step", c.header.Step, "uid", c.header.UID)
	}
	return nil
}

// readmit refuses nothing: the capture was within the limits when it began. Past today's, it is just not counted.
func (d *Daemon) readmit(c *capture) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c.owner.alive() && c.attachedTo == 0 {
		d.captures[c.peer.PID] = c
	}
	_ = d.limits.admit(c)
	for task := range c.members {
		if c.peer.UID == 0 && c.options.Selects(task) {
			_ = d.limits.admitTask(c)
		}
	}
}

// restore reads a capture's registration, and starts its writer.
func (c *capture) restore() (s collector.Saved, err error) {
	var r registration
	if err := fetch(c.statePath(registrationFile), &r); err != nil {
		return s, err
	}
	c.peer, c.header = Peer{PID: r.Owner.PID, User: writer.User{UID: r.PeerUID}}, r.Header
	c.header.ArrayJob, c.header.ArrayTask, c.stepCallbacks, c.resumed = r.ArrayJob, r.ArrayTask, r.Callbacks, true
	c.forSite, c.copied, c.attachedTo = r.ForSite, r.Copied, r.AttachedTo
	if c.options, err = options.Parse(r.Header.Flags); err != nil {
		return s, err
	}
	progress, err := writer.OpenProgress(c.statePath(progressFile), handoverPatience)
	if err != nil {
		return s, err
	}
	defer progress.Close()
	s = collector.Saved{Step: c.step(r.User, r.RingsOf, r.Paths, r.Skips), Rings: r.Rings, Skipped: r.Skipped}
	if s.Tasks, err = c.restoreMembers(progress); err != nil {
		return s, err
	}
	c.owner, _ = r.Owner.open()
	c.firstTask = r.FirstTask
	root, _, err := c.view()
	if err != nil {
		// The job has ended meanwhile. Unless its logs were in mounts of its own, they are where the machine sees them.
		root, err = machineRoot()
	}
	if err == nil {
		defer root.Close()
		c.writer, err = writer.Start(r.User, root, c.header.WorkDir, c.options, progress)
	}
	if err != nil {
		_ = c.owner.Close()
	}
	return s, err
}

func (c *capture) restoreMembers(progress *writer.Progress) (tasks []collector.SavedTask, err error) {
	files, err := os.ReadDir(c.stateDir)
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), memberSuffix) {
			continue
		}
		var m memberRegistration
		if err := fetch(c.statePath(file.Name()), &m); err != nil {
			return nil, err
		}
		c.members[m.Task] = &member{folder: writer.Resolve(c.header.WorkDir, m.Folder), process: m.Process}
		if c.follows(m.Task) {
			tasks = append(tasks, collector.SavedTask{
				Journal: c.journalPath(m.Task), Bookmark: progress.Bookmark(m.Task),
				Open: func(h *tracelog.Header) collector.Output {
					return c.outputOf(h, func() *writer.Log { return c.writer.Resume(m.Folder+"/"+m.File, h) })
				},
			})
		}
	}
	return tasks, err
}

// suspend leaves the open captures to the next daemon.
func (d *Daemon) suspend() error {
	var captures []*capture
	var tasks []*collector.Capture
	for _, c := range d.openCaptures() {
		if c.stateDir == "" {
			c.end(false)
		}
		// This also waits for a capture that is ending.
		c.ending.Do(func() { captures, tasks = append(captures, c), append(tasks, c.tasks) })
	}
	err := d.collector.Suspend(tasks...)
	var group sync.WaitGroup
	for _, c := range captures {
		group.Go(func() {
			written := c.writer.Leave(handoverPatience) == nil
			close(c.ended)
			d.logger.Info("capture left to the next daemon", "job", c.header.Job, "step", c.header.Step, "written", written)
		})
	}
	group.Wait()
	return err
}
