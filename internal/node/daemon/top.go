package daemon

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/node/activity"
	"github.com/hpc-iotrace/iotrace/internal/node/control"
)

const (
	// maxViewers is how many of a user's processes may wait for a table, and for how many the last snapshots are kept.
	maxViewers  = 8
	viewerLife  = 2 * activity.MaxInterval
	maxNameSize = 256
)

var errTooManyViewers = errors.New("you are already waiting for 8 tables of `iotrace top`")

// viewers holds the snapshots from which rates are computed, for each user who has asked recently.
type viewers struct {
	mu    sync.Mutex
	users map[int]*viewingUser
}

type viewingUser struct {
	waiting int // guarded by the mu of viewers
	expiry  *time.Timer

	turn      sync.Mutex
	rested    time.Time
	processes []*viewer // the latest last
}

type viewer struct {
	pid         int
	before, now activity.Snapshot
}

// enter returns nil if the user has too many requests in progress.
func (v *viewers) enter(uid int) *viewingUser {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.users == nil {
		v.users = map[int]*viewingUser{}
	}
	u := v.users[uid]
	if u == nil {
		u = new(viewingUser)
		u.expiry = time.AfterFunc(viewerLife, func() {
			v.mu.Lock()
			defer v.mu.Unlock()
			if u.waiting == 0 && v.users[uid] == u {
				delete(v.users, uid)
			}
		})
		v.users[uid] = u
	}
	if u.waiting == maxViewers {
		return nil
	}
	u.waiting++
	return u
}

func (v *viewers) leave(u *viewingUser) {
	v.mu.Lock()
	defer v.mu.Unlock()
	u.waiting--
	u.expiry.Reset(viewerLife)
}

func (u *viewingUser) process(pid int) *viewer {
	v := &viewer{pid: pid}
	if i := slices.IndexFunc(u.processes, func(v *viewer) bool { return v.pid == pid }); i >= 0 {
		v = u.processes[i]
		u.processes = slices.Delete(u.processes, i, i+1)
	} else if len(u.processes) == maxViewers {
		u.processes = slices.Delete(u.processes, 0, 1)
	}
	u.processes = append(u.processes, v)
	return v
}

// top answers `iotrace top`, with rates since the same process last asked.
func (d *Daemon) top(peer Peer, request control.Message) (control.Message, error) {
	view := activity.View{By: request.Get("by"), Sort: request.Get("sort")}
	if err := view.Check(); err != nil {
		return nil, err
	}
	u := d.live.viewers.enter(peer.UID)
	if u == nil {
		return nil, errTooManyViewers
	}
	defer d.live.viewers.leave(u)
	u.turn.Lock()
	defer u.turn.Unlock()
	time.Sleep(time.Until(u.rested))
	v := u.process(peer.PID)
	if request.Get("again") == "" || v.now.Time.IsZero() {
		snap := d.snapshot(true)
		if snap.err != nil {
			return nil, snap.err
		}
		v.before, v.now = v.now, activity.Snapshot{Time: snap.Time}
		for _, job := range snap.Jobs {
			if peer.UID == 0 || peer.UID == job.UID {
				job.Name = job.Name[:min(len(job.Name), maxNameSize)] // or one job could fill root's table
				v.now.Jobs = append(v.now.Jobs, job)
			}
		}
	}
	began := time.Now()
	reply := activity.Reply(view, v.before, v.now)
	u.rested = time.Now().Add(max(restFactor*time.Since(began), leastRest/2))
	return reply, nil
}
