package analysis

import (
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// sessions are the bursts of one file of one log that are still growing. Each reaches from the open to the close, but
// ends at a long gap.
type sessions struct {
	opens   int
	moving  [everyLane]*burst
	latest  *burst // of moving
	pending *burst // the open and what followed it, until it is clear what the file was opened for
}

// add takes a call on a file of the job's data.
func (f *burstFinder) add(u *fileUse, call *tracelog.Total, c *timing) {
	kind := burstKindOf(call.Op)
	if u.sessions == nil {
		if !kind.movesData() && (call.Op != tracelog.OpOpen || call.Errors > 0) {
			f.addAlone(kind, call, c)
			return
		}
		u.sessions = new(sessions)
	}
	s := u.sessions
	if kind.movesData() {
		f.sessionFor(s, kind, c.first).add(call, c)
		return
	}
	owner := s.latest
	if call.Op == tracelog.OpSync && s.moving[writeLane] != nil {
		owner = s.moving[writeLane]
	}
	if owner == nil || c.first-owner.last > f.margin {
		if s.pending != nil && c.first-s.pending.last > f.margin {
			f.end(&s.pending)
		}
		if s.pending == nil {
			s.pending = &burst{kind: metadataBurst}
		}
		owner = s.pending
	}
	owner.add(call, c)
	if call.Op == tracelog.OpOpen && call.Errors == 0 {
		s.opens++
	} else if call.Op == tracelog.OpClose {
		if s.opens--; s.opens <= 0 {
			f.close(u)
		}
	}
}

func (f *burstFinder) sessionFor(s *sessions, kind burstKind, at int64) *burst {
	session := &s.moving[kind]
	// Calls that come at a steady, slow pace stay together, as the rounds of a collective write do.
	if b := *session; b != nil && at-b.last > min(max(f.openGap, 3*b.longestGap), 4*f.openGap) {
		f.end(session)
	}
	if b := *session; b != nil {
		b.longestGap = max(b.longestGap, at-b.last)
	} else if s.pending != nil && at-s.pending.last <= f.margin {
		*session, s.pending.kind, s.pending = s.pending, kind, nil
	} else {
		*session = &burst{kind: kind}
	}
	f.end(&s.pending)
	s.latest = *session
	return s.latest
}

func (f *burstFinder) close(u *fileUse) {
	if s := u.sessions; s != nil {
		for i := range s.moving {
			f.end(&s.moving[i])
		}
		f.end(&s.pending)
		u.sessions = nil
	}
}

func (f *burstFinder) end(session **burst) {
	if b := *session; b != nil && !isTrickle(b) {
		f.insert(f.listFor(b), b)
	}
	*session = nil
}

// isTrickle reports whether a session is slow and light, like a program's progress log. It would join all bursts into one.
func isTrickle(b *burst) bool {
	const leastLength, leastBytesPerSecond, leastBusyShare = 10 * time.Millisecond, 256 << 10, 0.01
	length := b.length()
	return length > leastLength && float64(b.bytes()) < leastBytesPerSecond*length.Seconds() && float64(b.sums.Time) < leastBusyShare*float64(length)
}
