package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/diff"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

// DiffText writes a comparison as tables.
func DiffText(out io.Writer, d *diff.Diff) error {
	w := bufio.NewWriter(out)
	writeRun(w, "A", d.A, d.B)
	writeRun(w, "B", d.B, d.A)
	writeChangedTotals(w, d.A, d.B)
	if len(d.Gone)+len(d.New)+len(d.Remaining) > 0 {
		w.WriteString("\nFindings\n")
	}
	for i, findings := range [][]analysis.Finding{d.Gone, d.New, d.Remaining} {
		for _, f := range findings {
			fmt.Fprintf(w, "  %-7s %s: %s\n", []string{"gone", "new", "remains"}[i], f.ID, eventfmt.Printable(string(f.Message)))
		}
	}
	const mostOperations = 6
	writeChangedRows(w, "Operations", d.Operations[:min(len(d.Operations), mostOperations)])
	writeChangedRows(w, "Mounts", d.Mounts)
	writeChangedRows(w, "Phases", d.Phases)
	title := fmt.Sprintf("Files: %s changed, %s did not", units.Count(d.Changed), units.Count(d.Unchanged))
	if len(d.Files) < d.Changed {
		title += " (--top 0 lists all that changed)"
	} else if d.Changed == 0 {
		fmt.Fprintf(w, "\n%s\n", title)
	}
	writeChangedRows(w, title, d.Files)
	return w.Flush()
}

// writeRun describes one run. It shows commands and flags only if they differ from the other run's.
func writeRun(w *bufio.Writer, side string, r, other *diff.Run) {
	state := "complete"
	if !r.Complete {
		state = "INCOMPLETE; `iotrace report` says how"
	}
	fmt.Fprintf(w, "%s: %s, %s\n", side, word(r.Path), state)
	for _, spot := range r.BlindSpots {
		fmt.Fprintf(w, "  blind spot: %s\n", spot)
	}
	const mostCommands = 3
	shown := 0
	for _, command := range r.Commands {
		if shown < mostCommands && !slices.ContainsFunc(other.Commands, func(c []analysis.Name) bool { return slices.Equal(c, command) }) {
			fmt.Fprintf(w, "  ran %.200s\n", words(command))
			shown++
		}
	}
	if !slices.Equal(r.Flags, other.Flags) {
		fmt.Fprintf(w, "  traced with %s\n", words(r.Flags))
	}
}

func writeChangedTotals(w *bufio.Writer, a, b *diff.Run) {
	t := newTable([]string{""}, []string{"A", "B", "CHANGE"})
	add := func(name string, format func(int64) string, get func(*diff.Run) int64) {
		if x, y := get(a), get(b); x != 0 || y != 0 {
			t.add(name, format(x), format(y), change(x, y))
		}
	}
	add("Tasks", units.Count, func(r *diff.Run) int64 { return int64(r.Tasks) })
	add("Failed tasks", units.Count, func(r *diff.Run) int64 { return int64(r.FailedTasks) })
	add("Wall time", nanoseconds, func(r *diff.Run) int64 { return int64(r.Wall) })
	add("I/O time", nanoseconds, func(r *diff.Run) int64 { return int64(r.Total.Time) })
	add("  read", nanoseconds, func(r *diff.Run) int64 { return int64(r.Total.ReadTime) })
	add("  write", nanoseconds, func(r *diff.Run) int64 { return int64(r.Total.WriteTime) })
	add("  metadata", nanoseconds, func(r *diff.Run) int64 { return int64(r.Total.MetaTime) })
	add("  sync", nanoseconds, func(r *diff.Run) int64 { return int64(r.Total.SyncTime) })
	add("Read", units.Size, func(r *diff.Run) int64 { return r.Total.BytesRead })
	add("Written", units.Size, func(r *diff.Run) int64 { return r.Total.BytesWritten })
	add("Calls", units.Count, func(r *diff.Run) int64 { return r.Total.Calls })
	add("Errors", units.Count, func(r *diff.Run) int64 { return r.Total.Errors })
	add("Files", units.Count, func(r *diff.Run) int64 { return int64(r.FileCount) })
	w.WriteString("\n")
	t.write(w)
}

func writeChangedRows(w *bufio.Writer, title string, rows []diff.Row) {
	if len(rows) == 0 {
		return
	}
	t := newTable(nil, []string{"CALLS A", "B", "BYTES A", "B", "TIME A", "B", "CHANGE"}, "NAME")
	for _, row := range rows {
		a, b := row.Sides()
		name := phaseName(row.Name) // only a phase can lack a name
		if row.NameB != "" {
			name += " -> " + word(row.NameB)
		}
		t.add(units.Count(a.Calls), units.Count(b.Calls), units.Size(a.Bytes()), units.Size(b.Bytes()),
			duration(a.Time), duration(b.Time), change(int64(a.Time), int64(b.Time)), name)
	}
	fmt.Fprintf(w, "\n%s\n", title)
	t.write(w)
}

func change(a, b int64) string {
	switch ratio := float64(b) / float64(a); {
	case a == b:
		return "same"
	case a == 0:
		return "new"
	case b == 0:
		return "gone"
	case ratio >= 2:
		return fmt.Sprintf("%.1fx", ratio)
	case ratio <= 0.1:
		return fmt.Sprintf("1/%.0f", 1/ratio)
	default:
		return fmt.Sprintf("%+.0f%%", 100*(ratio-1))
	}
}
