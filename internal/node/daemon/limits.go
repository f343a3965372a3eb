package daemon

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/config"
	"github.com/hpc-iotrace/iotrace/internal/node/writer"
)

// What a capture is charged, whether or not it comes to use it.
const (
	queueCharge    = writer.QueueLimit
	recordedCharge = 256 // an event in a flight recorder
)

// ringSlotsForRuns is half of the map of rings in bpf/maps.h. The rest stays Slurm's.
const ringSlotsForRuns = 2048

// limits keep one user from using the node up. admit, admitTask and release need the daemon's mu held.
type limits struct {
	config.Limits
	ringCharge config.Size
	lines      lineBudget

	accounts map[accountID]*account
	charges  map[*capture]config.Size // besides rings
	runs     int                      // of all users
}

// accountID keeps a user's steps apart from their runs, so that no run leaves a step without room.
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
		charges:    map[*capture]config.Size{},
	}
}

func accountOf(c *capture) accountID { return accountID{c.header.UID, c.peer.UID == 0} }

func recorderCharge(c *capture) config.Size { return config.Size(c.options.Last) * recordedCharge }

func (l *limits) admit(c *capture) error {
	id := accountOf(c)
	if id.uid == 0 {
		return nil
	}
	a := cmp.Or(l.accounts[id], &account{jobs: map[string]int{}})
	own, rings := config.Size(queueCharge), l.ringCharge
	if !id.slurm {
		if err := l.roomForRun(a); err != nil {
			return err
		}
		own += recorderCharge(c)
	}
	if a.jobs[c.header.Job] > 0 {
		rings = 0
	}
	if err := l.charge(a, own+rings); err != nil {
		return err
	}
	l.accounts[id], l.charges[c] = a, own
	a.captures++
	a.jobs[c.header.Job]++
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

// admitTask charges a step for one task's flight recorder. How many tasks it has on this node is not known before.
func (l *limits) admitTask(c *capture) error {
	if _, charged := l.charges[c]; !charged {
		return nil
	}
	if err := l.charge(l.accounts[accountOf(c)], recorderCharge(c)); err != nil {
		return fmt.Errorf("%w; lower last=, or choose tasks with rank=", err)
	}
	l.charges[c] += recorderCharge(c)
	return nil
}

func (l *limits) release(c *capture) {
	own, charged := l.charges[c]
	if !charged {
		return
	}
	delete(l.charges, c)
	id := accountOf(c)
	a := l.accounts[id]
	a.memory -= own
	if a.jobs[c.header.Job]--; a.jobs[c.header.Job] == 0 {
		delete(a.jobs, c.header.Job)
		a.memory -= l.ringCharge
	}
	if a.captures--; a.captures == 0 {
		delete(l.accounts, id)
	}
	if !id.slurm {
		l.runs--
	}
}
