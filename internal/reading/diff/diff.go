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
	A         *Run               `json:"a"`
	B         *Run               `json:"b"`
	Gone      []analysis.Finding `json:"findings_gone"`
	New       []analysis.Finding `json:"findings_new"`
	Remaining []analysis.Finding `json:"findings_remaining"`
	// NotCompared has the findings of one run that the other's logs could not have shown.
	NotCompared []analysis.Finding `json:"findings_not_compared"`
	Slower      string             `json:"slower,omitempty"` // "a" or "b", unless they are about as fast
	Operations  []Row              `json:"operations"`
	Mounts      []Row              `json:"mounts"`
	Phases      []Row              `json:"phases"`
	Changed     int                `json:"changed_file_count"`
	Unchanged   int                `json:"unchanged_file_count"`
	Files       []Row              `json:"files"`
}

// Row is one operation, mount, phase or file in both runs. A side is nil where that run lacks it.
type Row struct {
	Name  analysis.Name  `json:"name"`
	NameB analysis.Name  `json:"name_b,omitempty"` // where the second run calls it something else
	A     *analysis.Sums `json:"a"`
	B     *analysis.Sums `json:"b"`
	// These are zero where that run lacks the row, or the events to tell. Of a phase, they are its duration.
	ElapsedA time.Duration `json:"elapsed_a_ns,omitempty"`
	ElapsedB time.Duration `json:"elapsed_b_ns,omitempty"`
	// Minor marks a file of start-up whose time hardly changed. Such rows come last.
	Minor bool `json:"minor,omitempty"`
}

// Times returns the row's elapsed times. If either is not known, it returns the summed times of both.
func (r *Row) Times() (a, b time.Duration, summed bool) {
	x, y := r.Sides()
	if r.ElapsedA == 0 && x.Time > 0 || r.ElapsedB == 0 && y.Time > 0 {
		return x.Time, y.Time, true
	}
	return r.ElapsedA, r.ElapsedB, false
}

// Sides returns zeros for a side that is missing.
func (r *Row) Sides() (a, b *analysis.Sums) {
	return cmp.Or(r.A, new(analysis.Sums)), cmp.Or(r.B, new(analysis.Sums))
}

func (r *Row) timeChange() time.Duration {
	a, b, _ := r.Times()
	return (b - a).Abs()
}

// changed reports whether a file's I/O differs between the runs. No two runs take the same time, so a difference in
// time alone counts only if it is large relative to both the file's time and the wall time.
func (r *Row) changed(wall time.Duration) bool {
	a, b := r.Sides()
	work := func(s *analysis.Sums) [7]int64 {
		return [...]int64{s.Calls - s.Faults, s.Errors, s.Opens, s.Reads, s.Writes, s.BytesRead, s.BytesWritten}
	}
	timeA, timeB, _ := r.Times()
	return work(a) != work(b) || r.timeChange() > max(min(timeA, timeB)/4, wall/100)
}

// Compare lists the differences between two runs. It keeps the top files that changed most, or all if top is zero.
func Compare(a, b *Run, top int) *Diff {
	d := &Diff{A: a, B: b, Slower: slower(a, b), NotCompared: []analysis.Finding{}}
	d.Gone, d.New = d.onlyIn(a, b), d.onlyIn(b, a)
	d.Remaining = slices.DeleteFunc(slices.Clone(b.summary.Findings), func(f analysis.Finding) bool { return !a.finds(f) })
	d.Operations = ranked(pair(a.summary.Operations, b.summary.Operations, func(o *analysis.Operation) side {
		return side{analysis.Name(o.Op), &o.Sums, o.Elapsed}
	}))
	d.Mounts = ranked(pair(a.summary.Mounts, b.summary.Mounts, func(m *analysis.Mount) side {
		return side{m.FSType + ":" + m.Point, &m.Sums, m.Elapsed}
	}))
	d.Phases = ranked(pair(a.phasesBeside(b), b.phasesBeside(a), func(p *analysis.Phase) side { return side{p.Name, &p.Sums, p.Duration} }))
	ambiguous := ambiguousPaths(a, b)
	files := pair(a.summary.Files, b.summary.Files, func(f *analysis.File) side {
		if ambiguous[f.Path] {
			return side{cmp.Or(f.HostPath, f.Path), &f.Sums, f.Elapsed}
		}
		return side{f.Path, &f.Sums, f.Elapsed}
	})
	joinCounterparts(files, a, b)
	all := len(files)
	maps.DeleteFunc(files, func(_ analysis.Name, r *Row) bool { return !r.changed(max(a.Wall, b.Wall)) })
	for _, f := range slices.Concat(a.summary.Files, b.summary.Files) {
		if row := files[f.Path]; row != nil && f.StartUp {
			row.Minor = row.timeChange() < max(a.Wall, b.Wall)/100
		}
	}
	d.Files, d.Changed, d.Unchanged = analysis.First(ranked(files), top), len(files), all-len(files)
	return d
}

// ambiguousPaths returns the paths that mean different files in different containers of one run. Only these are matched
// by their paths on the host, so that two runs that bind different folders to one path can be compared.
func ambiguousPaths(runs ...*Run) map[analysis.Name]bool {
	ambiguous := map[analysis.Name]bool{}
	for _, run := range runs {
		hostPaths := make(map[analysis.Name]analysis.Name, len(run.summary.Files))
		for _, f := range run.summary.Files {
			if other, seen := hostPaths[f.Path]; seen && other != f.HostPath {
				ambiguous[f.Path] = true
			}
			hostPaths[f.Path] = f.HostPath
		}
	}
	return ambiguous
}

// onlyIn returns the findings that one run has, and the other was checked for in vain.
func (d *Diff) onlyIn(run, other *Run) []analysis.Finding {
	only := []analysis.Finding{}
	for _, f := range run.summary.Findings {
		switch {
		case other.finds(f):
		case slices.ContainsFunc(other.NotChecked, func(n analysis.NotChecked) bool { return n.ID == f.ID }):
			d.NotCompared = append(d.NotCompared, f)
		default:
			only = append(only, f)
		}
	}
	return only
}

// phasesBeside leaves out the run's bursts if the other's logs lack the events to show any.
func (r *Run) phasesBeside(other *Run) []*analysis.Phase {
	unseen := other.IOTime == 0 && other.Total.Calls > 0
	return slices.DeleteFunc(slices.Clone(r.summary.Phases), func(p *analysis.Phase) bool { return p.Detected && unseen })
}

// slower goes by the wall time alone, which is what a user waits for.
func slower(a, b *Run) string {
	const noise = 1.05
	switch {
	case float64(b.Wall) > noise*float64(a.Wall):
		return "b"
	case float64(a.Wall) > noise*float64(b.Wall):
		return "a"
	}
	return ""
}

// finds reports whether the run has a finding with the same id.
func (r *Run) finds(f analysis.Finding) bool {
	return slices.ContainsFunc(r.summary.Findings, func(own analysis.Finding) bool { return own.ID == f.ID })
}

// side is one run's part of a Row.
type side struct {
	name    analysis.Name
	sums    *analysis.Sums
	elapsed time.Duration
}

func pair[T any](a, b []T, describe func(T) side) map[analysis.Name]*Row {
	rows := make(map[analysis.Name]*Row, len(a))
	for run, items := range [][]T{a, b} {
		for _, item := range items {
			s := describe(item)
			if rows[s.name] == nil {
				rows[s.name] = &Row{Name: s.name}
			}
			sums, elapsed := &rows[s.name].A, &rows[s.name].ElapsedA
			if run == 1 {
				sums, elapsed = &rows[s.name].B, &rows[s.name].ElapsedB
			}
			// Nothing pairs the files of one name across runs, so they are compared together, by their summed time.
			if *sums != nil {
				s.sums, s.elapsed = new(*s.sums), 0
				s.sums.Merge(*sums)
			}
			*sums, *elapsed = s.sums, s.elapsed
		}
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
			row.NameB, row.B, row.ElapsedB = name, files[name].B, files[name].ElapsedB
			delete(files, name)
		}
	}
}

func ranked(rows map[analysis.Name]*Row) []Row {
	list := analysis.Map(slices.Collect(maps.Values(rows)), func(r *Row) Row { return *r })
	slices.SortFunc(list, func(x, y Row) int {
		if x.Minor != y.Minor {
			return map[bool]int{true: 1, false: -1}[x.Minor]
		}
		return cmp.Or(cmp.Compare(y.timeChange(), x.timeChange()), cmp.Compare(x.Name, y.Name))
	})
	return list
}
