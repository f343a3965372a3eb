package collector

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/internal/node/logfile"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Step describes a capture.
type Step struct {
	Job     string // captures with the same value share rings
	UID     int
	Owner   int            // the id of the process that launches the tasks
	Options loader.Options // its Paths and Skips must be absolute, or patterns that match at any depth
	Notices Notices
	// FindsLayouts allows calls of FindLayout. Set it only if the logs do that with the rights of the tasks' user.
	FindsLayouts bool
	// LookUp, unless it is nil, is used to follow the symbolic links in the options' Paths and Skips.
	LookUp LookUp
	// FindsLinks allows LookUp for the paths that the tasks name too, which fills in [tracelog.Footer.Links]. Set it only
	// if LookUp has no more rights than the tasks' user.
	FindsLinks bool
}

// Task describes one task of a capture.
type Task struct {
	// Header is completed by the collector, which fills in the kernel, the probes and the clock.
	Header  tracelog.Header
	Process *os.File // an open /proc/PID
	Mode    loader.Mode
	Cgroups []loader.Cgroup // those that hold this task alone
	// TotalsOnly leaves out the task's events, whatever the step's options.
	TotalsOnly bool
	// Confirm, unless it is nil, is called just after the process is adopted. If it fails, so does Add.
	Confirm func() error
	// OpenLog, or Open if that is nil, is called once the process is adopted.
	OpenLog func(LogSettings) Log
	Open    func() Output
	// Journal is the path of a file for what [Collector.Resume] needs, or empty. A tmpfs suits it best.
	Journal string
}

// Capture is the tasks of one step on this node. It is safe for concurrent use.
type Capture struct {
	collector *Collector
	step      Step
	rings     Rings
	skipped   int64 // the kernel's count of skipped program runs when the capture began
	done      chan struct{}
	refresher sync.WaitGroup
	hung      hungCalls           // used only by the refresher
	busiest   map[string]LiveFile // guarded by the collector's snapshotMu
	layouts   layoutBudget
	links     *linkFinder // nil without the step's LookUp

	mu     sync.Mutex
	mounts filesystem.Mounts
	tasks  []*task
	closed bool
}

// Summary is what the user should be told when a capture has finished.
type Summary struct {
	Losses tracelog.Losses
	// Warning is empty unless path= or skip= may not have done what the user meant.
	Warning string
}

// Open begins a capture. End it with Finish or Abandon.
func (c *Collector) Open(step Step) (*Capture, error) {
	rings, err := c.holdRings(step.Job, c.openRings)
	if err != nil {
		return nil, err
	}
	capture := newCapture(c, step, c.kernel.Skipped())
	if capture.rings = rings; capture.links != nil {
		capture.links.await(firstLookupsTimeout) // before the job can change the links in path= and skip=
	}
	capture.refresher.Go(capture.refreshLogs)
	return capture, nil
}

// Add starts tracing a task. If it fails, nothing is left of the task, and it can be added again.
func (c *Capture) Add(spec Task) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errors.New("the capture has ended")
	}
	kernel, err := c.collector.kernel.OpenTask(c.rings, loader.TaskSettings{
		UID: c.step.UID, Owner: c.step.Owner, Options: c.step.Options,
		NoticeErrors: c.step.Notices.errors(c.step.Options.Last > 0), NoticeAfter: c.step.Notices.Slow,
	})
	if err != nil {
		return err
	}
	c.describe(&spec.Header)
	t := newTask(c, kernel.ID(), spec.Header, spec.Journal)
	t.kernel = kernel
	// The lock makes the ring readers wait with the first records until the task has a log.
	t.mu.Lock()
	defer t.mu.Unlock()
	c.collector.tasks.Store(t.id, t)
	if spec.TotalsOnly {
		err = kernel.KeepOnlyTotals()
	}
	if err == nil {
		err = kernel.Adopt(spec.Process, spec.Mode)
	}
	if err == nil && spec.Confirm != nil {
		err = spec.Confirm()
	}
	if err != nil {
		t.finished = true
		c.collector.tasks.Delete(t.id)
		return errors.Join(err, c.collector.closeTasks(kernel))
	}
	for _, cgroup := range spec.Cgroups {
		// Without the cgroup, only processes that are moved into it from outside are missed.
		c.collector.logError("mapping a cgroup", kernel.MapCgroup(cgroup))
	}
	t.save(false)
	if spec.OpenLog == nil {
		spec.OpenLog = func(s LogSettings) Log { return newOutputLog(spec.Open(), s, logfile.Position{}) }
	}
	t.startLog(spec.OpenLog, Checkpoint{})
	c.tasks = append(c.tasks, t)
	return nil
}

var uname = sync.OnceValues(func() (release, arch string) {
	var name unix.Utsname
	_ = unix.Uname(&name) // both are then empty
	return unix.ByteSliceToString(name.Release[:]), unix.ByteSliceToString(name.Machine[:])
})

func (c *Capture) describe(h *tracelog.Header) {
	h.Kernel, h.Arch = uname()
	h.Probes = c.collector.kernel.Probes()
	h.Clock = tracelog.Clock{Wall: time.Now().UnixNano(), Monotonic: c.collector.kernel.Now()}
}

// mountsOf returns the mounts that the capture began with. They place a path whose mount the kernel did not report.
func (c *Capture) mountsOf(header *tracelog.Header) filesystem.Mounts {
	if c.mounts == nil {
		c.mounts = filesystem.NewMounts(header.Mounts)
	}
	return c.mounts
}

// whileOpen calls do unless the capture has ended, and keeps it from ending meanwhile. It reports whether it did.
func (c *Capture) whileOpen(do func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		do()
	}
	return !c.closed
}

// Running reports whether any thread of any task is alive.
func (c *Capture) Running() (bool, error) {
	return c.collector.kernel.HasThreads(kernelTasks(c.allTasks())...)
}

func (c *Capture) allTasks() []*task {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.tasks)
}

func kernelTasks(tasks []*task) []KernelTask {
	kernel := make([]KernelTask, len(tasks))
	for i, t := range tasks {
		kernel[i] = t.kernel
	}
	return kernel
}

func (c *Capture) refreshLogs() {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for {
		select {
		case <-c.done:
			return
		case <-ticker.C:
		}
		tasks := c.allTasks()
		c.collector.logError("draining the rings", c.rings.Drain())
		c.collector.logError("looking for hung calls", c.hung.log(c.collector.kernel, tasks))
		for _, t := range tasks {
			c.collector.logError("refreshing a log", t.refresh())
		}
	}
}

// Finish stops tracing and gives each output the rest of its log. After an error the logs say that they are
// unfinished.
func (c *Capture) Finish() (Summary, error) { return c.close(true) }

// Abandon ends a capture whose tasks are still running. The logs get all that was seen, but no footer.
func (c *Capture) Abandon() error {
	_, err := c.close(false)
	return err
}

// stop closes the capture to further calls, waits for its refresher, and returns its tasks.
func (c *Capture) stop() ([]*task, error) {
	c.mu.Lock()
	tasks, closed := c.tasks, c.closed
	c.closed = true
	c.mu.Unlock()
	if closed {
		return nil, errors.New("the capture has already ended")
	}
	close(c.done)
	c.refresher.Wait()
	return tasks, nil
}

func (c *Capture) close(complete bool) (Summary, error) {
	tasks, err := c.stop()
	if err != nil {
		return Summary{}, err
	}
	defer c.collector.releaseRings(c.step.Job)

	skipped := max(c.collector.kernel.Skipped()-c.skipped, 0)
	final, err := c.collector.kernel.StopTasks(kernelTasks(tasks)...)
	err = errors.Join(err, c.rings.Drain())
	c.finishLookups(tasks, final)
	spots, warning := c.checkPaths(tasks)
	summary := Summary{Losses: tracelog.Losses{Unobserved: skipped}, Warning: warning}
	for _, t := range tasks {
		c.collector.tasks.Delete(t.id)
		losses := t.finish(final[t.id], skipped, spots, complete && err == nil)
		summary.Losses.Unobserved += losses.Unobserved - skipped
		summary.Losses.Events += losses.Events
		summary.Losses.Unattributed += losses.Unattributed
		summary.Losses.UntracedThreads += losses.UntracedThreads
	}
	// The tasks are released last: until their endings are in the journals, the next collector would need them.
	return summary, errors.Join(err, c.collector.kernel.ReleaseTasks(kernelTasks(tasks)...))
}
