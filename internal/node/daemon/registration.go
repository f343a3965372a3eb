package daemon

import (
	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/writer"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// registration is what the next daemon needs to know of a capture. It is saved state: see package state.
type registration struct {
	Owner           identity
	PeerUID         int
	User            writer.User
	Header          tracelog.Header
	RingsOf         string
	Paths, Skips    []string
	Callbacks       []collector.Callback
	Rings           loader.RingPlace
	Skipped         int64
	ForSite, Copied bool
	AttachedTo      int
	FirstTask       identity
}

// memberRegistration is the same for one task.
type memberRegistration struct {
	Task         int
	Folder, File string // of its log
	Process      identity
}

func newRegistration(p *plan, owner identity) registration {
	return registration{
		Owner: owner, PeerUID: p.peer.UID, User: p.writesAs, Header: p.header, RingsOf: p.ringsOf, Callbacks: p.callbacks,
		ForSite: p.forSite, Copied: p.copied, AttachedTo: p.attachedTo, FirstTask: p.firstTask,
	}
}

func (r *registration) plan() (*plan, error) {
	flags, err := options.Parse(r.Header.Flags)
	return &plan{
		peer: Peer{PID: r.Owner.PID, User: writer.User{UID: r.PeerUID}}, header: r.Header, options: flags, writesAs: r.User,
		ringsOf: r.RingsOf, callbacks: r.Callbacks, forSite: r.ForSite, copied: r.Copied, attachedTo: r.AttachedTo, firstTask: r.FirstTask,
	}, err
}
