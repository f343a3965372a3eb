package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"time"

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
	text, _ := verdict(d)
	w.WriteString("\n" + text + "\n")
	tables := changeWriter{w, d}
	tables.totals()
	if len(d.Gone)+len(d.New)+len(d.Remaining)+len(d.NotCompared) > 0 {
		w.WriteString("\nFindings\n")
	}
	for i, findings := range [][]analysis.Finding{d.Gone, d.New, d.Remaining, d.NotCompared} {
		for _, f := range findings {
			state := []string{"gone", "new", "remains", "not checked in the other run:"}[i]
			fmt.Fprintf(w, "  %-7s %s: %s\n", state, f.ID, eventfmt.Printable(string(f.Message)))
		}
	}
	const mostOperations, mostPhases = 6, 10
	tables.rows("Phases", "TOOK", analysis.First(d.Phases, mostPhases))
	tables.rows("Operations", "IN CALLS", analysis.First(d.Operations, mostOperations))
	tables.rows("Mounts", "IN CALLS", d.Mounts)
	title := fmt.Sprintf("Files: %s changed, %s did not", units.Count(d.Changed), units.Count(d.Unchanged))
	if len(d.Files) < d.Changed {
		title += " (--top 0 lists all that changed)"
	} else if d.Changed == 0 {
		fmt.Fprintf(w, "\n%s\n", title)
	}
	files := d.Files
	if minor := slices.IndexFunc(files, func(r diff.Row) bool { return r.Minor }); minor > 0 && len(files) < d.Changed {
		files = files[:minor]
	}
	tables.rows(title, "IN CALLS", files)
	return w.Flush()
}

// writeRun describes one run. It shows commands and flags only if they differ from the other run's.
func writeRun(w *bufio.Writer, side string, r, other *diff.Run) {
	state := "complete"
	if !r.Complete {
		state = "INCOMPLETE; `iotrace report` says how"
	}
	fmt.Fprintf(w, "%s: %s, %s\n", side, word(r.Path), state)
	for _, warning := range r.Warnings {
		fmt.Fprintf(w, "  warning: %s\n", eventfmt.Printable(string(warning)))
	}
	for _, spot := range r.BlindSpots {
		if !spot.Minor {
			fmt.Fprintf(w, "  blind spot: %s\n", spot)
		}
	}
	if len(r.Killed) > 0 && !analysis.IsRoutineSignal(r.Killed[0].Signal) {
		fmt.Fprintf(w, "  killed by %s: %s\n", r.Killed[0].Signal, who(r.Killed[0].Label, r.Killed[0].Rank))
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

// verdict says which run was slower, and whether the time in system calls points the other way.
func verdict(d *diff.Diff) (text string, callsMislead bool) {
	slow, fast, names := d.B, d.A, []any{"B", "A"}
	switch d.Slower {
	case "":
		return "A and B took about as long.", false
	case "a":
		slow, fast, names = d.A, d.B, []any{"A", "B"}
	}
	text = fmt.Sprintf("%s was slower than %s", names...) + fmt.Sprintf(": %s against %s.", duration(slow.Wall), duration(fast.Wall))
	if callsMislead = slow.IOTime < fast.IOTime || slow.Total.Time < fast.Total.Time && slow.IOTime == 0; callsMislead && slow.BurstTime > fast.BurstTime {
		text += "\nIts system calls took less, but its bursts of I/O longer: the time went between the calls, as in collective MPI-IO."
	} else if callsMislead {
		text += "\nIts system calls took less, so the time went elsewhere."
	}
	return text, callsMislead
}

// changeWriter writes the tables of a comparison.
type changeWriter struct {
	*bufio.Writer
	d *diff.Diff
}

// timeChange is change, but gives no figure that would show the slower run as the faster.
func (w changeWriter) timeChange(a, b time.Duration) string {
	if _, callsMislead := verdict(w.d); callsMislead && a > 0 && b > 0 && (b < a) == (w.d.Slower == "b") {
		return "-"
	}
	return change(int64(a), int64(b))
}

func (w changeWriter) totals() {
	t, a, b := newTable([]string{""}, []string{"A", "B", "CHANGE"}), w.d.A, w.d.B
	add := func(name string, format func(int64) string, get func(*diff.Run) int64) {
		if x, y := get(a), get(b); x != 0 || y != 0 {
			t.add(name, format(x), format(y), change(x, y))
		}
	}
	addTime := func(name string, get func(*diff.Run) time.Duration) {
		if x, y := get(a), get(b); x != 0 || y != 0 {
			t.add(name, duration(x), duration(y), w.timeChange(x, y))
		}
	}
	addRate := func(name string, get func(*analysis.Profile) *analysis.Transfers) {
		if x, y := get(a.Data.Profile), get(b.Data.Profile); x != nil && y != nil && x.BurstBandwidth != nil && y.BurstBandwidth != nil {
			t.add(name+", open to close", rate(x.BurstBandwidth), rate(y.BurstBandwidth), change(int64(*x.BurstBandwidth), int64(*y.BurstBandwidth)))
		}
	}
	add("Tasks", units.Count, func(r *diff.Run) int64 { return int64(r.Tasks) })
	add("Failed tasks", units.Count, func(r *diff.Run) int64 { return int64(r.FailedTasks) })
	add("Wall time", nanoseconds, func(r *diff.Run) int64 { return int64(r.Wall) })
	if a.IOTime > 0 && b.IOTime > 0 {
		add("In bursts of I/O", nanoseconds, func(r *diff.Run) int64 { return int64(r.BurstTime) })
		addTime("In system calls", func(r *diff.Run) time.Duration { return r.IOTime })
		addRate("Read rate", func(p *analysis.Profile) *analysis.Transfers { return p.Read })
		addRate("Write rate", func(p *analysis.Profile) *analysis.Transfers { return p.Write })
	} else {
		addTime("Summed time of calls", func(r *diff.Run) time.Duration { return r.Total.Time })
	}
	add("Read", units.Size, func(r *diff.Run) int64 { return r.Total.BytesRead })
	add("Written", units.Size, func(r *diff.Run) int64 { return r.Total.BytesWritten })
	add("Calls", units.Count, func(r *diff.Run) int64 { return r.Total.Calls })
	add("Errors", units.Count, func(r *diff.Run) int64 { return r.Total.Errors })
	add("Files", units.Count, func(r *diff.Run) int64 { return int64(r.FileCount) })
	w.WriteString("\n")
	t.write(w.Writer)
}

func (w changeWriter) rows(title, timeName string, rows []diff.Row) {
	if len(rows) == 0 {
		return
	}
	t := newTable(nil, []string{"CALLS A", "B", "BYTES A", "B", timeName + " A", "B", "CHANGE"}, "NAME")
	for _, row := range rows {
		a, b := row.Sides()
		name := phaseName(row.Name) // only a phase can lack a name
		if row.NameB != "" {
			name += " -> " + word(row.NameB)
		}
		timeA, timeB, summed := row.Times()
		if summed {
			name += " (summed time)"
		}
		t.add(units.Count(a.Calls), units.Count(b.Calls), units.Size(a.Bytes()), units.Size(b.Bytes()),
			duration(timeA), duration(timeB), w.timeChange(timeA, timeB), name)
	}
	fmt.Fprintf(w, "\n%s\n", title)
	t.write(w.Writer)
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
