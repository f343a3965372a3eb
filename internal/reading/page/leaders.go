package page

import (
	"cmp"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
)

// mostCandidates bounds the rows from which a table is chosen. Each costs a profile, which is too dear for a million files.
const mostCandidates = 20_000

// leaders returns the indexes of the rows with the largest values, largest first. Only positive values count.
func leaders(rows, most int, value func(row int) float64) []int {
	type entry struct {
		row   int
		value float64
	}
	var best []entry
	least := 0.0
	prune := func() {
		slices.SortFunc(best, func(a, b entry) int { return cmp.Or(cmp.Compare(b.value, a.value), cmp.Compare(a.row, b.row)) })
		if len(best) > most {
			best, least = best[:most], best[most-1].value
		}
	}
	for row := range rows {
		if v := value(row); v > least {
			if best = append(best, entry{row, v}); len(best) > 2*most {
				prune()
			}
		}
	}
	prune()
	return analysis.Map(best, func(e entry) int { return e.row })
}

// takeTurns chooses rows while they fit: the first of each ranking, then the second of each, and so on. The rows' own
// order is one more ranking. It returns the chosen rows in that order, and how many of each ranking are among them.
func takeTurns(rows int, rankings [][]int, fits func(row int) bool) (chosen []int, depth int) {
	taken := map[int]bool{}
	take := func(row int) bool {
		if !taken[row] && fits(row) {
			taken[row], chosen = true, append(chosen, row)
		}
		return taken[row]
	}
	for depth < rows && take(depth) && !slices.ContainsFunc(rankings, func(r []int) bool { return depth < len(r) && !take(r[depth]) }) {
		depth++
	}
	slices.Sort(chosen)
	return chosen, depth
}

// shortlist keeps the candidates for a table: the items that lead in any sum, or in the time for each call, which
// stands in for the latencies that are not computed yet.
func shortlist[T any](items []T, sums func(T) *analysis.Sums, more ...func(T) float64) []T {
	if len(items) <= mostCandidates {
		return items
	}
	const eachRanking = 2000
	var rankings [][]int
	for _, measure := range measures {
		rankings = append(rankings, leaders(len(items), eachRanking, func(i int) float64 { return measure(sums(items[i])) }))
	}
	for _, measure := range more {
		rankings = append(rankings, leaders(len(items), eachRanking, func(i int) float64 { return measure(items[i]) }))
	}
	room := mostCandidates
	chosen, _ := takeTurns(len(items), rankings, func(int) bool { room--; return room >= 0 })
	return analysis.Map(chosen, func(i int) T { return items[i] })
}

var measures = []func(*analysis.Sums) float64{
	func(s *analysis.Sums) float64 { return float64(s.Time) },
	func(s *analysis.Sums) float64 { return float64(s.BytesRead) },
	func(s *analysis.Sums) float64 { return float64(s.BytesWritten) },
	func(s *analysis.Sums) float64 { return float64(s.Calls) },
	func(s *analysis.Sums) float64 { return float64(s.Reads) },
	func(s *analysis.Sums) float64 { return float64(s.Writes) },
	func(s *analysis.Sums) float64 { return float64(s.Opens) },
	func(s *analysis.Sums) float64 { return float64(s.Stats) },
	func(s *analysis.Sums) float64 { return float64(s.Errors) },
	func(s *analysis.Sums) float64 { return float64(s.Mappings) },
	func(s *analysis.Sums) float64 { return float64(s.Faults) },
	func(s *analysis.Sums) float64 { return float64(s.ReadTime) },
	func(s *analysis.Sums) float64 { return float64(s.WriteTime) },
	func(s *analysis.Sums) float64 { return float64(s.MetaTime) },
	func(s *analysis.Sums) float64 { return float64(s.SyncTime) },
	func(s *analysis.Sums) float64 { return float64(s.FaultTime) },
	func(s *analysis.Sums) float64 { return float64(s.Storage.Bytes) },
	func(s *analysis.Sums) float64 { return float64(s.ReadTime) / float64(max(s.Reads, 1)) },
	func(s *analysis.Sums) float64 { return float64(s.WriteTime) / float64(max(s.Writes, 1)) },
	func(s *analysis.Sums) float64 { return float64(s.Time) / float64(max(s.Calls, 1)) },
}
