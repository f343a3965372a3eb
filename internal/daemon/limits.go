package daemon

import (
	"fmt"

	"github.com/hpc-iotrace/iotrace/internal/config"
)

// maxRunsPerUser bounds the kernel memory that a user can take through `iotrace run`.
const maxRunsPerUser = 256

// limits keep one user from using the node up. admit and release need the daemon's mu held.
type limits struct {
	runs map[int]int // by user
}

func newLimits(config.Config) *limits { return &limits{runs: map[int]int{}} }

func (l *limits) admit(c *capture) error {
	if c.peer.UID != 0 && l.runs[c.peer.UID] == maxRunsPerUser {
		return fmt.Errorf("you already run %d captures on this node, which is the limit", maxRunsPerUser)
	}
	l.runs[c.peer.UID]++
	return nil
}

func (l *limits) release(c *capture) {
	if l.runs[c.peer.UID]--; l.runs[c.peer.UID] == 0 {
		delete(l.runs, c.peer.UID)
	}
}
