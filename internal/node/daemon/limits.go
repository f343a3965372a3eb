package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/config"
	"github.com/hpc-iotrace/iotrace/internal/node/writer"
)

// The memory that a capture is charged, whether or not it uses it.
const (
	queueCharge    = writer.QueueLimit
	recordedCharge = 256 // an event in a flight recorder
)

// ringSlotsForRuns is half of the map of rings in bpf/maps.h. The other half is kept for Slurm steps.
const ringSlotsForRuns = 2048

// limits keep one user from using up the node's memory and rings.
type limits struct {
	config.Limits
	ringCharge config.Size
	lines      lineBudget

	mu       sync.Mutex
	accounts map[accountID]*account
	charges  map[*plan]config.Size // without the rings
	runs     int                   // of all users
}

// accountID keeps a user's steps apart from their runs, so that runs cannot use up the room for steps.
type accountID struct {
	uid   int
	slurm bool
}

type account struct {
	captures int
	memory   config.Size
	jobs     map[string]int // how many captures share each job's rings
}

func newLimits(c config.Config) *limits {
	rings := collector.Config{Rings: c.Rings, RingSize: int(c.RingSize)}.WithDefaults()
	c.Limits.NodeCaptures = min(c.Limits.NodeCaptures, ringSlotsForRuns/rings.Rings)
	return &limits{
		Limits:     c.Limits,
		ringCharge: config.Size(rings.Rings * rings.RingSize),
		accounts:   map[accountID]*account{},
		charges:    map[*plan]config.Size{},
	}
}

func accountOf(p *plan) accountID { return accountID{p.header.UID, p.peer.UID == 0} }

func recorderCharge(p *plan) config.Size { return config.Size(p.options.Last) * recordedCharge }

func (l *limits) admit(p *plan) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := accountOf(p)
	if id.uid == 0 {
		return nil
	}
	a := cmp.Or(l.accounts[id], &account{jobs: map[string]int{}})
	own, rings := config.Size(queueCharge), l.ringCharge
	if !id.slurm {
		if err := l.roomForRun(a); err != nil {
			return err
		}
		own += recorderCharge(p)
	}
	if a.jobs[p.header.Job] > 0 {
		rings = 0
	}
	if err := l.charge(a, own+rings); err != nil {
		return err
	}
	l.accounts[id], l.charges[p] = a, own
	a.captures++
	a.jobs[p.header.Job]++
	if !id.slurm {
		l.runs++
	}
	return nil
}

func (l *limits) roomForRun(a *account) error {
	switch {
	case l.Captures == 0 || l.NodeCaptures == 0:
		return errors.New("only root may use `iotrace run` on this node (limits.captures, limits.node_captures)")
	case a.captures >= l.Captures:
		return fmt.Errorf("you already run %d captures on this node, which is the limit (limits.captures)", l.Captures)
	case l.runs >= l.NodeCaptures:
		return fmt.Errorf("users already run %d captures on this node, which is the limit (limits.node_captures)", l.NodeCaptures)
	}
	return nil
}

func (l *limits) charge(a *account, size config.Size) error {
	if a.memory+size > l.Memory {
		return fmt.Errorf("tracing this needs %v of memory, and you already hold %v of the %v allowed on this node (limits.memory)",
			size, a.memory, l.Memory)
	}
	a.memory += size
	return nil
}

// admitTask charges a step for one task's flight recorder. admit cannot, because it does not know how many tasks the
// step will have on this node.
func (l *limits) admitTask(p *plan, task int) error {
	if err := l.chargeTask(p, task, recorderCharge(p)); err != nil {
		return fmt.Errorf("%w; lower last=, or choose tasks with rank=", err)
	}
	return nil
}

// releaseTask undoes admitTask.
func (l *limits) releaseTask(p *plan, task int) { _ = l.chargeTask(p, task, -recorderCharge(p)) }

func (l *limits) chargeTask(p *plan, task int, size config.Size) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, charged := l.charges[p]; !charged || !p.options.Selects(task) {
		return nil
	}
	err := l.charge(l.accounts[accountOf(p)], size)
	if err == nil {
		l.charges[p] += size
	}
	return err
}

func (l *limits) release(p *plan) {
	l.mu.Lock()
	defer l.mu.Unlock()
	own, charged := l.charges[p]
	if !charged {
		return
	}
	delete(l.charges, p)
	id := accountOf(p)
	a := l.accounts[id]
	a.memory -= own
	if a.jobs[p.header.Job]--; a.jobs[p.header.Job] == 0 {
		delete(a.jobs, p.header.Job)
		a.memory -= l.ringCharge
	}
	if a.captures--; a.captures == 0 {
		delete(l.accounts, id)
	}
	if !id.slurm {
		l.runs--
	}
}
