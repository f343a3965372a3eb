// Package findings looks for ways in which a job's I/O could be better. docs/findings.md lists the rules.
//
// While a log is read, a watch collects access patterns from its events. When the log ends, a judge takes each usage,
// which is what one rank did to one file, and attributes ("blames") its reads to at most one cause, and its writes
// likewise. A ledger sums the blame over the job, and each cause that passes the thresholds of its rule becomes one
// finding. Of the work that is left, costly.go names what takes a large share of the wall time. Findings that compare
// ranks are computed apart, in ranks.go, overlap.go and stripes.go.
package findings

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// leastStake is a trifle however short the job.
const leastStake = 10 * time.Millisecond

type observer struct {
	headers   []*tracelog.Header
	watch     watch
	job       ledger
	steps     map[analysis.StepID]*step
	room      int // for what the steps remember of files that MPI-IO may have used
	stores    stores
	unchecked unchecked
	thinned   string // why some log may lack events
}

// New returns an observer that fills Summary.Findings, ranked by the time at stake, and Summary.NotChecked.
func New() analysis.Observer {
	o := &observer{steps: map[analysis.StepID]*step{}, watch: watch{writes: writeMap{hasRanks: map[int32]bool{}}},
		room: maxMarked, stores: stores{}, unchecked: unchecked{}}
	o.watch.reset()
	return o
}

func (o *observer) Begin(headers []*tracelog.Header, _, _ int64) { o.headers = headers }

func (o *observer) Events(log int, events []tracelog.Event) {
	o.watch.log, o.watch.header = int32(log), o.headers[log]
	for i := range events {
		o.watch.add(&events[i])
	}
}

func (o *observer) EndLog(log int, task *analysis.Task, totals []tracelog.Total) {
	seen := o.watch.end()
	header := o.headers[log]
	key := analysis.StepOf(header)
	if o.steps[key] == nil {
		o.steps[key] = &step{key: key, unread: header.Tasks, aggregation: aggregation{files: map[uint64]*sharedUse{}}}
	}
	if task == nil {
		return
	}
	step, facts := o.steps[key], survey(totals, o.stores)
	step.unread--
	step.usesMPIIO = step.usesMPIIO || facts.usesMPIIO
	// Appends do not count as overlap, and only the event of an open shows O_APPEND. So a log's writes are
	// checked for overlap only if every open has an event.
	if seen.opens >= facts.opens {
		o.watch.writes.hasRanks[int32(log)] = facts.hasRanks
	}
	loads := newLoads(task, totals, facts)
	judge := judge{facts: facts, job: &o.job}
	var covered coverage
	for u := range usages(totals, seen, facts) {
		if !u.isRoutine {
			covered.add(u)
		}
		if l := loads[u.rank]; l != nil && !u.isRoutine {
			step.add(l, u, &o.room)
		}
		judge.add(u)
	}
	judge.end()
	for _, rank := range slices.Sorted(maps.Keys(loads)) {
		step.loads = append(step.loads, loads[rank])
	}
	reason := whyEventsLack(header, task, seen)
	o.thinned = cmp.Or(o.thinned, reason)
	o.unchecked.addLog(&covered, seen, facts, header, reason)
}

func (o *observer) Finish(s *analysis.Summary) {
	if isCapped(s) {
		o.thinned = cmp.Or(o.thinned, cappedReason)
	}
	parallel := false
	for _, step := range o.steps {
		parallel = parallel || len(step.loads)+step.unread > 1
	}
	unsound := o.unchecked.addSummary(s, o.thinned, parallel)
	ofRanks := slices.Concat(imbalances(o.steps, s, o.unchecked, o.thinned), o.watch.writes.findings(o.headers, s), oneStripe(s))
	ofRanks = slices.DeleteFunc(ofRanks, func(f finding) bool { return slices.Contains(unsound, f.ID) })
	found := slices.Concat(ofRanks, o.job.findings(s, unsound))
	for _, f := range o.job.rest.findings(s) {
		if !slices.ContainsFunc(ofRanks, f.isExplainedBy) {
			found = append(found, f)
		}
	}
	s.Findings = ranked(found, s.Wall)
	o.unchecked.explain(s)
	s.NotChecked = o.unchecked.list(s.Findings)
}

type finding struct {
	analysis.Finding
	work work // the costliest
}

func newFinding(id string, where place, f *figures, message, advice string, numbers evidence) finding {
	w := f.costs.costliest()
	found := finding{work: w, Finding: analysis.Finding{
		ID: id, Path: analysis.Name(where), Message: analysis.Name(message), Advice: analysis.Name(advice), Evidence: numbers,
	}}
	found.calledFrom(f.costs[w].site.value)
	return found
}

func (f *finding) calledFrom(s *site) {
	if s != nil && s.frame != "" {
		f.CallSite = s.frame
		f.Message += "; called from " + s.frame
	}
}

// isExplainedBy reports whether a finding that compares ranks is about much of the same time.
func (f finding) isExplainedBy(other finding) bool {
	sameWork := f.work == other.work || f.ID == costlyFolder && other.work <= flushing
	return sameWork && other.Stake >= f.Stake/3 && (place(f.Path).holds(string(other.Path)) || place(other.Path).holds(string(f.Path)))
}

// ranked marks the trifles, and orders the findings by their stakes. Trifles of start-up go last, because every job has
// some and they say nothing of its data.
func ranked(found []finding, wall time.Duration) []analysis.Finding {
	for i := range found {
		f := &found[i]
		least := wall / 20
		if f.StartUp {
			least = wall / 10
		}
		f.Stake = min(f.Stake, wall)
		f.Minor = f.Stake < max(least, leastStake) && f.ID != overlappingWrites // which can corrupt data
	}
	last := func(f *finding) int {
		if f.Minor && f.StartUp {
			return 1
		}
		return 0
	}
	slices.SortFunc(found, func(a, b finding) int {
		return cmp.Or(last(&a)-last(&b), cmp.Compare(b.Stake, a.Stake), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Path, b.Path))
	})
	return analysis.Map(found, func(f finding) analysis.Finding { return f.Finding })
}
