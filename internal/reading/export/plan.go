package export

import (
	"cmp"
	"os"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
)

// plan says which task exports which logs.
type plan struct {
	Paths    []string // as the user gave them
	Logs     [][]string
	Problems []analysis.Problem // found while searching for logs; only task 0 reports them
}

func newPlan(paths []string, tasks int) (*plan, error) {
	logs, problems, err := analysis.Find(paths)
	if err != nil {
		return nil, err
	}
	readable := func(log string) bool { return len(analysis.NewTrace([]string{log}, nil).Headers()) > 0 }
	if !slices.ContainsFunc(logs, readable) {
		return nil, analysis.NewTrace(logs, problems).RequireLog()
	}
	sizes := make(map[string]int64, len(logs))
	for _, log := range logs {
		if info, err := os.Stat(log); err == nil {
			sizes[log] = info.Size()
		}
	}
	return &plan{paths, balance(logs, sizes, tasks), problems}, nil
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
