package report

import (
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/analysis"
)

// sumTable has the sums between other columns.
type sumTable struct {
	table
	total *analysis.Sums
}

type sumCell struct{ heading, text string }

// cells leaves out mappings and storage where the whole trace has none.
func (t *sumTable) cells(s *analysis.Sums) []sumCell {
	cells := []sumCell{{"READ", size(s.BytesRead)}, {"WRITTEN", size(s.BytesWritten)}}
	if t.total.Storage > 0 {
		cells = append(cells, sumCell{"STORAGE", size(s.Storage)})
	}
	cells = append(cells, sumCell{"READS", count(s.Reads)}, sumCell{"WRITES", count(s.Writes)})
	if t.total.Mappings > 0 || t.total.Faults > 0 {
		cells = append(cells, sumCell{"MAPS", count(s.Mappings)}, sumCell{"FAULTS", count(s.Faults)})
	}
	return append(cells, sumCell{"OPENS", count(s.Opens)}, sumCell{"STATS", count(s.Stats)},
		sumCell{"ERRORS", count(s.Errors)}, sumCell{"I/O TIME", duration(s.Time)})
}

func newSumTable(s *analysis.Summary, before []string, after ...string) *sumTable {
	t := &sumTable{total: &s.Total}
	var headings []string
	for _, cell := range t.cells(t.total) {
		headings = append(headings, cell.heading)
	}
	t.table = table{firstNumber: len(before), numbers: len(headings), rows: [][]string{slices.Concat(before, headings, after)}}
	return t
}

func (t *sumTable) add(before []string, s *analysis.Sums, after ...string) {
	row := slices.Clone(before)
	for _, cell := range t.cells(s) {
		row = append(row, cell.text)
	}
	t.rows = append(t.rows, append(row, after...))
}
