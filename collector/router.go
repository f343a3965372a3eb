package collector

import (
	"sync"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// router hands the records of one ring to their tasks.
type router struct {
	tasks *sync.Map
	// recent caches lookups in tasks. It keeps a finished task in memory at most until the ring is closed.
	recent [256]*task
}

// lock returns the task, locked, or nil if its log is finished.
func (r *router) lock(id loader.TaskID) *task {
	slot := &r.recent[int(id)%len(r.recent)]
	if *slot == nil || (*slot).id != id {
		found, ok := r.tasks.Load(id)
		if !ok {
			return nil
		}
		*slot, _ = found.(*task)
	}
	t := *slot
	t.mu.Lock()
	if t.finished {
		t.mu.Unlock()
		return nil
	}
	return t
}

// Events locks a task once for consecutive events of it, because the readers of all rings contend for that lock.
func (r *router) Events(events []loader.Event) {
	for i := 0; i < len(events); {
		id := events[i].Task
		t := r.lock(id)
		for ; i < len(events) && events[i].Task == id; i++ {
			if t != nil {
				t.addEvent(&events[i], keptBy(&events[i]))
			}
		}
		if t != nil {
			t.mu.Unlock()
		}
	}
}

// keptBy returns the number of events that an event from a ring stands for in the kernel's count of kept events.
func keptBy(e *loader.Event) int64 {
	switch {
	case e.Op == tracelog.OpLost:
		return e.Arg
	case e.Unkept:
		return 0
	}
	return 1
}

func (r *router) Name(n *loader.Name) {
	if t := r.lock(n.Task); t != nil {
		if n.Mounts != 0 && t.files.mountsOf(n.Mounts) == nil {
			t.BlindSpots.add(blindHostPaths, 1)
		}
		f := t.files.learn(n)
		t.journal.touch(f)
		if !n.ID.Pseudo() && !n.Tentative {
			t.links.addName(f)
			t.links.addOpen(t.files.peek(n.OpenedAs), f)
		}
		t.mu.Unlock()
	}
}

func (r *router) Tally(counter *loader.Tally) {
	if t := r.lock(counter.Task); t != nil {
		t.aggregator.count(t.files.get(counter.Name), counter.Op, counter.Rank, counter.Counts)
		t.mu.Unlock()
	}
}

func (r *router) Stack(s *loader.Stack) {
	if t := r.lock(s.Task); t != nil {
		t.journal.touch(t.files.learnStack(s))
		t.mu.Unlock()
	}
}

func (r *router) Place(p *loader.Place) {
	if t := r.lock(p.Task); t != nil {
		t.journal.touch(t.files.learnPlace(p))
		t.mu.Unlock()
	}
}

func (r *router) Mounts(m *loader.Mounts) {
	if t := r.lock(m.Task); t != nil {
		t.journal.touch(t.files.learnMounts(m))
		t.mu.Unlock()
	}
}
