package loader

import (
	"errors"
	"unsafe"

	"github.com/cilium/ebpf"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Remains is what the kernel still held for a task when it closed.
type Remains struct {
	// Events never reached a ring: gaps, as OpLost, and requests that were not seen to complete.
	Events []Event
	// Tallies never reached a ring.
	Tallies []Tally
	// Unattributed are the operations for which not even a tally had room.
	Unattributed []Tally
	// Exit is how the process that the launcher started ended, or nil.
	Exit *tracelog.Exit
	// LastExit is when a process of the task last ended, on the monotonic clock.
	LastExit int64
	// Operations is what the calls in all of the task's events and tallies add up to, and Kept how many of them the
	// options kept as events, lost ones included. Requests that never completed are in neither.
	Operations, Kept int64
	// Running counts the processes that outlived the task.
	Running int64
	// HandedOver counts the processes that another task took.
	HandedOver int64
	// UntracedThreads counts the threads that there was no room to follow.
	UntracedThreads int64
	// Unobserved counts asynchronous requests that there was no room for, or that could not be read.
	Unobserved int64
	// UnknownResults counts those whose completion was not seen.
	UnknownResults int64
	// UnseenCloses counts files that were closed without close, and without an event.
	UnseenCloses int64
	// URingCommands counts requests that io_uring passed to a driver.
	URingCommands int64
	// UsedURing says that the task made calls of io_uring, whether or not its requests were seen.
	UsedURing bool
}

// CloseTasks is [Tracer.StopTasks] and [Tracer.ReleaseTasks], for tasks whose remains nobody wants.
func (t *Tracer) CloseTasks(tasks ...*Task) error {
	_, err := t.StopTasks(tasks...)
	return errors.Join(err, t.ReleaseTasks(tasks...))
}

// StopTasks stops tracing the tasks. When it returns, their rings hold their last records. Whatever the error, each has
// its Remains. A later process can inherit the tasks, and stop them again, until they are released.
func (t *Tracer) StopTasks(tasks ...*Task) (map[TaskID]*Remains, error) {
	remains := make(map[TaskID]*Remains, len(tasks))
	var errs []error
	for _, task := range tasks {
		remains[task.id] = new(Remains)
		errs = append(errs, task.store(unsafe.Offsetof(baseTask{}.Serial), 0))
	}
	// A thread's entry goes last, so with none left no program is still at work for these tasks.
	busy := false
	errs = append(errs, t.scanThreads(func(thread *baseThread) {
		busy = busy || remains[TaskID(thread.Origin.Task)] != nil
	}))
	errs = append(errs, scan(t.maps[baseMapRequests], func(_ *uint64, request *baseRequest) {
		busy = busy || remains[TaskID(request.Event.Origin.Task)] != nil
	}))
	if busy {
		errs = append(errs, t.barrier(), t.takeThreads(remains), t.takeRequests(remains))
	}
	errs = append(errs, t.flushBatches(func(int) bool { return true }))
	errs = append(errs, take(t.maps[baseMapSpill], func(key *baseTallyKey, counts *baseCounts) bool {
		r := remains[TaskID(key.Task)]
		if r != nil {
			r.Tallies = append(r.Tallies, decodeTally(key, counts))
		}
		return r != nil
	}))
	for _, task := range tasks {
		errs = append(errs, task.readCounters(remains[task.id]))
	}
	return remains, errors.Join(errs...)
}

// ReleaseTasks frees stopped tasks. With the node's last task, the programs are detached and the pins go.
func (t *Tracer) ReleaseTasks(tasks ...*Task) error {
	var errs []error
	for _, task := range tasks {
		errs = append(errs, task.release())
	}
	return errors.Join(errs...)
}

func (t *Tracer) takeThreads(remains map[TaskID]*Remains) error {
	var errs []error
	threads := t.scanThreads(func(thread *baseThread) {
		id := TaskID(thread.Origin.Task)
		r := remains[id]
		if r == nil {
			return
		}
		for i := range thread.Tallies {
			if tally := &thread.Tallies[i]; tally.Counts.Calls > 0 {
				r.Tallies = append(r.Tallies, decodeTally(&tally.Key, &tally.Counts))
			}
		}
		r.addGap(id, thread.Gap.Count, thread.Gap.First, thread.Gap.Last)
		if Mode(thread.Mode) == Now && thread.Origin.Pid == thread.Origin.Tid {
			r.Running++
		}
		errs = append(errs, t.forget(thread))
	})
	return errors.Join(threads, errors.Join(errs...), take(t.maps[baseMapProcesses], func(_, id *uint32) bool { return remains[TaskID(*id)] != nil }))
}

func (t *Tracer) takeRequests(remains map[TaskID]*Remains) error {
	return take(t.maps[baseMapRequests], func(_ *uint64, request *baseRequest) bool {
		r := remains[TaskID(request.Event.Origin.Task)]
		if r != nil {
			e := unfinished(&request.Event)
			e.Flags |= tracelog.ResultUnknown
			r.Events = append(r.Events, e)
			r.UnknownResults++
		}
		return r != nil
	})
}

func (r *Remains) addGap(id TaskID, count, first, last uint64) {
	if count > 0 {
		e := Event{Event: tracelog.NewEvent(tracelog.OpLost, int64(first)), Task: id}
		e.Duration, e.Arg = duration(last-first), int64(count)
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
	count := func(counter baseCounter) int64 { return int64(entry.Counters[counter]) }
	r.Operations, r.Kept = count(baseCounterCOUNTER_OPERATIONS), count(baseCounterCOUNTER_EVENTS)
	r.HandedOver = count(baseCounterCOUNTER_HANDED_OVER)
	r.UntracedThreads = count(baseCounterCOUNTER_UNTRACED_THREADS)
	r.Unobserved = count(baseCounterCOUNTER_UNOBSERVED)
	r.UnknownResults += count(baseCounterCOUNTER_UNKNOWN_RESULTS)
	r.UnseenCloses = count(baseCounterCOUNTER_UNSEEN_CLOSES)
	r.URingCommands = count(baseCounterCOUNTER_URING_COMMANDS)
	r.UsedURing = count(baseCounterCOUNTER_URING_USED) != 0
	for op := range rest.ByOp {
		if counts := &rest.ByOp[op]; counts.Calls > 0 {
			key := baseTallyKey{Task: uint32(k.id), Op: uint8(op), Rank: tracelog.None}
			r.Unattributed = append(r.Unattributed, decodeTally(&key, counts))
		}
	}
	return err
}

func (k *Task) release() error {
	t := k.tracer
	t.mu.Lock()
	defer t.mu.Unlock()
	var errs []error
	for _, key := range k.cgroups {
		errs = append(errs, t.maps[baseMapCgroups].Delete(&key))
	}
	t.tasks[k.slot] = nil
	errs = append(errs, t.forgetUser(k.uid))
	if t.open--; t.open == 0 {
		errs = append(errs, t.detach())
	}
	return errors.Join(errs...)
}

// HasThreads reports whether any thread of the tasks is alive.
func (t *Tracer) HasThreads(tasks ...*Task) (bool, error) {
	found := false
	err := t.scanThreads(func(thread *baseThread) {
		for _, task := range tasks {
			found = found || TaskID(thread.Origin.Task) == task.id
		}
	})
	return found, err
}

// HeldNames returns the names that the kernel may yet use without sending them again.
func (k *Task) HeldNames() ([]NameID, error) {
	var held []NameID
	threads := k.tracer.scanThreads(func(thread *baseThread) {
		if TaskID(thread.Origin.Task) != k.id {
			return
		}
		held = append(held, NameID(thread.Call.Name), NameID(thread.Call.Name2), NameID(thread.Fault.Name), NameID(thread.Mounts))
		for i := range thread.Tallies {
			held = append(held, NameID(thread.Tallies[i].Key.Name))
		}
	})
	spilled := scan(k.tracer.maps[baseMapSpill], func(key *baseTallyKey, _ *baseCounts) {
		if TaskID(key.Task) == k.id {
			held = append(held, NameID(key.Name))
		}
	})
	requests := scan(k.tracer.maps[baseMapRequests], func(_ *uint64, request *baseRequest) {
		if TaskID(request.Event.Origin.Task) == k.id {
			held = append(held, NameID(request.Event.Name), NameID(request.Event.Name2))
		}
	})
	return held, errors.Join(threads, spilled, requests)
}

// scan visits a hash map in batches. Unlike iteration by key, that does not start over when an entry is deleted.
func scan[K, V any](m *ebpf.Map, visit func(*K, *V)) error {
	const batch = 128
	keys, values := make([]K, batch), make([]V, batch)
	var cursor ebpf.MapBatchCursor
	for {
		n, err := m.BatchLookup(&cursor, keys, values, nil)
		for i := range n {
			visit(&keys[i], &values[i])
		}
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// take deletes the entries that wanted accepts.
func take[K, V any](m *ebpf.Map, wanted func(*K, *V) bool) error {
	var taken []K
	errs := []error{scan(m, func(key *K, value *V) {
		if wanted(key, value) {
			taken = append(taken, *key)
		}
	})}
	for i := range taken {
		if err := m.Delete(&taken[i]); !errors.Is(err, ebpf.ErrKeyNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
