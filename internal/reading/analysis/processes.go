package analysis

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

const mostKilled = 100

// processes follows how the processes of one log end.
type processes struct {
	programs    map[int32]string // by pid
	ranks       map[int32]*rankEnd
	recent      int32    // 1 more than the rank of the last event
	killed      []Killed // without their task, and At counts from the Unix epoch
	killedCount int
	lastExits   map[int32]int64 // by pid, of the killed; the footer may repeat them
}

// rankEnd is the end of a rank's first process.
type rankEnd struct {
	first int32 // its pid, or 0 if the rank has only exit events; it serves for logs without [tracelog.EndsRank]
	at    int64
	exit  *tracelog.Exit
	known bool // the kernel said so
}

// isEndedBy reports whether an exit tells how the rank ended. Of several launches in one task, the first failure counts.
func (r *rankEnd) isEndedBy(e *tracelog.Event, exit tracelog.Exit) bool {
	noFailure := r.exit == nil || *r.exit == tracelog.Exit{}
	if e.Flags&tracelog.EndsRank != 0 {
		return !r.known || noFailure
	}
	return !r.known && (r.first == e.PID || r.first == 0 && (noFailure || exit.Signal != 0))
}

func (p *processes) add(e *tracelog.Event) {
	if p.programs == nil {
		p.programs, p.ranks, p.lastExits = map[int32]string{}, map[int32]*rankEnd{}, map[int32]int64{}
	}
	if e.Rank != tracelog.None && (e.Rank+1 != p.recent || e.Op == tracelog.OpExec) {
		// A rank number that appears again after a clean exit belongs to the next launch in the same task.
		end, seen := p.ranks[e.Rank]
		if p.recent = e.Rank + 1; !seen || e.Op == tracelog.OpExec && end.exit != nil && *end.exit == (tracelog.Exit{}) {
			end = new(rankEnd)
			if p.ranks[e.Rank] = end; e.Op != tracelog.OpExit {
				end.first = e.PID
			}
		}
	}
	switch e.Op {
	case tracelog.OpExec:
		if e.Errno == 0 && isNamed(e.File) {
			p.programs[e.PID] = path.Base(e.File.Path)
		}
	case tracelog.OpFork:
		if program, known := p.programs[e.PID]; known && len(p.programs) < mostCached {
			p.programs[int32(e.Arg)] = program
		}
	case tracelog.OpExit:
		p.exit(e)
	}
}

// addOutlined adds the endings that have no event.
func (p *processes) addOutlined(footer *tracelog.Footer) {
	if footer == nil {
		return
	}
	for _, x := range footer.Endings {
		if at, seen := p.lastExits[x.PID]; !seen || time.Duration(x.Time-at).Abs() > tracelog.Tick {
			p.add(new(x.Event()))
		}
	}
}

func (p *processes) exit(e *tracelog.Event) {
	if e.Arg == tracelog.None {
		return
	}
	exit := tracelog.ExitFromWaitStatus(int(e.Arg))
	end := p.ranks[e.Rank]
	endsRank := e.Flags&tracelog.EndsRank != 0 || end != nil && !end.known && end.first == e.PID
	if end != nil && end.isEndedBy(e, exit) {
		end.at, end.exit, end.known = e.Start, &exit, e.Flags&tracelog.EndsRank != 0
	}
	if exit.Signal != 0 {
		if p.killedCount++; len(p.lastExits) < mostCached {
			p.lastExits[e.PID] = e.Start
		}
		k := Killed{Rank: optionalRank(e.Rank), EndsRank: endsRank, PID: e.PID, Program: Name(p.programs[e.PID]), Signal: exit.SignalName(), At: time.Duration(e.Start)}
		if p.killed = append(p.killed, k); len(p.killed) > 2*mostKilled {
			p.killed = mostTelling(p.killed)
		}
	}
	delete(p.programs, e.PID)
}

// IsRoutineSignal reports whether programs use a signal to end their helpers in the normal course of their work.
func IsRoutineSignal(name string) bool { return name == "SIGPIPE" || name == "SIGTERM" }

// mostTelling keeps the earliest deaths, which are the likeliest causes of the others. Ranks come before other processes,
// and routine signals last.
func mostTelling(deaths []Killed) []Killed {
	order := func(k Killed) (order int) {
		if IsRoutineSignal(k.Signal) {
			order = 2
		}
		if !k.EndsRank {
			order++
		}
		return order
	}
	slices.SortStableFunc(deaths, func(a, b Killed) int { return cmp.Or(order(a)-order(b), cmp.Compare(a.At, b.At)) })
	return deaths[:min(len(deaths), mostKilled)]
}

func (t *summarizer) addKilled(task *Task, p *processes) {
	t.KilledCount += p.killedCount
	for _, k := range p.killed {
		k.Label, k.StepID, k.At = task.Label, task.StepID, k.At-time.Duration(t.origin)
		t.Killed = append(t.Killed, k)
	}
	if len(p.killed) > 0 {
		t.Killed = mostTelling(t.Killed)
	}
}

func optionalRank(rank int32) *int32 {
	if rank == tracelog.None {
		return nil
	}
	return &rank
}

// describeExit returns an exit code or a signal's name, or neither if exit is nil.
func describeExit(exit *tracelog.Exit) (code *int, signal string) {
	if exit == nil {
		return nil, ""
	}
	if exit.Signal != 0 {
		return nil, exit.SignalName()
	}
	return new(exit.Code), ""
}
