package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Order says which files come first.
type Order int

// The orders.
const (
	ByBytes Order = iota
	ByTime
)

// ParseOrder returns the order of that name.
func ParseOrder(name string) (Order, error) {
	switch strings.ToLower(name) {
	case "bytes":
		return ByBytes, nil
	case "time":
		return ByTime, nil
	}
	return 0, fmt.Errorf("unknown order %q; use bytes or time", name)
}

func (o Order) compare(a, b *Sums) int {
	first, second := cmp.Compare(b.weight(), a.weight()), cmp.Compare(b.Time, a.Time)
	if o == ByTime {
		first, second = second, first
	}
	return cmp.Or(first, second)
}

type stepKey struct{ job, step Name }

// compare puts numbered steps in numeric order, after "batch" and its like.
func (a stepKey) compare(b stepKey) int {
	return cmp.Or(compareNumbers(a.job, b.job), compareNumbers(a.step, b.step))
}

func compareNumbers(a, b Name) int {
	number := func(n Name) int64 {
		if value, err := strconv.ParseInt(string(n), 10, 64); err == nil {
			return value
		}
		return -1
	}
	return cmp.Or(cmp.Compare(number(a), number(b)), cmp.Compare(a, b))
}

type rankKey struct {
	stepKey
	rank int32
}

// tally takes logs one at a time, so that memory follows the number of distinct paths.
type tally struct {
	Summary
	steps map[stepKey]*Step
	ranks map[rankKey]*Rank
	files map[string]*File
}

func newTally() *tally {
	return &tally{steps: map[stepKey]*Step{}, ranks: map[rankKey]*Rank{}, files: map[string]*File{}}
}

func (t *tally) addTask(task *Task, h *tracelog.Header, totals []tracelog.Total) {
	t.Tasks = append(t.Tasks, task)
	t.Events += task.Events
	t.LostEvents += task.LostEvents
	step := stepKey{task.Job, task.Step}
	t.step(step, h).Logs++

	lastNames := renamedWhileOpen(totals)
	for i := range totals {
		total := &totals[i]
		if !isIO(total.Op) {
			continue
		}
		t.Total.add(total)
		task.add(total)
		if total.Rank != tracelog.None {
			t.rank(rankKey{step, total.Rank}).add(total)
		}
		if !isNamed(total.File) {
			t.Unnamed.add(total)
			continue
		}
		file := t.file(cmp.Or(lastNames[total.File.ID], total.File), task)
		file.add(total)
		if name := Name(total.File.Path); name != file.Path {
			file.FormerPaths = append(file.FormerPaths, name)
		}
	}
}

func newTask(path string, h *tracelog.Header, footer *tracelog.Footer) *Task {
	task := &Task{Label: Name(h.Label()), Job: Name(h.Job), Step: Name(h.Step), Task: h.Task, Host: Name(h.Host), Log: Name(path)}
	if footer == nil {
		return task
	}
	task.Finished = true
	task.Wall = time.Duration(max(footer.End-h.Clock.Wall, 0))
	switch exit := footer.Exit; {
	case exit == nil:
	case exit.Signal != 0:
		task.Signal = exit.SignalName()
	default:
		task.ExitCode = new(exit.Code)
	}
	return task
}

func (t *tally) step(key stepKey, h *tracelog.Header) *Step {
	if t.steps[key] == nil {
		step := &Step{Job: key.job, Step: key.step, Flags: Name(h.Flags), Tasks: h.Tasks}
		for _, word := range h.Command {
			step.Command = append(step.Command, Name(word))
		}
		t.steps[key] = step
	}
	return t.steps[key]
}

func (t *tally) rank(key rankKey) *Rank {
	if t.ranks[key] == nil {
		t.ranks[key] = &Rank{Job: key.job, Step: key.step, Rank: key.rank}
	}
	return t.ranks[key]
}

func (t *tally) file(f *tracelog.File, user *Task) *File {
	file := t.files[f.Path]
	if file == nil {
		file = &File{Path: Name(f.Path)}
		t.files[f.Path] = file
	}
	if file.Mount == "" {
		file.Mount, file.FSType = Name(f.Mount), Name(f.FSType)
	}
	file.PathCut = file.PathCut || f.Flags&tracelog.PathCut != 0
	file.OutsideRoot = file.OutsideRoot || f.Flags&tracelog.OutsideRoot != 0
	if file.lastTask != user {
		file.lastTask = user
		file.Tasks++
	}
	return file
}

// finish sorts every list, and leaves none nil that JSON must show as [].
func (t *tally) finish(order Order, top int) *Summary {
	s := t.Summary
	s.Complete = len(s.Problems) == 0
	s.Problems, s.BlindSpots, s.Findings = orEmpty(s.Problems), orEmpty(s.BlindSpots), orEmpty(s.Findings)
	s.Steps = slices.SortedFunc(maps.Values(t.steps), func(a, b *Step) int {
		return stepKey{a.Job, a.Step}.compare(stepKey{b.Job, b.Step})
	})
	slices.SortFunc(s.Tasks, func(a, b *Task) int {
		return cmp.Or(stepKey{a.Job, a.Step}.compare(stepKey{b.Job, b.Step}), cmp.Compare(a.Task, b.Task), cmp.Compare(a.Log, b.Log))
	})
	s.Ranks = slices.SortedFunc(maps.Values(t.ranks), func(a, b *Rank) int {
		return cmp.Or(stepKey{a.Job, a.Step}.compare(stepKey{b.Job, b.Step}), cmp.Compare(a.Rank, b.Rank))
	})
	s.Files = orEmpty(slices.SortedFunc(maps.Values(t.files), func(a, b *File) int {
		return cmp.Or(order.compare(&a.Sums, &b.Sums), cmp.Compare(a.Path, b.Path))
	}))
	s.Mounts = orEmpty(sumMounts(s.Files, order))
	s.FileCount = len(s.Files)
	if top > 0 {
		s.Files = s.Files[:min(top, s.FileCount)]
	}
	for _, file := range s.Files {
		file.finishNames()
	}
	return &s
}

// sumMounts goes by files, because a call that only names a path does not say where it lies.
func sumMounts(files []*File, order Order) []*Mount {
	mounts := map[[2]Name]*Mount{}
	for _, file := range files {
		if file.Mount == "" {
			continue
		}
		key := [2]Name{file.Mount, file.FSType}
		if mounts[key] == nil {
			mounts[key] = &Mount{Point: file.Mount, FSType: file.FSType}
		}
		mounts[key].Files++
		mounts[key].merge(&file.Sums)
	}
	return slices.SortedFunc(maps.Values(mounts), func(a, b *Mount) int {
		return cmp.Or(order.compare(&a.Sums, &b.Sums), cmp.Compare(a.Point, b.Point), cmp.Compare(a.FSType, b.FSType))
	})
}

func (f *File) finishNames() {
	slices.Sort(f.FormerPaths)
	f.FormerPaths = slices.Compact(f.FormerPaths)
	isInvalid := func(n Name) bool { return !utf8.ValidString(string(n)) }
	if isInvalid(f.Path) {
		f.PathBase64 = []byte(f.Path)
	}
	if slices.ContainsFunc(f.FormerPaths, isInvalid) {
		for _, name := range f.FormerPaths {
			f.FormerPathsBase64 = append(f.FormerPathsBase64, []byte(name))
		}
	}
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
