package report

import (
	"bufio"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"
)

// table aligns its columns of numbers to the right, and the others to the left.
type table struct {
	firstNumber, numbers int
	rows                 [][]string
}

func newTable(before, numbers []string, after ...string) *table {
	return &table{firstNumber: len(before), numbers: len(numbers), rows: [][]string{slices.Concat(before, numbers, after)}}
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

// dropNumbers removes one of the columns of numbers.
func (t *table) dropNumbers(column int) {
	for i, row := range t.rows {
		t.rows[i] = slices.Delete(row, column, column+1)
	}
	t.numbers--
}

func (t *table) widths() []int {
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	return widths
}

func (t *table) write(w *bufio.Writer) {
	widths := t.widths()
	for _, row := range t.rows {
		for i, cell := range row {
			switch {
			case t.firstNumber <= i && i < t.firstNumber+t.numbers:
				fmt.Fprintf(w, "  %*s", widths[i], cell)
			case i == len(row)-1:
				w.WriteString("  " + cell)
			default:
				fmt.Fprintf(w, "  %-*s", widths[i], cell)
			}
		}
		w.WriteByte('\n')
	}
}

func duration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return fmt.Sprintf("%.1f us", d.Seconds()*1e6)
	case d < time.Second:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1e3)
	default:
		return fmt.Sprintf("%.2f s", d.Seconds())
	}
}
