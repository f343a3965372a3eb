package daemon

import (
	"fmt"
	"os"
	"strconv"
	"sync"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
)

// speakerFor returns the process that a request speaks for. With contain_spank, slurmstepd runs each callback in a
// child of its own, and the child's requests have the field for_parent.
func speakerFor(peer Peer, request control.Message) (Peer, error) {
	if peer.UID != 0 || request.Get("for_parent") == "" {
		return peer, nil
	}
	child, err := openProcess(peer.PID)
	if err != nil {
		return peer, err
	}
	defer child.Close()
	if peer.PID = child.parent(); peer.PID == 0 {
		return peer, errPeerGone
	}
	return peer, nil
}

// namespaceIDs returns a process's id in each PID namespace from the daemon's inwards.
func (p process) namespaceIDs() (ids []int) {
	words := p.status("NSpid")
	if len(words) == 0 { // a kernel without PID namespaces
		words = p.status("Pid")
	}
	for _, id := range words {
		ids = append(ids, orZero(strconv.Atoi(string(id))))
	}
	return ids
}

// idAsChild returns p's id as its parent sees it. level is how many PID namespaces the parent is below the daemon.
func (p process) idAsChild(parent, level int) (id int, isChild bool) {
	if p.parent() != parent {
		return 0, false
	}
	if ids := p.namespaceIDs(); 0 <= level && level < len(ids) {
		return ids[level], true
	}
	return 0, false
}

// eachProcess visits every process that the daemon can see.
func eachProcess(visit func(pid int, p process)) {
	for _, folder := range orZero(os.ReadDir("/proc")) {
		if pid, err := strconv.Atoi(folder.Name()); err == nil {
			if p, err := openProcess(pid); err == nil {
				visit(pid, p)
				_ = p.Close()
			}
		}
	}
}

// children translates the process ids that a launcher sends. If the launcher is in a job's PID namespace, they differ
// from the daemon's ids for the same processes.
type children struct {
	mu      sync.Mutex
	byInner map[int]identity
}

// find returns the child whose id, in the launcher's namespace, is inner.
func (c *children) find(launcher, inner int) (identity, error) {
	parent, err := openProcess(launcher)
	if err != nil {
		return identity{}, err
	}
	defer parent.Close()
	level := len(parent.namespaceIDs()) - 1
	if level == 0 {
		p, err := openProcess(inner)
		if err != nil {
			return identity{}, err
		}
		defer p.Close()
		return identify(inner, p), nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// All of a step's tasks are forked before the first is named, so one search serves them.
	if _, known := c.byInner[inner]; !known {
		c.byInner = map[int]identity{}
		eachProcess(func(pid int, p process) {
			if inner, isChild := p.idAsChild(launcher, level); isChild {
				c.byInner[inner] = identify(pid, p)
			}
		})
	}
	id, known := c.byInner[inner]
	if !known {
		return id, fmt.Errorf("the launcher has no child with the id %d in its PID namespace", inner)
	}
	return id, nil
}
