// Package diff says what changed between two runs.
package diff

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
)

// Diff is described in docs/diff.md.
type Diff struct {
	A          *Run               `json:"a"`
	B          *Run               `json:"b"`
	Gone       []analysis.Finding `json:"findings_gone"`
	New        []analysis.Finding `json:"findings_new"`
	Remaining  []analysis.Finding `json:"findings_remaining"`
	Operations []Row              `json:"operations"`
	Mounts     []Row              `json:"mounts"`
	Phases     []Row              `json:"phases"`
	Changed    int                `json:"changed_file_count"`
	Unchanged  int                `json:"unchanged_file_count"`
	Files      []Row              `json:"files"`
}

// Row is one operation, mount, phase or file in both runs. A side is nil where that run lacks it.
type Row struct {
	Name  analysis.Name  `json:"name"`
	NameB analysis.Name  `json:"name_b,omitempty"` // where the second run calls it something else
	A     *analysis.Sums `json:"a"`
	B     *analysis.Sums `json:"b"`
}

// Sides returns zeros for a side that is missing.
func (r *Row) Sides() (a, b *analysis.Sums) {
	return cmp.Or(r.A, new(analysis.Sums)), cmp.Or(r.B, new(analysis.Sums))
}

func (r *Row) timeChange() time.Duration {
	a, b := r.Sides()
	return (b.Time - a.Time).Abs()
}

// changed reports whether a file's I/O differs between the runs. No two runs take the same time, so a difference in
// time alone counts only if it is large relative to both the file's time and the wall time.
func (r *Row) changed(wall time.Duration) bool {
	a, b := r.Sides()
	work := func(s *analysis.Sums) [7]int64 {
		return [...]int64{s.Calls - s.Faults, s.Errors, s.Opens, s.Reads, s.Writes, s.BytesRead, s.BytesWritten}
	}
	return work(a) != work(b) || r.timeChange() > max(min(a.Time, b.Time)/4, wall/100)
}

// Compare lists the differences between two runs. It keeps the top files that changed most, or all if top is zero.
func Compare(a, b *Run, top int) *Diff {
	d := &Diff{A: a, B: b}
	d.Gone = slices.DeleteFunc(slices.Clone(a.summary.Findings), b.finds)
	d.New = slices.DeleteFunc(slices.Clone(b.summary.Findings), a.finds)
	d.Remaining = slices.DeleteFunc(slices.Clone(b.summary.Findings), func(f analysis.Finding) bool { return !a.finds(f) })
	d.Operations = ranked(pair(a.summary.Operations, b.summary.Operations, func(o *analysis.Operation) (analysis.Name, *analysis.Sums) {
		return analysis.Name(o.Op), &o.Sums
	}))
	d.Mounts = ranked(pair(a.summary.Mounts, b.summary.Mounts, func(m *analysis.Mount) (analysis.Name, *analysis.Sums) {
		return m.FSType + ":" + m.Point, &m.Sums
	}))
	d.Phases = ranked(pair(a.summary.Phases, b.summary.Phases, func(p *analysis.Phase) (analysis.Name, *analysis.Sums) {
		return p.Name, &p.Sums
	}))
	ambiguous := ambiguousPaths(a, b)
	files := pair(a.summary.Files, b.summary.Files, func(f *analysis.File) (analysis.Name, *analysis.Sums) {
		if ambiguous[f.Path] {
			return cmp.Or(f.HostPath, f.Path), &f.Sums
		}
		return f.Path, &f.Sums
	})
	joinCounterparts(files, a, b)
	all := len(files)
	maps.DeleteFunc(files, func(_ analysis.Name, r *Row) bool { return !r.changed(max(a.Busy.Wall, b.Busy.Wall)) })
	d.Files, d.Changed, d.Unchanged = analysis.First(ranked(files), top), len(files), all-len(files)
	return d
}

// ambiguousPaths returns the paths that mean different files in different containers of one run. Only these are matched
// by their paths on the host, so that two runs that bind different folders to one path can be compared.
func ambiguousPaths(runs ...*Run) map[analysis.Name]bool {
	ambiguous := map[analysis.Name]bool{}
	for _, run := range runs {
		seen := make(map[analysis.Name]bool, len(run.summary.Files))
		for _, f := range run.summary.Files {
			if seen[f.Path] {
				ambiguous[f.Path] = true
			}
			seen[f.Path] = true
		}
	}
	return ambiguous
}

// finds reports whether the run has a finding with the same id.
func (r *Run) finds(f analysis.Finding) bool {
	return slices.ContainsFunc(r.summary.Findings, func(own analysis.Finding) bool { return own.ID == f.ID })
}

func pair[T any](a, b []T, describe func(T) (analysis.Name, *analysis.Sums)) map[analysis.Name]*Row {
	rows := make(map[analysis.Name]*Row, len(a))
	for _, item := range a {
		name, sums := describe(item)
		rows[name] = &Row{Name: name, A: sums}
	}
	for _, item := range b {
		name, sums := describe(item)
		if rows[name] == nil {
			rows[name] = &Row{Name: name}
		}
		rows[name].B = sums
	}
	return rows
}

// joinCounterparts pairs the files that only one run has, if their paths differ only in the job id or working directory.
func joinCounterparts(files map[analysis.Name]*Row, a, b *Run) {
	names := slices.Sorted(maps.Keys(files))
	onlyInA := map[string]*Row{}
	for _, name := range names {
		if row := files[name]; row.B == nil {
			onlyInA[a.generalize(name)] = row
		}
	}
	for _, name := range names {
		if files[name].A != nil {
			continue
		}
		if row := onlyInA[b.generalize(name)]; row != nil && row.B == nil {
			row.NameB, row.B = name, files[name].B
			delete(files, name)
		}
	}
}

func ranked(rows map[analysis.Name]*Row) []Row {
	list := analysis.Map(slices.Collect(maps.Values(rows)), func(r *Row) Row { return *r })
	slices.SortFunc(list, func(x, y Row) int {
		return cmp.Or(cmp.Compare(y.timeChange(), x.timeChange()), cmp.Compare(x.Name, y.Name))
	})
	return list
}
