package loader

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// TaskID names a task in records. It is not reused soon.
type TaskID uint32

// TaskSettings say how a task is traced.
type TaskSettings struct {
	Rings   *Rings
	UID     int // the job's user; the paths of a program that runs as anyone else are withheld
	Owner   int // the launcher's process id; it never joins the task, even through a cgroup
	Options Options
	// An operation that fails with one of NoticeErrors, or takes at least NoticeAfter if that is not zero, is sent at
	// once, even if the options filter it out.
	NoticeErrors []tracelog.Errno
	NoticeAfter  time.Duration
}

// Task is a set of threads whose operations go to one log.
type Task struct {
	tracer  *Tracer
	id      TaskID
	slot    int
	uid     uint32
	epoch   uint32
	cgroups []baseCgroupKey
	// An earlier process was killed while it stopped the task. Threads that have exited since are still in the table.
	halfStopped bool
}

// Mode says when an adopted process is traced.
type Mode uint32

// The modes.
const (
	// Now traces the process at once.
	Now = Mode(baseModeMODE_TRACED)
	// FromExec traces it from its next exec.
	FromExec = Mode(baseModeMODE_ARMED)
	// ChildrenFromExec traces not the process but its future children, each from its exec.
	ChildrenFromExec = Mode(baseModeMODE_LAUNCHER)
)

var levels = map[Level]baseLevel{
	LevelTerse: baseLevelLEVEL_TERSE, LevelTypical: baseLevelLEVEL_TYPICAL, LevelVerbose: baseLevelLEVEL_VERBOSE,
}

// OpenTask makes a task that has no threads yet; see [Task.Adopt]. The first open task attaches the programs. If it
// fails, it leaves nothing behind in the kernel.
func (t *Tracer) OpenTask(settings TaskSettings) (*Task, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open == len(t.tasks) {
		return nil, fmt.Errorf("this node already traces %d tasks, which is the limit", t.open)
	}
	task := &Task{tracer: t, uid: uint32(settings.UID)}
	for task.id == 0 || t.tasks[task.slot] != nil {
		t.opened++
		task.id, task.slot = TaskID(t.opened), int(t.opened)%len(t.tasks)
	}

	var entry baseTask
	entry.Settings.Uid = task.uid
	entry.Settings.Owner = uint32(settings.Owner)
	entry.Settings.FirstRing = uint32(settings.Rings.first)
	entry.Settings.RingCount = uint32(len(settings.Rings.rings))
	entry.Settings.RingSize = uint32(settings.Rings.size)
	entry.Settings.Level = uint32(levels[settings.Options.Level])
	if slices.Contains(t.probesInUse(), ProbeFentryAIO) {
		entry.Settings.SeesAioCompletions = 1
	}
	if slices.Contains(t.probesInUse(), ProbeFaultTimes) {
		entry.Settings.TimesFaults = 1
	}
	entry.Serial, entry.Issued = uint32(task.id), uint32(task.id)
	setFilters(&entry, settings)
	err := errors.Join(
		t.allowThreads(task.uid),
		t.maps[baseMapUnattributed].Put(uint32(task.slot), &baseUnattributed{}),
		t.maps[baseMapTasks].Put(uint32(task.slot), &entry))
	if err == nil && t.open == 0 {
		err = t.attach()
	}
	if err != nil {
		// An entry left in the map would pass for a task with the next process to inherit the maps.
		return nil, errors.Join(err, t.maps[baseMapTasks].Put(uint32(task.slot), &baseTask{}), t.forgetUser(task.uid))
	}
	t.tasks[task.slot] = task
	t.open++
	return task, nil
}

// ID returns the id that the task's records carry.
func (k *Task) ID() TaskID { return k.id }

// Adopt makes all threads of a process, and all that they start, part of the task. process is an open /proc/PID.
func (k *Task) Adopt(process *os.File, mode Mode) error {
	threads, err := k.tracer.commands[baseProgAdopt].Run(&ebpf.RunOptions{Context: [3]uint64{uint64(process.Fd()), uint64(k.id), uint64(mode)}})
	if err != nil {
		return fmt.Errorf("adopting %s: %w", process.Name(), err)
	}
	if threads == 0 {
		return fmt.Errorf("adopting %s: it has ended, or too many threads are traced for its user or on this node", process.Name())
	}
	return nil
}

// Cgroup identifies a cgroup by its hierarchy and the inode of its folder.
type Cgroup struct {
	Hierarchy int // as in /proc/PID/cgroup: 0 for v2
	Inode     uint64
}

// MapCgroup makes every process that is moved into the cgroup part of the task. A cgroup that two tasks claim
// belongs to neither.
func (k *Task) MapCgroup(cgroup Cgroup) error {
	k.tracer.mu.Lock()
	defer k.tracer.mu.Unlock()
	key := baseCgroupKey{Hierarchy: uint32(cgroup.Hierarchy), Inode: uint32(cgroup.Inode)}
	cgroups := k.tracer.maps[baseMapCgroups]
	err := cgroups.Update(&key, uint32(k.id), ebpf.UpdateNoExist)
	if errors.Is(err, ebpf.ErrKeyExist) {
		return cgroups.Put(&key, uint32(0))
	}
	if err == nil {
		k.cgroups = append(k.cgroups, key)
	}
	return err
}

// ResendNames has the kernel send each name again before its next use.
func (k *Task) ResendNames() error {
	k.epoch++
	return k.store(unsafe.Offsetof(baseTask{}.NameEpoch), k.epoch)
}

// store sets one field of the task's entry through shared memory. Writing the whole entry would overwrite the counters
// that the programs are changing.
func (k *Task) store(offset uintptr, value uint32) error {
	_, err := k.tracer.table.WriteAt(binary.NativeEndian.AppendUint32(nil, value), int64(k.slot)*int64(unsafe.Sizeof(baseTask{}))+int64(offset))
	return err
}
