// Package findings looks for ways in which a job's I/O could be better. docs/findings.md lists the rules.
//
// While a log is read, a watch collects access patterns from its events. When the log ends, a judge takes each usage,
// which is what one rank did to one file, and attributes ("blames") its reads to at most one cause, and its writes
// likewise. A ledger sums the blame over the job, and each cause that passes the thresholds of its rule becomes one
// finding. Findings that compare ranks are computed apart, in ranks.go, overlap.go and stripes.go.
package findings

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

type observer struct {
	headers []*tracelog.Header
	watch   watch
	job     ledger
	steps   map[analysis.StepID]*step
}

// New returns an observer that fills Summary.Findings, ranked by the time at stake.
func New() analysis.Observer {
	o := &observer{steps: map[analysis.StepID]*step{}, watch: watch{writes: writeMap{hasRanks: map[int32]bool{}}}}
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
		o.steps[key] = &step{key: key, unread: header.Tasks}
	}
	if task == nil {
		return
	}
	o.steps[key].unread--
	facts := survey(totals)
	// Appends do not count as overlap, and only the event of an open shows O_APPEND. So a log's writes are
	// checked for overlap only if every open has an event.
	if seen.opens >= facts.opens {
		o.watch.writes.hasRanks[int32(log)] = facts.hasRanks
	}
	loads := newLoads(task, totals, facts)
	judge := judge{facts: facts, job: &o.job}
	for u := range usages(totals, seen) {
		startUp := u.isStartUp(facts.starts)
		judge.add(u, startUp)
		if !startUp {
			loads.add(u)
		}
	}
	judge.end()
	for _, rank := range slices.Sorted(maps.Keys(loads)) {
		o.steps[key].loads = append(o.steps[key].loads, loads[rank])
	}
}

func (o *observer) Finish(s *analysis.Summary) {
	s.Findings = analysis.OrEmpty(slices.Concat(o.job.findings(), imbalances(o.steps, s.Problems),
		o.watch.writes.findings(o.headers, s.Files, o.job.writes), oneStripe(s.Files)))
	slices.SortFunc(s.Findings, func(a, b analysis.Finding) int {
		return cmp.Or(cmp.Compare(b.Stake, a.Stake), cmp.Compare(a.ID, b.ID))
	})
}
