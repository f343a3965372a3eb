package analysis

import (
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
	window  span
	missing map[StepID]int
	now     *logState

	steps       []*stepBuilder
	activities  []Activity // one for each of Tasks; kept apart until Finish, because other observers read those
	profiler    profiler
	operations  map[tracelog.Op]*Operation
	latencies   [math.MaxUint8 + 1]histogram // by operation
	timers      [math.MaxUint8 + 1]timer     // likewise
	clock       clock
	bursts      burstFinder
	lacksEvents bool
	ownGaps     Gaps // kept apart until Finish, because the decoders' gaps are merged meanwhile
	phases      map[string]*phaseBuilder
	files       fileTable
	listed      []*fileBuilder // in the order of Summary.Files
	slowest     slowCalls
	failures    failures
	sites       map[string]*CallSite
	families    map[*Family][]*fileBuilder
}

func newSummarizer(q *Query, logs []*Log, all, window span) *summarizer {
	wall := all.within(window).length()
	return &summarizer{Summary: Summary{Wall: wall, Order: q.Order}, query: q, logs: logs, origin: all.first, window: window, bursts: newBurstFinder(wall),
		operations: map[tracelog.Op]*Operation{},
		phases:     map[string]*phaseBuilder{}, files: newFileTable(), failures: failures{}, sites: map[string]*CallSite{}}
}

func (t *summarizer) EndLog(log int, task *Task, totals []tracelog.Total) {
	t.enter(log)
	now := t.now
	t.now = nil
	if task == nil {
		return
	}
	selector := t.logs[log].selector
	dark := selector.dark
	now.spanIsDark, t.lacksEvents = t.query.Filter.needsEvents() && dark.hides(now.span), t.lacksEvents || dark != nil
	selector.processes.addOutlined(t.logs[log].Footer())
	now.leavePhases(selector.processes.ranks)
	t.addPhases(now, dark)
	t.addTimes(now)
	t.addKilled(task, &selector.processes)
	activity := now.task.activity(&task.Sums, now, t.origin)
	activity.Profile = now.task.profile(&task.Sums, nil) // the stopwatches of one log need no clock
	t.Tasks, t.activities = append(t.Tasks, task), append(t.activities, activity)
	t.Summary.Events += task.Events
	t.LostEvents += task.LostEvents
	t.PipeWait += selector.waited
	t.Total.Merge(&task.Sums)
	t.profiler.merge(&now.task.profiler)
	if renames := max(t.logs[log].survey.unseenRenames, 0) + selector.unfollowed; renames > 0 {
		t.ownGaps.addBlindSpot(BlindSpot{ID: "renames", Count: renames, Tasks: 1, Message: "some renames could not be followed without events, so files may be listed under a former name"})
	}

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
	t.addFiles(now, task, totals, step.addLog(now, task, totals, selector.processes.ranks, t.origin), selector.namer.origins)
	selector.namer, selector.pass, t.logs[log].survey = nil, pass{}, survey{}
}

// addTimes adds a log's timelines, bursts and stopwatches to the job's.
func (t *summarizer) addTimes(log *logState) {
	for i := range t.clock {
		t.clock[i].include(log.timelines[i])
	}
	for _, u := range log.uses {
		log.bursts.close(u)
	}
	t.bursts.include(&log.bursts)
	for op := range log.operations {
		t.timers[op].merge(&log.operations[op])
	}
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
	for i := range t.clock {
		t.clock[i].finish()
	}
	s.Complete = len(s.Problems) == 0
	s.merge(t.ownGaps)
	s.Problems, s.BlindSpots, s.Findings, s.NotChecked = OrEmpty(s.Problems), OrEmpty(s.BlindSpots), []Finding{}, []NotChecked{}
	s.Filters, s.FromEvents = t.query.Filter.describe(), t.query.Filter.needsEvents()
	s.Start, s.Profile, s.IOTime = time.Unix(0, t.origin).UTC(), t.profiler.profile(&s.Total, &t.clock), t.profiler.elapsed(&s.Total, &t.clock)
	for i, task := range s.Tasks {
		task.Activity = t.activities[i]
	}
	for _, step := range t.steps {
		s.Ranks = append(s.Ranks, step.finish(&t.clock)...)
		s.Steps = append(s.Steps, step.Step)
		s.Busy.merge(&step.Busy)
		s.MissingLogs += step.MissingLogs
	}
	t.bursts.finish()
	if t.bursts.setRates(s.Profile); s.IOTime > 0 {
		s.BurstTime = t.bursts.elapsed()
	}
	if s.Phases = t.listPhases(); s.Phases == nil {
		s.Phases = t.listBursts()
	}
	s.Operations = t.listOperations()
	s.Slowest, s.Failures, s.CallSites = OrEmpty(t.slowest), t.failures.list(), t.listSites()
	t.listFiles(s)
	s.StorageNotKnown = uncountedTypes(s.Mounts)
	s.weighBlindSpots()
	s.elapsedShare = func(pick func(*File) bool) float64 { return t.elapsedShare(s, pick) }
}

// elapsedShare returns the elapsed time of the picked files over their summed time. Without events to tell, it takes
// each step's ranks to work at the same time, and each rank's calls to overlap only if they must.
func (t *summarizer) elapsedShare(s *Summary, pick func(*File) bool) float64 {
	var picked timer
	var summed time.Duration
	for _, file := range t.listed {
		if !pick(&file.File) {
			continue
		}
		if summed += file.Time; file.profiler != nil {
			picked.mergeAll(&file.profiler.timer)
		}
	}
	elapsed := picked.elapsed(&Sums{Time: summed}, &t.clock)
	if elapsed == 0 {
		for _, step := range s.Steps {
			elapsed += time.Duration(max(step.Busy.Busiest, step.Busy.Share) * float64(step.Wall))
		}
		summed = s.Total.Time
	}
	return min(float64(elapsed)/float64(max(summed, 1)), 1)
}

func (t *summarizer) listOperations() []*Operation {
	for op, o := range t.operations {
		o.Op, o.Latency, o.Elapsed = op.String(), t.latencies[op].latency(), t.timers[op].elapsed(&o.Sums, &t.clock)
	}
	return OrEmpty(slices.SortedFunc(maps.Values(t.operations), func(a, b *Operation) int {
		return ByTime.compareRows(row{&a.Sums, a.Elapsed, Name(a.Op), ""}, row{&b.Sums, b.Elapsed, Name(b.Op), ""})
	}))
}

// cut keeps only the rows that the query asks for. It computes their profiles afterwards, because that would be
// expensive for a million files.
func (t *summarizer) cut(s *Summary) {
	q := t.query
	s.DataFiles = keep(q, s, s.DataFiles, func(f *File) *Sums { return &f.Sums })
	s.Files = keep(q, s, s.Files, func(f *File) *Sums { return &f.Sums })
	s.SharedFiles = keep(q, s, s.SharedFiles, func(f *File) *Sums { return &f.Sums })
	s.Folders = cutFolders(q, s)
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
