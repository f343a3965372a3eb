package report

import (
	"bufio"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

// table aligns its columns of numbers to the right, and the others to the left.
type table struct {
	firstNumber, numbers int
	rows                 [][]string
}

func (t *table) write(w *bufio.Writer) {
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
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

func count(n int64) string {
	sign, digits := "", fmt.Sprint(n)
	if rest, negative := strings.CutPrefix(digits, "-"); negative {
		sign, digits = "-", rest
	}
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return sign + digits
}

func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

func size(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	value, unit := float64(n)/1024, 0
	for ; value >= 1023.95; unit++ {
		value /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", value, "KMGTPE"[unit])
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
