package export

import (
	"cmp"
	"os"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
)

// plan says which task exports which logs.
type plan struct {
	Paths []string // as the user gave them
	All   []string // every log, also those of the steps and tasks that the filter leaves out
	Logs  [][]string
	Gaps  analysis.Gaps // found while choosing the logs; only task 0 reports them
}

func newPlan(paths []string, filter *analysis.Filter, tasks int) (*plan, error) {
	trace, err := analysis.OpenTrace(paths)
	if err != nil {
		return nil, err
	}
	all := trace.Paths()
	if err := trace.Select(&analysis.Filter{Steps: filter.Steps, Tasks: filter.Tasks}, analysis.AsRecorded); err != nil {
		return nil, err
	}
	logs := trace.Paths()
	sizes := make(map[string]int64, len(logs))
	for _, log := range logs {
		if info, err := os.Stat(log); err == nil {
			sizes[log] = info.Size()
		}
	}
	return &plan{paths, all, balance(logs, sizes, tasks), trace.GapsSoFar()}, nil
}

// open selects a task's share of the events.
func (p *plan) open(task int, filter analysis.Filter) (*analysis.Trace, error) {
	filter.Steps, filter.Tasks = nil, nil // the plan has applied these
	files, problems := p.Logs[task], p.Gaps.Problems
	if task != 0 {
		problems = nil
	}
	// Times count from the start of the whole trace, and any task may have renamed a file.
	others := map[string]bool{}
	if filter.Since != nil || filter.Until != nil || filter.Folders != nil {
		for _, log := range p.All {
			others[log] = true
		}
		for _, log := range files {
			delete(others, log)
		}
		files = p.All
	}
	trace := analysis.NewTrace(files, problems)
	err := trace.Select(&filter, analysis.AsRecorded)
	trace.Drop(func(log string) bool { return others[log] })
	return trace, err
}

// balance gives each log, the largest first, to the task that has the least so far.
func balance(logs []string, sizes map[string]int64, tasks int) [][]string {
	slices.SortStableFunc(logs, func(a, b string) int { return cmp.Compare(sizes[b], sizes[a]) })
	shares, loads := make([][]string, tasks), make([]int64, tasks)
	for _, log := range logs {
		task := slices.Index(loads, slices.Min(loads))
		shares[task] = append(shares[task], log)
		loads[task] += sizes[log] + 1
	}
	return shares
}
