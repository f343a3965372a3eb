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
	total     int    // the number of rows that exist, if the items are only the first of them
	kib       int    // the most that the table may add to the page's size
	kept      string // in words, which rows are kept if the table is cut
}

// tabulate lists as many of the items as there is room for, and leaves out columns that are blank throughout.
func tabulate[T any](l listing, items []T, fill func(*row, T)) table {
	t, room := table{ID: l.id, Title: l.title}, l.kib<<10
	for _, item := range items {
		var r row
		fill(&r, item)
		// Cells are strings and finite numbers, which cannot fail.
		encoded, _ := json.Marshal(r.cells)
		if room -= len(encoded) + 1; room < 0 {
			break
		}
		t.Columns, t.Rows = r.columns, append(t.Rows, r.cells)
	}
	if total := max(l.total, len(items)); len(t.Rows) < total {
		t.Note = fmt.Sprintf("Cut to %s of %s: %s. For all, use --format json --top 0.",
			units.Count(len(t.Rows)), units.Count(total), cmp.Or(l.kept, "the first in the report's order"))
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

func isBlank(cell any) bool { return cell == nil || cell == "" || cell == int64(0) }

func (r *row) sums(s *analysis.Sums) {
	r.view = "Totals"
	r.time("I/O time", s.Time)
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
	r.time("Read", s.ReadTime)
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
	r.add("Bandwidth", "bandwidth", known(ratio(t.Bandwidth, 1), t.Bandwidth > 0))
	r.latency("", t.Latency)
	placed := t.Patterned()
	r.share("Sequential", t.Sequential, placed)
	r.share("Strided", t.Strided, placed)
	r.share("Random", t.Random, placed)
	var cached any
	if t.CachedShare != nil {
		cached = ratio(*t.CachedShare, 1)
	}
	r.add("Cached", "share", cached)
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

func (r *row) activity(a *analysis.Activity) {
	r.view = "Totals"
	r.share("In I/O", int64(a.Busy.Time()), int64(a.Busy.Wall))
	r.view = "Time"
	r.time("First call", a.Start)
	r.time("Last call", a.End)
	r.profile(a.Profile)
}
