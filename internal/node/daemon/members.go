package daemon

import (
	"fmt"
	"strconv"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/config"
	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/internal/node/writer"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// member is one task of a capture, whether or not rank= selects it.
type member struct {
	folder    string // set once it is registered
	pid       int    // until it has sent its output
	exited    bool
	process   identity             // only after a restart
	callbacks []collector.Callback // logged when it exits, since some come before it is registered
}

// member needs mu held.
func (c *capture) member(task int) *member {
	if c.members[task] == nil {
		c.members[task] = new(member)
	}
	return c.members[task]
}

func (c *capture) has(task int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.members[task] != nil
}

func (c *capture) identityOf(task int) options.Identity {
	h := &c.header
	return options.Identity{
		Job: h.Job, ArrayJob: h.ArrayJob, ArrayTask: h.ArrayTask, Step: h.Step, Host: h.Host, User: h.User, JobName: h.JobName, Task: task,
	}
}

// register is add for a Slurm task, which may have cgroups of its own.
func (c *capture) register(task, pid int, p process, mode loader.Mode) error {
	d := c.daemon
	if c.options.Selects(task) {
		d.mu.Lock()
		err := d.limits.admitTask(c)
		d.mu.Unlock()
		if err != nil {
			return err
		}
	}
	cgroups, err := p.taskCgroups(c.header.Step, c.hierarchies())
	if err != nil {
		d.logger.Warn("tracing by descent alone", "job", c.header.Job, "task", task, "error", err)
	}
	// Two captures that claim a cgroup both lose it.
	if c.attachedTo != 0 && d.siteCaptureOf(c.attachedTo) != nil {
		cgroups = nil
	}
	return c.add(task, pid, p, mode, cgroups)
}

// follows reports whether a task is traced, for its user or only for the site.
func (c *capture) follows(task int) bool { return c.options.Selects(task) || c.copied }

// outputOf calls open unless the task's user did not ask for it.
func (c *capture) outputOf(h *tracelog.Header, open func() *writer.Log) collector.Output {
	switch {
	case !c.options.Selects(h.Task):
		return c.copyForSite(*h)
	case c.copied:
		return copiedLog{open(), c.copyForSite(*h)}
	}
	return open()
}

func (c *capture) add(task, pid int, p process, mode loader.Mode, cgroups []loader.Cgroup) error {
	h := c.header
	h.Task = task
	folder, file := c.options.LogPath(c.identityOf(task))
	c.mu.Lock()
	m := c.member(task)
	again := m.folder != ""
	m.folder, m.pid = writer.Resolve(h.WorkDir, folder), pid
	c.mu.Unlock()
	if again {
		return fmt.Errorf("task %d is already registered", task)
	}
	c.stateFailed(c.store(strconv.Itoa(task)+memberSuffix, memberRegistration{task, folder, file, identify(pid, p)}))
	if !c.follows(task) {
		return nil
	}
	return c.tasks.Add(collector.Task{
		Header: h, Journal: c.journalPath(task), Process: p.File, Mode: mode, Cgroups: cgroups, TotalsOnly: !c.options.Selects(task),
		Open: func() collector.Output {
			return c.outputOf(&h, func() *writer.Log { return c.writer.Create(task, folder+"/"+file) })
		},
	})
}

// claimsOutput reports, once, that a process is the one that was registered as a task.
func (c *capture) claimsOutput(task, pid int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.members[task]
	if m == nil || m.pid == 0 || m.pid != pid {
		return false
	}
	m.pid = 0
	return true
}

// note keeps the callbacks that a request reports for a task.
func (c *capture) note(task int, request control.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.member(task)
	m.callbacks = append(m.callbacks, c.callbacksOf(request)...)
}

// exited returns how many registered tasks have not.
func (c *capture) exited(task int, exit tracelog.Exit) (running int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.member(task)
	if !m.exited {
		c.tasks.AddCallbacks(task, c.stepCallbacks...)
		c.tasks.AddCallbacks(task, m.callbacks...)
	}
	m.exited, m.callbacks = true, nil
	c.tasks.Exited(task, exit)
	for _, m := range c.members {
		if m.folder != "" && !m.exited && (running > 0 || !m.exitedUnheard()) {
			running++
		}
	}
	return running
}

// exitedUnheard reports whether an earlier daemon, or none, was told of the exit. Slurm tells of each as it reaps it.
func (m *member) exitedUnheard() bool {
	if m.process == (identity{}) {
		return false
	}
	m.exited = !m.process.exists()
	return m.exited
}

func (c *capture) folders() (folders []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.members {
		if m.folder != "" {
			folders = append(folders, m.folder)
		}
	}
	return folders
}

// prints reports whether anything goes to the tasks' own output.
func (c *capture) prints() bool {
	return !c.forSite && c.attachedTo == 0 && (c.options.Stdout || c.options.Stderr || c.daemon.notifier.goesTo(config.ToStderr))
}

// takeOutput gives the writer a task's standard output and error, if it will need them.
func (c *capture) takeOutput(task int, descriptors []int) error {
	if !c.prints() || !c.options.Selects(task) || len(descriptors) != 2 {
		return nil
	}
	return c.writer.GiveOutput(task, descriptors[0], descriptors[1])
}

func (c *capture) tell(task int, severity options.Severity, line string) {
	if c.daemon.mayLog(c.header.UID) {
		c.daemon.notifier.tell(severity, line)
	}
	// With stderr the notice is there already, as an event.
	if c.prints() && c.daemon.notifier.goesTo(config.ToStderr) && !c.options.Stderr && c.options.Selects(task) {
		c.writer.Print(task, "iotrace: "+line)
	}
}
