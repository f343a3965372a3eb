package page

import (
	"slices"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
)

func TestTheShortlistKeepsTheLeadersOfEverySum(t *testing.T) {
	s := &analysis.Summary{}
	for n := range 2 * mostCandidates {
		s.Files = append(s.Files, &analysis.File{Sums: analysis.Sums{Calls: 2, Reads: 2, BytesRead: int64(1e6 - n), Time: time.Millisecond}})
	}
	first, lock, failing := s.Files[0], &analysis.File{Sums: analysis.Sums{Calls: 1, Time: time.Second}}, &analysis.File{Sums: analysis.Sums{Errors: 1}}
	s.Files = append(s.Files, lock, failing)
	New().Finish(s)
	equal(t, "rows, and the places of three", []int{len(s.Files), slices.Index(s.Files, first), slices.Index(s.Files, lock), slices.Index(s.Files, failing)},
		[]int{mostCandidates, 0, mostCandidates - 2, mostCandidates - 1})
}
