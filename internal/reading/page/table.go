package page

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

// pathRoom is enough bytes for the longest path, unless much of it needs escaping.
const pathRoom = 4500

type table struct {
	ID      string   `json:"id"`
	Title   string   `json:"title"`
	Note    string   `json:"note"`
	Routine []int    `json:"routine"` // rows that stay out of the first few, such as start-up files
	LeftOut int      `json:"leftOut"`
	Columns []column `json:"columns"`
	Rows    [][]any  `json:"rows"`
}

type column struct {
	Name string `json:"name"`
	Unit string `json:"unit"`
	View string `json:"view"` // the set of columns that it belongs to, or empty for all
}

// row gathers cells with their columns, so that the two cannot fall out of step.
type row struct {
	view    string
	routine bool
	columns []column
	cells   []any
}

func (r *row) add(name, unit string, value any) {
	r.columns, r.cells = append(r.columns, column{name, unit, r.view}), append(r.cells, value)
}

func (r *row) text(name string, s analysis.Name)  { r.add(name, "text", text(s, 300)) }
func (r *row) path(title string, p analysis.Name) { r.add(title, "path", name(p, pathRoom)) }
func (r *row) time(name string, d time.Duration)  { r.add(name, "time", int64(d)) }
func (r *row) count(name string, n int64)         { r.add(name, "count", n) }
func (r *row) share(name string, part, all int64) {
	r.add(name, "share", ratio(float64(part), float64(all)))
}
func (r *row) step(id analysis.StepID) { r.text("Step", id.Title()) }

// elapsed adds an elapsed time. The summary has 0 for one that is not known.
func (r *row) elapsed(name string, d time.Duration, s *analysis.Sums) {
	r.add(name, "time", known(int64(d), d > 0 || s.Calls > 0 && s.Time == 0))
}

// inexact is a cell with a figure, and a sign that says how to take it. Without a figure, the sign stands alone.
type inexact [2]any

func (r *row) busy(name string, b *analysis.Busy, part float64) {
	if b.NotKnown {
		r.add(name, "share", inexact{nil, notKnown})
		return
	}
	r.add(name, "share", qualified(b, ratio(part, 1)))
}

// qualified returns the cell for a figure that is as certain as b.
func qualified(b *analysis.Busy, value any) any {
	switch {
	case b.NotKnown || b.Wall <= 0 || value == nil:
		return nil
	case busySign(b) != "":
		return inexact{value, busySign(b)}
	}
	return value
}

// optional returns the cell for a figure that is nil if it is not known.
func optional(value *float64) any {
	if value == nil {
		return nil
	}
	return ratio(*value, 1)
}

// known returns the value, or nil for an empty cell if it is not known.
func known(value any, isKnown bool) any {
	if !isKnown {
		return nil
	}
	return value
}

// ratio returns part/all with only the digits that the page shows, or nil if that is not a finite number.
func ratio(part, all float64) any {
	if r := part / all; !math.IsNaN(r) && !math.IsInf(r, 0) {
		return json.Number(fmt.Sprintf("%.4g", r))
	}
	return nil
}

// listing describes a table, apart from its rows.
type listing struct {
	id, title string
	total     int // the number of rows that exist, if the items are only some of them
	kib       int // the most that the table may add to the page's size
}

// tabulate lists as many of the items as there is room for, and leaves out columns that are blank throughout. If not all
// fit, it keeps the top rows by each numeric column, so that sorting by any of them still finds the largest.
func tabulate[T any](l listing, items []T, fill func(*row, T)) table {
	t, total := table{ID: l.id, Title: l.title}, max(l.total, len(items))
	rowOf := func(i int) (r row) {
		r.columns = t.Columns[:0:cap(t.Columns)]
		fill(&r, items[i])
		t.Columns = r.columns
		return r
	}
	var numbers [][]float64 // by column and item
	for i := range items {
		for column, cell := range rowOf(i).cells {
			if i == 0 {
				numbers = append(numbers, make([]float64, len(items)))
			}
			numbers[column][i] = number(cell)
		}
	}
	room := l.kib << 10
	const leastRowBytes = 8
	rankings := analysis.Map(numbers, func(values []float64) []int {
		return leaders(len(items), room/leastRowBytes, func(i int) float64 { return values[i] })
	})
	chosen, depth := takeTurns(len(items), rankings, func(i int) bool {
		// Cells are strings and finite numbers, which cannot fail.
		encoded, _ := json.Marshal(rowOf(i).cells)
		room -= len(encoded) + len(",9999,") // It may be listed as routine too.
		return room >= 0
	})
	for place, i := range chosen {
		r := rowOf(i)
		if t.Rows = append(t.Rows, r.cells); r.routine {
			t.Routine = append(t.Routine, place)
		}
	}
	if t.LeftOut = total - len(t.Rows); t.LeftOut > 0 {
		t.Note = cutNote(len(t.Rows), len(items), total, depth)
	}
	for i := len(t.Columns) - 1; i > 0; i-- {
		if slices.ContainsFunc(t.Rows, func(cells []any) bool { return !isBlank(cells[i]) }) {
			continue
		}
		t.Columns = slices.Delete(t.Columns, i, i+1)
		for j := range t.Rows {
			t.Rows[j] = slices.Delete(t.Rows[j], i, i+1)
		}
	}
	return t
}

func cutNote(listed, candidates, total, depth int) string {
	kept := "they include the top " + units.Count(depth) + " by each numeric column"
	switch {
	case candidates < min(total, mostCandidates):
		kept = "--top or --threshold chose them, so sorting may not find the largest"
	case depth == 0:
		kept = "their names are too long for more, so sorting may not find the largest"
	case candidates < total:
		kept = "they include the top " + units.Count(depth) + " by each count, size and summed time"
	}
	return fmt.Sprintf("Cut to %s of %s: %s. For all, use --format json --top 0.", units.Count(listed), units.Count(total), kept)
}

// number returns the value by which a cell sorts, or 0 for text.
func number(cell any) float64 {
	switch n := cell.(type) {
	case int64:
		return float64(n)
	case json.Number:
		value, _ := n.Float64() // ratio wrote it.
		return value
	case inexact:
		return number(n[0])
	}
	return 0
}

func isBlank(cell any) bool { return cell == nil || cell == "" || cell == int64(0) }

func (r *row) sums(s *analysis.Sums) {
	r.view = "Totals"
	r.time("Summed time", s.Time)
	r.add("Read", "bytes", s.BytesRead)
	r.add("Written", "bytes", s.BytesWritten)
	r.count("Calls", s.Calls)
	r.count("Reads", s.Reads)
	r.count("Writes", s.Writes)
	r.count("Opens", s.Opens)
	r.count("Stats", s.Stats)
	r.count("Errors", s.Errors)
	r.count("Maps", s.Mappings)
	r.count("Faults", s.Faults)
	r.view = "Time"
	r.time("Summed: read", s.ReadTime)
	r.time("Write", s.WriteTime)
	r.time("Metadata", s.MetaTime)
	r.time("Sync", s.SyncTime)
	r.time("Faults", s.FaultTime)
	r.view = "Reads"
	r.add("From storage", "bytes", known(s.Storage.Bytes, s.Storage.Known()))
}

func (r *row) profile(p *analysis.Profile) {
	p = cmp.Or(p, &analysis.Profile{})
	r.view = "Time"
	r.latency("Other calls' ", p.Other)
	r.view = "Reads"
	r.transfers(p.Read)
	r.view = "Writes"
	r.transfers(p.Write)
}

func (r *row) transfers(t *analysis.Transfers) {
	t = cmp.Or(t, &analysis.Transfers{})
	r.add("Elapsed bandwidth", "bandwidth", optional(t.ElapsedBandwidth))
	r.add("From open to close", "bandwidth", optional(t.BurstBandwidth))
	r.add("Over summed time", "bandwidth", known(ratio(t.Bandwidth, 1), t.Bandwidth > 0))
	r.latency("", t.Latency)
	placed := t.Patterned()
	r.share("Sequential", t.Sequential, placed)
	r.share("Strided", t.Strided, placed)
	r.share("Random", t.Random, placed)
	r.add("Cached", "share", optional(t.CachedShare))
}

func (r *row) latency(prefix string, l *analysis.Latency) {
	from := len(r.cells)
	times := cmp.Or(l, &analysis.Latency{})
	r.time(prefix+"p50", times.P50)
	r.time("p90", times.P90)
	r.time("p99", times.P99)
	r.time("Longest", times.Max)
	if l == nil {
		clear(r.cells[from:])
	}
}

// activity adds the columns of a task, a rank or a phase.
func (r *row) activity(a *analysis.Activity, s *analysis.Sums) {
	r.view = "Totals"
	r.busy("In I/O", &a.Busy, a.Busy.Share)
	from := len(r.cells)
	r.sums(s)
	if a.Busy.NotKnown && s.Calls == 0 {
		clear(r.cells[from:])
	}
	r.view = "Time"
	r.add("First call", "time", known(int64(a.Start), a.End > 0))
	r.add("Last call", "time", known(int64(a.End), a.End > 0))
	r.profile(a.Profile)
}
