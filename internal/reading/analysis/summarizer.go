package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// summarizer is the Observer that computes everything in the summary except the findings.
type summarizer struct {
	Summary
	query   *Query
	logs    []*Log
	origin  int64
	missing map[StepID]int
	now     *logState

	steps      []*stepBuilder
	activities []Activity // one for each of Tasks; kept apart until Finish, because other observers read those
	profiler   profiler
	operations map[tracelog.Op]*Operation
	latencies  [math.MaxUint8 + 1]histogram // by operation
	phases     map[string]*phaseBuilder
	files      map[place]*fileBuilder
	slowest    slowCalls
	failures   failures
	sites      map[string]*CallSite
	families   map[*Family][]*fileBuilder
}

func newSummarizer(q *Query, logs []*Log, origin int64) *summarizer {
	return &summarizer{query: q, logs: logs, origin: origin, operations: map[tracelog.Op]*Operation{},
		phases: map[string]*phaseBuilder{}, files: map[place]*fileBuilder{}, failures: failures{}, sites: map[string]*CallSite{}}
}

func (t *summarizer) EndLog(log int, task *Task, totals []tracelog.Total) {
	t.enter(log)
	now := t.now
	t.now = nil
	now.leavePhase(now.span.last)
	if task == nil {
		return
	}
	t.Tasks = append(t.Tasks, task)
	t.activities = append(t.activities, now.task.activity(&task.Sums, now.span.length(), t.origin))
	t.Summary.Events += task.Events
	t.LostEvents += task.LostEvents
	t.Total.merge(&task.Sums)
	t.profiler.merge(&now.task.profiler)

	for i := range totals {
		total := &totals[i]
		if !total.Op.Kind().IsIO() {
			continue
		}
		entry(t.operations, total.Op).add(total)
		if total.Errors > 0 && now.task.calls == 0 {
			t.failures.add(UnknownErrno, total.File, total.Errors, 0)
		}
	}
	step := t.step(now.header)
	t.addFiles(now, task, totals, step.addLog(now, task, totals, t.origin))
}

// step returns the accumulator of a log's step. The logs of one step must be consecutive.
func (t *summarizer) step(h *tracelog.Header) *stepBuilder {
	if n := len(t.steps); n == 0 || t.steps[n-1].StepID != StepOf(h) {
		t.steps = append(t.steps, newStepBuilder(h, t.missing[StepOf(h)]))
	}
	return t.steps[len(t.steps)-1]
}

// Finish sorts every list, and replaces nil lists that JSON must show as [].
func (t *summarizer) Finish(s *Summary) {
	s.Complete = len(s.Problems) == 0
	s.Problems, s.BlindSpots, s.Findings = OrEmpty(s.Problems), OrEmpty(s.BlindSpots), []Finding{}
	s.NotChecked = []NotChecked{}
	s.Filters, s.FromEvents = t.query.Filter.describe(), t.query.Filter.needsEvents()
	s.Start, s.Profile = time.Unix(0, t.origin).UTC(), t.profiler.profile(&s.Total)
	for i, task := range s.Tasks {
		task.Activity = t.activities[i]
	}
	for _, step := range t.steps {
		s.Ranks = append(s.Ranks, step.finish()...)
		s.Steps = append(s.Steps, step.Step)
		s.Busy.merge(&step.Busy)
		s.MissingLogs += step.MissingLogs
	}
	s.Operations, s.Phases = t.listOperations(), t.listPhases()
	s.Slowest, s.Failures, s.CallSites = OrEmpty(t.slowest), t.failures.list(), t.listSites()
	t.listFiles(s)
	s.StorageNotKnown = uncountedTypes(s.Mounts)
}

func (t *summarizer) listOperations() []*Operation {
	for op, row := range t.operations {
		row.Op, row.Latency = op.String(), t.latencies[op].latency()
	}
	return OrEmpty(slices.SortedFunc(maps.Values(t.operations), func(a, b *Operation) int {
		return cmp.Or(ByTime.compare(&a.Sums, &b.Sums), cmp.Compare(a.Op, b.Op))
	}))
}

func (t *summarizer) listPhases() []*Phase {
	phases := []*Phase{}
	if len(t.phases) == 1 {
		return phases // no marks
	}
	for name, p := range t.phases {
		if name != "" || p.sums.Calls > 0 {
			phases = append(phases, &Phase{Name: Name(name), Tasks: p.tasks, Sums: p.sums, Activity: p.activity(&p.sums, p.wall, t.origin)})
		}
	}
	slices.SortFunc(phases, func(a, b *Phase) int {
		return cmp.Or(cmp.Compare(t.phases[string(a.Name)].began, t.phases[string(b.Name)].began), cmp.Compare(a.Name, b.Name))
	})
	return phases
}

// cut keeps only the rows that the query asks for. It computes their profiles afterwards, because that would be
// expensive for a million files.
func (t *summarizer) cut(s *Summary) {
	q := t.query
	s.Files = keep(q, s, s.Files, func(f *File) *Sums { return &f.Sums })
	s.SharedFiles = keep(q, s, s.SharedFiles, func(f *File) *Sums { return &f.Sums })
	s.Folders = keep(q, s, s.Folders, func(f *Folder) *Sums { return &f.Sums })
	s.Families = keep(q, s, s.Families, func(f *Family) *Sums { return &f.Sums })
	s.CallSites = keep(q, s, s.CallSites, func(c *CallSite) *Sums { return &c.Sums })
	s.Slowest = First(s.Slowest, q.Top)
	for _, failure := range s.Failures {
		failure.Paths = First(failure.Paths, q.Top)
	}
	t.describeFiles(s)
}

func keep[Row any](q *Query, s *Summary, rows []Row, sums func(Row) *Sums) []Row {
	kept := []Row{}
	below := func(part, whole int64) bool { return part == 0 || 100*float64(part) < q.Threshold*float64(whole) }
	for _, row := range rows {
		if q.Top > 0 && len(kept) == q.Top {
			break
		}
		if own := sums(row); q.Threshold == 0 || !below(own.weight(), s.Total.weight()) || !below(int64(own.Time), int64(s.Total.Time)) {
			kept = append(kept, row)
		}
	}
	return kept
}

// First returns the first top rows, or all of them if top is zero.
func First[Row any](rows []Row, top int) []Row {
	if top <= 0 || len(rows) <= top {
		return rows
	}
	return slices.Clone(rows[:top])
}

// OrEmpty replaces a nil list, which JSON would show as null.
func OrEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
