package loader

import (
	"errors"
	"slices"
	"time"
	"unsafe"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Remains is a task's final state: the events and counts that were still in the kernel when it was stopped, and so
// never reach its rings. [Tracer.Peek] returns the same type as a snapshot of a running task.
type Remains struct {
	// Events are the gaps that were not yet reported, as OpLost, and the requests that were not seen to complete.
	Events []Event
	// Tallies are the counters that never reached a ring.
	Tallies []Tally
	// Unattributed are the sums, by operation and without a file, of the counters that there was no room to keep.
	Unattributed []Tally
	// Exit is how the process that the launcher started ended, or nil.
	Exit *tracelog.Exit
	// LastExit is when a process of the task last ended, on the monotonic clock.
	LastExit int64
	// Operations is how many operations the kernel counted, which the task's events and counters must add up to. Kept
	// is how many of them the options kept as events, lost ones included. Neither counts requests that never completed.
	Operations, Kept int64
	// Running counts the processes that outlived the task.
	Running int64
	// HandedOver counts the processes that another task took.
	HandedOver int64
	// UntracedThreads counts the threads that there was no room to follow.
	UntracedThreads int64
	// Unobserved counts asynchronous requests that there was no room for, or that could not be read.
	Unobserved int64
	// UnknownResults counts asynchronous requests whose completion was not seen.
	UnknownResults int64
	// UnseenCloses counts files that were closed without a close call, as by exec, and got no event.
	UnseenCloses int64
	// URingCommands counts requests that io_uring passed to a driver.
	URingCommands int64
	// UsedURing says that the task made calls of io_uring, whether or not its requests were seen.
	UsedURing bool
}

// CloseTasks is [Tracer.StopTasks] and then [Tracer.ReleaseTasks], for tasks whose final state is not needed.
func (t *Tracer) CloseTasks(tasks ...*Task) error {
	_, err := t.StopTasks(tasks...)
	return errors.Join(err, t.ReleaseTasks(tasks...))
}

// StopTasks stops tracing the tasks and returns their final states, one for each task even if there is an error. When
// it returns, their last records are in their rings; [Rings.Drain] delivers them. Until the tasks are released, a later
// process can inherit them and stop them again.
func (t *Tracer) StopTasks(tasks ...*Task) (map[TaskID]*Remains, error) {
	final := make(map[TaskID]*Remains, len(tasks))
	var errs []error
	for _, task := range tasks {
		final[task.id] = new(Remains)
		errs = append(errs, task.store(unsafe.Offsetof(baseTask{}.Serial), 0))
	}
	// Deleting its entry is the last thing that a thread or request does. If none is left, no program is still running
	// for these tasks, and the slow barrier is not needed.
	busy, err := t.HasThreads(tasks...)
	errs = append(errs, err, scan(t.maps[baseMapRequests], func(_ *uint64, request *baseRequest) {
		busy = busy || final[TaskID(request.Event.Origin.Task)] != nil
	}))
	if busy || slices.ContainsFunc(tasks, func(k *Task) bool { return k.halfStopped }) {
		errs = append(errs, t.barrier(), t.takeThreads(final), t.takeRequests(final))
	}
	// Even without a thread, a process stays in its table if its last thread was not followed. One that began while its
	// task was being stopped is listed under task 0.
	errs = append(errs, take(t.maps[baseMapProcesses], func(_, id *uint32) bool { return *id == 0 || final[TaskID(*id)] != nil }))
	errs = append(errs, t.flushBatches(func(int) bool { return true }))
	errs = append(errs, take(t.maps[baseMapSpill], func(key *baseFileCounterKey, counts *baseCounts) bool {
		r := final[TaskID(key.Task)]
		if r != nil {
			r.addCounter(key, counts)
		}
		return r != nil
	}))
	for _, task := range tasks {
		errs = append(errs, task.readCounters(final[task.id]))
	}
	return final, errors.Join(errs...)
}

// ReleaseTasks frees stopped tasks. Releasing the last task detaches the programs and removes the pins.
func (t *Tracer) ReleaseTasks(tasks ...*Task) error { return each(tasks, (*Task).release) }

func (t *Tracer) takeThreads(final map[TaskID]*Remains) error {
	var errs []error
	threads := t.scanThreads(func(thread *baseThread) {
		r := final[thread.task()]
		if r == nil {
			return
		}
		r.addThread(thread)
		if m := &thread.Member; Mode(m.Mode) == Now && m.Origin.Pid == m.Origin.Tid {
			r.Running++
		}
		errs = append(errs, t.forget(thread))
	})
	return errors.Join(threads, errors.Join(errs...))
}

func (t *Tracer) takeRequests(final map[TaskID]*Remains) error {
	return take(t.maps[baseMapRequests], func(_ *uint64, request *baseRequest) bool {
		r := final[TaskID(request.Event.Origin.Task)]
		if r != nil {
			e := unfinished(&request.Event)
			e.Flags |= tracelog.ResultUnknown
			r.Events = append(r.Events, e)
			r.UnknownResults++
		}
		return r != nil
	})
}

// addThread adds the counters and the gap that a thread has not sent.
func (r *Remains) addThread(thread *baseThread) {
	out := &thread.Output
	for i := range out.Counters {
		r.addCounter(&out.Counters[i].Key, &out.Counters[i].Counts)
	}
	r.addGap(thread.task(), out.Gap.Count, out.Gap.First, out.Gap.Last)
}

func (r *Remains) addCounter(key *baseFileCounterKey, counts *baseCounts) {
	if counts.Calls > 0 {
		r.Tallies = append(r.Tallies, decodeCounter(key, counts))
	}
}

func (r *Remains) addGap(id TaskID, count, first, last uint64) {
	if count > 0 {
		e := Event{Event: tracelog.NewEvent(tracelog.OpLost, int64(first)), Task: id}
		e.Duration, e.Arg = time.Duration(last-first), int64(count)
		r.Events = append(r.Events, e)
	}
}

func (k *Task) readCounters(r *Remains) error {
	var entry baseTask
	var rest baseUnattributed
	err := errors.Join(
		k.tracer.maps[baseMapTasks].Lookup(uint32(k.slot), &entry),
		k.tracer.maps[baseMapUnattributed].Lookup(uint32(k.slot), &rest))
	for i := range r.Events {
		r.Events[i].Unkept = r.Events[i].Op != tracelog.OpLost && !entry.keeps(&r.Events[i])
	}
	r.addGap(k.id, entry.Gap.Count, entry.Gap.First, entry.Gap.Last)
	r.LastExit = int64(entry.LastExit)
	if entry.FirstEnded != 0 {
		r.Exit = new(tracelog.ExitFromWaitStatus(int(entry.FirstStatus)))
	}
	count := func(counter baseTaskCounter) int64 { return int64(entry.Counters[counter]) }
	r.Operations, r.Kept = count(baseTaskCounterCOUNTER_OPERATIONS), count(baseTaskCounterCOUNTER_EVENTS)
	r.HandedOver = count(baseTaskCounterCOUNTER_HANDED_OVER)
	r.UntracedThreads = count(baseTaskCounterCOUNTER_UNTRACED_THREADS)
	r.Unobserved = count(baseTaskCounterCOUNTER_UNOBSERVED)
	r.UnknownResults += count(baseTaskCounterCOUNTER_UNKNOWN_RESULTS)
	r.UnseenCloses = count(baseTaskCounterCOUNTER_UNSEEN_CLOSES)
	r.URingCommands = count(baseTaskCounterCOUNTER_URING_COMMANDS)
	r.UsedURing = count(baseTaskCounterCOUNTER_URING_USED) != 0
	for op := range rest.ByOp {
		if counts := &rest.ByOp[op]; counts.Calls > 0 {
			key := baseFileCounterKey{Task: uint32(k.id), Op: uint8(op), Rank: tracelog.None}
			r.Unattributed = append(r.Unattributed, decodeCounter(&key, counts))
		}
	}
	return err
}

func (k *Task) release() error {
	t := k.tracer
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tasks[k.slot] = nil
	unmap := func(key baseCgroupKey) error { return t.maps[baseMapCgroups].Delete(&key) }
	err := errors.Join(each(k.cgroups, unmap), t.forgetUser(k.uid))
	if t.open--; t.open == 0 {
		return errors.Join(err, t.detach())
	}
	return err
}
