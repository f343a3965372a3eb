package collector

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/node/timens"
	"github.com/hpc-iotrace/iotrace/loader"
)

// Kernel is what a collector uses of the kernel. Tests replace it with a script of records. Its methods are those of
// [loader.Tracer]. Later releases will add some, so another implementation has to embed a Kernel.
type Kernel interface {
	// Now reads the monotonic clock that times events.
	Now() int64
	Probes() []string
	Skipped() int64

	OpenRings(count, size int, newSink func() loader.Sink) (Rings, error)
	ResumeRings(place loader.RingPlace, newSink func() loader.Sink) (Rings, error)
	FreeUnclaimedRings() error

	OpenTask(rings Rings, settings loader.TaskSettings) (KernelTask, error)
	Tasks() []KernelTask
	HasThreads(tasks ...KernelTask) (bool, error)
	Pending(before int64, tasks ...KernelTask) ([]loader.Event, error)
	Peek(tasks ...KernelTask) (map[loader.TaskID]*loader.Remains, error)
	StopTasks(tasks ...KernelTask) (map[loader.TaskID]*loader.Remains, error)
	ReleaseTasks(tasks ...KernelTask) error

	extensible()
}

// Rings is what a collector uses of [loader.Rings].
type Rings interface {
	Drain() error
	Fill() float64
	Place() loader.RingPlace
	Leave() error
	Close() error
}

// KernelTask is what a collector uses of a [loader.Task].
type KernelTask interface {
	ID() loader.TaskID
	Adopt(process *os.File, mode loader.Mode) error
	MapCgroup(cgroup loader.Cgroup) error
	SetPaused(paused bool) error
	KeepOnlyTotals() error
	Mute(name loader.NameID) error
	HeldNames() ([]loader.NameID, error)
	ResendNames() error
}

// bpfKernel is the real kernel.
type bpfKernel struct {
	*loader.Tracer
	clockShift time.Duration // of this process's time namespace
}

func newBPFKernel(tracer *loader.Tracer) Kernel { return bpfKernel{tracer, timens.Shift(os.Getpid())} }

func (bpfKernel) extensible() {}

func (k bpfKernel) Now() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // fails only for a clock that does not exist
	return now.Nano() - int64(k.clockShift)
}

func (k bpfKernel) OpenRings(count, size int, newSink func() loader.Sink) (Rings, error) {
	return k.Tracer.OpenRings(count, size, newSink)
}

func (k bpfKernel) ResumeRings(place loader.RingPlace, newSink func() loader.Sink) (Rings, error) {
	return k.Tracer.ResumeRings(place, newSink)
}

func (k bpfKernel) OpenTask(rings Rings, settings loader.TaskSettings) (KernelTask, error) {
	settings.Rings = rings.(*loader.Rings)
	return k.Tracer.OpenTask(settings)
}

func (k bpfKernel) Tasks() (tasks []KernelTask) {
	for _, task := range k.Tracer.Tasks() {
		tasks = append(tasks, task)
	}
	return tasks
}

func (k bpfKernel) HasThreads(tasks ...KernelTask) (bool, error) {
	return k.Tracer.HasThreads(loaderTasks(tasks)...)
}

func (k bpfKernel) Pending(before int64, tasks ...KernelTask) ([]loader.Event, error) {
	return k.Tracer.Pending(before, loaderTasks(tasks)...)
}

func (k bpfKernel) Peek(tasks ...KernelTask) (map[loader.TaskID]*loader.Remains, error) {
	return k.Tracer.Peek(loaderTasks(tasks)...)
}

func (k bpfKernel) StopTasks(tasks ...KernelTask) (map[loader.TaskID]*loader.Remains, error) {
	return k.Tracer.StopTasks(loaderTasks(tasks)...)
}

func (k bpfKernel) ReleaseTasks(tasks ...KernelTask) error {
	return k.Tracer.ReleaseTasks(loaderTasks(tasks)...)
}

func loaderTasks(tasks []KernelTask) (concrete []*loader.Task) {
	for _, task := range tasks {
		concrete = append(concrete, task.(*loader.Task))
	}
	return concrete
}
