package collector

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/node/timens"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Output takes the frames of one log, in order. It may keep them, and must not block.
type Output interface {
	// Offer takes a frame of events, or reports that there is no room. They are then counted as lost.
	Offer(frame []byte) bool
	// Put takes a frame without which the log would not be exact.
	Put(frame []byte)
}

// TextOutput is an Output that writes its frames out as text, so that the cap on its size cannot go by theirs.
type TextOutput interface {
	Output
	// Measurer returns a function that gives the size of an event's line, or nil if the log is binary after all.
	Measurer(*tracelog.Header) func(*tracelog.Event) int
}

// Step describes a capture.
type Step struct {
	Job     string // captures with the same value share rings
	UID     int
	Owner   int             // the id of the process that launches the tasks
	Options options.Options // whose folders are absolute
	Notices Notices
	// FindsLayouts lets a [LayoutOutput] be asked about files. It must have the rights of the tasks' user, and no more.
	FindsLayouts bool
}

// Task describes one task of a capture.
type Task struct {
	// Header lacks what the collector knows: the kernel, probes and clock.
	Header  tracelog.Header
	Process *os.File // an open /proc/PID
	Mode    loader.Mode
	Cgroups []loader.Cgroup // those that hold this task alone
	// TotalsOnly leaves out the task's events, whatever the step's options.
	TotalsOnly bool
	// Open is called once the process is adopted.
	Open func() Output
	// Journal names a file, best in memory, for what [Collector.Resume] needs. It may be empty.
	Journal string
}

// Capture is the tasks of one step on this node. It is safe for concurrent use.
type Capture struct {
	collector *Collector
	step      Step
	rings     *loader.Rings
	skipped   int64 // the node's count when the capture began
	done      chan struct{}
	fresh     sync.WaitGroup
	nextHung  int64             // the earliest that another call can be hung
	hung      map[hungCall]bool // those that the logs have
	live      liveCapture
	layouts   layoutBudget

	mu     sync.Mutex
	tasks  []*task
	closed bool
}

// Summary is what a finished capture's user should hear.
type Summary struct {
	Losses tracelog.Losses
}

// Open begins a capture. End it with Finish or Abandon.
func (c *Collector) Open(step Step) (*Capture, error) {
	rings, err := c.holdRings(step.Job, c.openRings)
	if err != nil {
		return nil, err
	}
	capture := &Capture{collector: c, step: step, rings: rings, skipped: c.tracer.Skipped(), done: make(chan struct{})}
	capture.fresh.Go(capture.keepLogsFresh)
	return capture, nil
}

// Add starts tracing a task.
func (c *Capture) Add(spec Task) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return errors.New("the capture has ended")
	}
	tracer := c.collector.tracer
	kernel, err := tracer.OpenTask(loader.TaskSettings{
		Rings: c.rings, UID: c.step.UID, Owner: c.step.Owner, Options: c.step.Options,
		NoticeErrors: c.step.Notices.errors(c.step.Options.Last > 0), NoticeAfter: c.step.Notices.Slow,
	})
	if err != nil {
		return err
	}
	c.describe(&spec.Header)
	t := newTask(c, kernel.ID(), spec.Header, spec.Journal)
	t.kernel = kernel
	// Its first records wait at the lock until it has a log.
	t.mu.Lock()
	defer t.mu.Unlock()
	c.collector.tasks.Store(t.id, t)
	if spec.TotalsOnly {
		err = kernel.KeepOnlyTotals()
	}
	if err == nil {
		err = kernel.Adopt(spec.Process, spec.Mode)
	}
	if err != nil {
		t.finished = true
		c.collector.tasks.Delete(t.id)
		return errors.Join(err, tracer.CloseTasks(kernel))
	}
	for _, cgroup := range spec.Cgroups {
		// Descent still finds all but processes that are moved in.
		c.collector.logError("mapping a cgroup", kernel.MapCgroup(cgroup))
	}
	t.save(false)
	t.startLog(spec.Open(), position{})
	c.tasks = append(c.tasks, t)
	return nil
}

var kernel = sync.OnceValues(func() (release, arch string) {
	var name unix.Utsname
	_ = unix.Uname(&name) // both are then empty
	return unix.ByteSliceToString(name.Release[:]), unix.ByteSliceToString(name.Machine[:])
})

func (c *Capture) describe(h *tracelog.Header) {
	h.Kernel, h.Arch = kernel()
	h.Probes = c.collector.tracer.Probes()
	h.Clock = tracelog.Clock{Wall: time.Now().UnixNano(), Monotonic: monotonicNow()}
}

var clockShift = sync.OnceValue(func() time.Duration { return timens.Shift(os.Getpid()) })

// monotonicNow reads the clock that times events, whichever time namespace this process is in.
func monotonicNow() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // fails only for a clock that does not exist
	return now.Nano() - int64(clockShift())
}

// Exited records how a task ended.
func (c *Capture) Exited(task int, exit tracelog.Exit) {
	for _, t := range c.snapshot() {
		if t.header.Task == task {
			t.mu.Lock()
			t.reported = &exit
			t.save(false)
			t.mu.Unlock()
		}
	}
}

// Running reports whether any thread of any task is alive.
func (c *Capture) Running() (bool, error) {
	return c.collector.tracer.HasThreads(kernelTasks(c.snapshot())...)
}

func (c *Capture) snapshot() []*task {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.tasks)
}

func kernelTasks(tasks []*task) []*loader.Task {
	kernel := make([]*loader.Task, len(tasks))
	for i, t := range tasks {
		kernel[i] = t.kernel
	}
	return kernel
}

func (c *Capture) keepLogsFresh() {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for {
		select {
		case <-c.done:
			return
		case <-ticker.C:
		}
		tasks := c.snapshot()
		c.collector.logError("draining the rings", c.rings.Drain())
		c.collector.logError("looking for hung calls", c.logHungCalls(tasks))
		for _, t := range tasks {
			c.collector.logError("refreshing a log", t.refresh())
		}
	}
}

// Finish stops tracing and gives each output the rest of its log. After an error the logs say that they are
// unfinished.
func (c *Capture) Finish() (Summary, error) { return c.close(true) }

// Abandon is Finish for tasks that are still at work: the logs get all that was seen, and no footer.
func (c *Capture) Abandon() error {
	_, err := c.close(false)
	return err
}

// stop ends the capture's own work, and returns its tasks.
func (c *Capture) stop() ([]*task, error) {
	c.mu.Lock()
	tasks, closed := c.tasks, c.closed
	c.closed = true
	c.mu.Unlock()
	if closed {
		return nil, errors.New("the capture has already ended")
	}
	close(c.done)
	c.fresh.Wait()
	return tasks, nil
}

func (c *Capture) close(whole bool) (Summary, error) {
	tasks, err := c.stop()
	if err != nil {
		return Summary{}, err
	}
	defer c.collector.releaseRings(c.step.Job)

	skipped := max(c.collector.tracer.Skipped()-c.skipped, 0)
	remains, err := c.collector.tracer.StopTasks(kernelTasks(tasks)...)
	err = errors.Join(err, c.rings.Drain())
	summary := Summary{Losses: tracelog.Losses{Unobserved: skipped}}
	for _, t := range tasks {
		c.collector.tasks.Delete(t.id)
		losses := t.finish(remains[t.id], skipped, whole && err == nil)
		summary.Losses.Unobserved += losses.Unobserved - skipped
		summary.Losses.Events += losses.Events
		summary.Losses.Unattributed += losses.Unattributed
		summary.Losses.UntracedThreads += losses.UntracedThreads
	}
	// Only now do the journals have all that the next collector would need of the kernel.
	return summary, errors.Join(err, c.collector.tracer.ReleaseTasks(kernelTasks(tasks)...))
}
