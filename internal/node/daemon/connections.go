package daemon

import (
	"fmt"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/node/config"
)

// connections counts the open connections of users other than root.
type connections struct {
	perUser, perNode int

	mu    sync.Mutex
	open  map[int]int // by user
	total int
}

func newConnections(perUser, perNode int) *connections {
	return &connections{perUser: perUser, perNode: perNode, open: map[int]int{}}
}

// servedConnections leaves half of the daemon's descriptors to captures and to root.
func servedConnections(l config.Limits) *connections {
	const descriptorsEach = 2 + maxDescriptors // with the socket and the peer's process
	var files unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &files) == nil {
		l.NodeConnections = int(min(uint64(l.NodeConnections), files.Cur/2/descriptorsEach))
	}
	return newConnections(l.Connections, l.NodeConnections)
}

func (c *connections) enter(uid int) error {
	if uid == 0 {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.open[uid] >= c.perUser:
		return fmt.Errorf("you already have %d connections to the daemon, which is the limit (limits.connections)", c.perUser)
	case c.total >= c.perNode:
		return fmt.Errorf("users already have %d connections to the daemon, which is the limit (limits.node_connections)", c.perNode)
	}
	c.open[uid]++
	c.total++
	return nil
}

func (c *connections) leave(uid int) {
	if uid == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total--
	if c.open[uid]--; c.open[uid] == 0 {
		delete(c.open, uid)
	}
}
