package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

type stepBuilder struct {
	*Step
	span  span
	hosts map[Name]int // numbered from 0
	tasks []*Task
	ranks map[int32]*rankBuilder
	// peers counts the step's members so far.
	peers int
	timer timer
}

type rankBuilder struct {
	Rank
	profiler profiler
	seen     bool
}

// stepMember is one process group of a step that can own or share files: a launcher's rank within one log, or the log's task
// if it has no such ranks.
type stepMember struct {
	step *stepBuilder
	host int
}

func newStepBuilder(h *tracelog.Header, missing int) *stepBuilder {
	step := &Step{
		StepID: StepOf(h), User: Name(h.User), JobName: Name(h.JobName), ArrayJob: Name(h.ArrayJob), ArrayTask: Name(h.ArrayTask),
		Command: toNames(h.Command), WorkDir: h.WorkDir, Flags: Name(h.Flags), Tasks: h.Tasks, MissingLogs: missing,
	}
	return &stepBuilder{Step: step, hosts: map[Name]int{}, ranks: map[int32]*rankBuilder{}}
}

// addLog adds a log to the step, and returns its members by rank. A launcher that started several ranks is not a member.
func (s *stepBuilder) addLog(log *logState, task *Task, totals []tracelog.Total, ends map[int32]*rankEnd, origin int64) map[int32]*stepMember {
	if s.Logs++; s.Logs == 1 {
		s.span = log.span
	}
	s.span, s.tasks = s.span.join(log.span), append(s.tasks, task)
	s.Merge(&task.Sums)
	s.timer.merge(&log.task.timer)
	if _, known := s.hosts[task.Host]; !known {
		s.hosts[task.Host] = len(s.hosts)
	}
	sums := map[int32]*Sums{}
	for i := range totals {
		if total := &totals[i]; total.Rank != tracelog.None && total.Op.Kind().IsIO() {
			entry(sums, total.Rank).add(total)
		}
	}
	for number, end := range ends {
		if end.exit != nil && end.exit.Signal != 0 {
			entry(sums, number) // a killed rank is listed, even if none of its calls is picked
		}
	}
	members, own := map[int32]*stepMember{}, &stepMember{s, s.hosts[task.Host]}
	for number, sum := range sums {
		events := &entry(log.members, number).actor
		rank := entry(s.ranks, number)
		rank.StepID, rank.Rank.Rank, rank.Host = task.StepID, number, task.Host
		rank.include(sum, events, events.activity(sum, log, origin))
		if end := ends[number]; end != nil && rank.Signal == "" {
			rank.ExitCode, rank.Signal = describeExit(end.exit)
		}
		own = new(*own)
		members[number] = own
	}
	if len(members) <= 1 {
		members[tracelog.None] = own
	}
	s.peers += max(len(sums), 1)
	return members
}

func (r *rankBuilder) include(sums *Sums, events *actor, activity Activity) {
	r.Merge(sums)
	r.profiler.merge(&events.profiler)
	r.Busy.merge(&activity.Busy)
	r.Busy.Busiest = 0 // it is one rank, though in several logs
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

// finish completes the step and returns its launcher ranks. The balance compares ranks if there are more of them than
// tasks, and otherwise tasks.
func (s *stepBuilder) finish(job *clock) []*Rank {
	s.Hosts, s.Wall, s.IOTime = len(s.hosts), s.span.length(), s.timer.elapsed(&s.Sums, job)
	ranks := Map(slices.Sorted(maps.Keys(s.ranks)), func(number int32) *Rank {
		rank := s.ranks[number]
		rank.Profile = rank.profiler.profile(&rank.Sums, job)
		return &rank.Rank
	})
	by, peers := "task", Map(s.tasks, func(t *Task) peer { return peer{t.Label, &t.Sums, &t.Activity} })
	if len(ranks) > len(peers) {
		by, peers = "rank", Map(ranks, func(r *Rank) peer {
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

// BalancedSteps returns the steps that have a Balance.
func (s *Summary) BalancedSteps() []*Step {
	return slices.DeleteFunc(slices.Clone(s.Steps), func(step *Step) bool { return step.Balance == nil })
}

func balance(by string, peers []peer) *Balance {
	slowest := slices.MaxFunc(peers, func(a, b peer) int { return cmp.Compare(a.Busy.Time(), b.Busy.Time()) })
	ends := Map(peers, func(p peer) time.Duration { return p.End })
	slices.Sort(ends)
	return &Balance{
		By: by, Count: len(peers),
		Time:    spread(Map(peers, func(p peer) int64 { return int64(p.Time) })),
		Elapsed: spread(Map(peers, func(p peer) int64 { return int64(p.Busy.Time()) })),
		Bytes:   spread(Map(peers, func(p peer) int64 { return p.Bytes() })),
		Calls:   spread(Map(peers, func(p peer) int64 { return p.Calls })),
		Slowest: slowest.name, Start: slowest.Start, End: slowest.End, MedianEnd: ends[(len(ends)-1)/2],
	}
}

// FlagsWithoutPlace returns the step's capture flags, without those that only say where the logs go.
func (s *Step) FlagsWithoutPlace() Name {
	parsed, err := options.Parse(string(s.Flags))
	if err != nil {
		return s.Flags // a later release wrote them
	}
	parsed.Dir, parsed.Name = "", ""
	return Name(parsed.String())
}
