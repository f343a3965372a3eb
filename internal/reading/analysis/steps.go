package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

type stepTally struct {
	*Step
	span  span
	hosts map[Name]int // numbered from 0
	tasks []*Task
	ranks map[int32]*rankTally
	// peers is how many members it has had.
	peers int
}

type rankTally struct {
	Rank
	shape shape
	seen  bool
}

// mover is a launcher's rank within one log or, without those, the log's task.
type mover struct {
	step *stepTally
	host int
}

func newStepTally(h *tracelog.Header, missing int) *stepTally {
	step := &Step{
		StepID: StepOf(h), User: Name(h.User), JobName: Name(h.JobName), ArrayJob: Name(h.ArrayJob), ArrayTask: Name(h.ArrayTask),
		Command: toNames(h.Command), WorkDir: h.WorkDir, Flags: Name(h.Flags), Tasks: h.Tasks, MissingLogs: missing,
	}
	return &stepTally{Step: step, hosts: map[Name]int{}, ranks: map[int32]*rankTally{}}
}

// addLog returns the log's members by launcher rank. A launcher of several ranks is itself none.
func (s *stepTally) addLog(log *logState, task *Task, totals []tracelog.Total, origin int64) map[int32]*mover {
	if s.Logs++; s.Logs == 1 {
		s.span = log.span
	}
	s.span, s.tasks = s.span.join(log.span), append(s.tasks, task)
	s.merge(&task.Sums)
	if _, known := s.hosts[task.Host]; !known {
		s.hosts[task.Host] = len(s.hosts)
	}
	sums := map[int32]*Sums{}
	for i := range totals {
		if total := &totals[i]; total.Rank != tracelog.None && total.Op.Kind().IsIO() {
			entry(sums, total.Rank).add(total)
		}
	}
	members, own := map[int32]*mover{}, &mover{s, s.hosts[task.Host]}
	for number, sum := range sums {
		events := entry(log.ranks, number)
		rank := entry(s.ranks, number)
		rank.StepID, rank.Rank.Rank, rank.Host = task.StepID, number, task.Host
		rank.include(sum, events, events.activity(sum, log.span.length(), origin))
		own = new(*own)
		members[number] = own
	}
	if len(members) <= 1 {
		members[tracelog.None] = own
	}
	s.peers += max(len(sums), 1)
	return members
}

func (r *rankTally) include(sums *Sums, events *actor, activity Activity) {
	r.merge(sums)
	r.shape.merge(&events.shape)
	r.Busy.merge(&activity.Busy)
	if !events.seen {
		return
	}
	if !r.seen {
		r.Start, r.seen = activity.Start, true
	}
	r.Start, r.End = min(r.Start, activity.Start), max(r.End, activity.End)
}

// peer is a task or a rank, to be compared with the others.
type peer struct {
	name Name
	*Sums
	*Activity
}

// finish returns the step's launcher ranks. They are what is compared where they tell more than its tasks do.
func (s *stepTally) finish() []*Rank {
	s.Hosts, s.Wall = len(s.hosts), s.span.length()
	ranks := each(slices.Sorted(maps.Keys(s.ranks)), func(number int32) *Rank {
		rank := s.ranks[number]
		rank.Profile = rank.shape.profile(&rank.Sums)
		return &rank.Rank
	})
	by, peers := "task", each(s.tasks, func(t *Task) peer { return peer{t.Label, &t.Sums, &t.Activity} })
	if len(ranks) > len(peers) {
		by, peers = "rank", each(ranks, func(r *Rank) peer {
			return peer{Name(fmt.Sprintf("rank %d@%s", r.Rank, r.Host)), &r.Sums, &r.Activity}
		})
	}
	for _, p := range peers {
		s.Busy.merge(&p.Busy)
	}
	if len(peers) > 1 {
		s.Balance = balance(by, peers)
	}
	return ranks
}

func balance(by string, peers []peer) *Balance {
	slowest := slices.MaxFunc(peers, func(a, b peer) int { return cmp.Compare(a.Time, b.Time) })
	ends := each(peers, func(p peer) time.Duration { return p.End })
	slices.Sort(ends)
	return &Balance{
		By: by, Count: len(peers),
		Time:    spread(each(peers, func(p peer) int64 { return int64(p.Time) })),
		Bytes:   spread(each(peers, func(p peer) int64 { return p.Bytes() })),
		Calls:   spread(each(peers, func(p peer) int64 { return p.Calls })),
		Slowest: slowest.name, Start: slowest.Start, End: slowest.End, MedianEnd: ends[(len(ends)-1)/2],
	}
}
