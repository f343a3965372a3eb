package analysis

import (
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
	recent      int32 // 1 more than the rank of the last event
	killed      []killedProcess
	killedCount int
}

// rankEnd is the end of a rank's first process.
type rankEnd struct {
	first int32 // its pid, or 0 if the rank has only exit events, of which that process's is taken to be the last
	at    int64
	exit  *tracelog.Exit
}

type killedProcess struct {
	rank, pid int32
	at        int64
	program   string
	exit      tracelog.Exit
}

func (p *processes) add(e *tracelog.Event) {
	if p.programs == nil {
		p.programs, p.ranks = map[int32]string{}, map[int32]*rankEnd{}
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

func (p *processes) exit(e *tracelog.Event) {
	if e.Arg == tracelog.None {
		return
	}
	exit := tracelog.ExitFromWaitStatus(int(e.Arg))
	if end := p.ranks[e.Rank]; end != nil && (end.first == e.PID || end.first == 0 && (end.exit == nil || *end.exit == tracelog.Exit{} || exit.Signal != 0)) {
		end.at, end.exit = e.Start, &exit
	}
	if exit.Signal != 0 {
		p.killedCount++
		if p.killed = append(p.killed, killedProcess{e.Rank, e.PID, e.Start, p.programs[e.PID], exit}); len(p.killed) > 2*mostKilled {
			p.killed = mostTelling(p.killed, func(k killedProcess) (string, int64) { return k.exit.SignalName(), k.at })
		}
	}
	delete(p.programs, e.PID)
}

// IsRoutineSignal reports whether programs use a signal to end their helpers in the normal course of their work.
func IsRoutineSignal(name string) bool { return name == "SIGPIPE" || name == "SIGTERM" }

// mostTelling keeps the earliest deaths, which are the likeliest causes of the others, with routine signals last.
func mostTelling[T any](deaths []T, describe func(T) (signal string, at int64)) []T {
	key := func(death T) []int64 {
		signal, at := describe(death)
		if IsRoutineSignal(signal) {
			return []int64{1, at}
		}
		return []int64{0, at}
	}
	slices.SortStableFunc(deaths, func(a, b T) int { return slices.Compare(key(a), key(b)) })
	return deaths[:min(len(deaths), mostKilled)]
}

func (t *summarizer) addKilled(task *Task, p *processes) {
	t.KilledCount += p.killedCount
	for _, k := range p.killed {
		t.Killed = append(t.Killed, Killed{Label: task.Label, StepID: task.StepID, Rank: optionalRank(k.rank), PID: k.pid,
			Program: Name(k.program), Signal: k.exit.SignalName(), At: time.Duration(k.at - t.origin)})
	}
	if len(p.killed) > 0 {
		t.Killed = mostTelling(t.Killed, func(k Killed) (string, int64) { return k.Signal, int64(k.At) })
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
