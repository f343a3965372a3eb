package analysis

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

func beginsPhase(e *tracelog.Event) bool {
	return e.Op == tracelog.OpMark && e.Arg == tracelog.MarkText
}

// member is a rank of the log that is being read, or else all of its processes that have no rank.
type member struct {
	actor
	rank   int32
	visits map[string]*visit
	now    *visit // nil until its first event since the task's last mark
}

// visit is all the time that one member spends in one phase.
type visit struct {
	actor
	sums  Sums
	spans []span
}

func (l *logState) member(rank int32) *member {
	if l.recent == nil || l.recent.rank != rank {
		if l.recent = l.members[rank]; l.recent == nil {
			l.recent = &member{rank: rank, visits: map[string]*visit{}}
			l.members[rank] = l.recent
		}
	}
	if l.recent.now == nil {
		l.recent.enter(l.taskPhase, l.taskMarked)
	}
	return l.recent
}

// mark begins a phase for the rank that made the mark. A mark without a rank is the whole task's.
func (l *logState) mark(e *tracelog.Event) {
	at := min(max(e.Start, l.span.first), l.span.last)
	marker := l.member(e.Rank)
	if marker.leave(at); e.Rank == tracelog.None {
		for _, m := range l.members {
			m.leave(at)
		}
		l.taskPhase, l.taskMarked = e.Text, at
	}
	marker.enter(e.Text, at)
}

func (m *member) enter(name string, at int64) {
	m.now = entry(m.visits, name)
	m.now.spans, m.now.covered = append(m.now.spans, span{at, at}), max(at, m.now.covered)
}

// leave ends the current phase at that time, or later if a call that began in the phase was still running.
func (m *member) leave(at int64) {
	if m.now != nil {
		m.now.spans[len(m.now.spans)-1].last, m.now = max(at, m.now.covered), nil
	}
}

// phaseBuilder accumulates one phase across all tasks.
type phaseBuilder struct {
	Phase
	calls   actor
	began   int64
	lastLog *tracelog.Header
}

// leavePhases ends each member's last phase, and completes the profiles of the members and the task from their visits.
func (l *logState) leavePhases(ends map[int32]*rankEnd) {
	for rank, m := range l.members {
		if end := ends[rank]; end != nil && end.exit != nil {
			m.leave(min(end.at, l.span.last))
		}
		m.leave(l.span.last)
		for _, v := range m.visits {
			m.mergeShape(&v.profiler)
		}
		l.task.mergeShape(&m.profiler)
	}
}

func (t *summarizer) addPhases(log *logState, dark darkness) {
	ranked := map[string]bool{}
	for _, m := range slices.SortedFunc(maps.Values(log.members), func(a, b *member) int { return cmp.Compare(b.rank, a.rank) }) {
		for name, v := range m.visits {
			phase := entry(t.phases, name)
			if phase.lastLog == nil || v.spans[0].first < phase.began {
				phase.began = v.spans[0].first
			}
			if phase.lastLog != log.header {
				phase.lastLog, phase.Tasks = log.header, phase.Tasks+1
			}
			var wall time.Duration
			for _, s := range v.spans {
				wall += s.length()
			}
			phase.Merge(&v.sums)
			if phase.calls.merge(&v.profiler); v.seen {
				phase.calls.see(v.active)
			}
			// The launcher only waits for its ranks, and would thin out their share.
			if m.rank != tracelog.None || !ranked[name] {
				ranked[name], phase.Duration = true, max(phase.Duration, wall)
				phase.Busy.merge(new(v.busyPart(wall, dark.hides(v.spans...))))
			}
		}
	}
}

// listPhases returns the marked phases, or nil if there are no marks.
func (t *summarizer) listPhases() (phases []*Phase) {
	if len(t.phases) == 1 && t.phases[""] != nil {
		return nil
	}
	for name, p := range t.phases {
		if name == "" && p.Calls == 0 {
			continue
		}
		p.Name, p.Began, p.Profile = Name(name), time.Duration(p.began-t.origin), p.calls.profile(&p.Sums, &t.clock)
		p.Elapsed = p.calls.elapsed(&p.Sums, &t.clock)
		if p.Start, p.End = p.Began, p.Began+p.Duration; p.calls.seen {
			p.Start, p.End = time.Duration(p.calls.active.first-t.origin), time.Duration(p.calls.active.last-t.origin)
		}
		phases = append(phases, new(p.Phase))
	}
	slices.SortFunc(phases, func(a, b *Phase) int { return cmp.Or(cmp.Compare(a.Began, b.Began), cmp.Compare(a.Name, b.Name)) })
	return phases
}
