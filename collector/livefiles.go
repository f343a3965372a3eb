package collector

import (
	"cmp"
	"slices"
)

// shownFiles is how many files a capture shows for their bytes, and how many more for their operations.
const shownFiles = 256

// LiveFile is one path of a Live.
type LiveFile struct {
	Total Figures
	// Moved counts like Total, but only since the path became one of the busiest. Compute rates from it.
	Moved  Figures
	recent Figures // since the previous snapshot
}

// liveFile has a file's figures: those already in the log, the current ones, and those last shown.
type liveFile struct{ retired, now, shown Figures }

func (f *file) watch() *liveFile {
	if f.live == nil {
		f.live = new(liveFile)
	}
	return f.live
}

// eachWatched visits the named files that have live figures, with the task locked.
func (s *taskSnapshot) eachWatched(visit func(*file)) {
	t := s.task
	t.mu.Lock()
	defer t.mu.Unlock()
	for f := range t.files.all() {
		if f.live != nil && f.Path != "" {
			visit(f)
		}
	}
}

// busiestFiles returns the files to show. The map is never changed afterwards, so callers can share it.
func (c *Capture) busiestFiles(snapshots []*taskSnapshot) map[string]LiveFile {
	files := make(map[string]LiveFile, len(c.busiest))
	for path, f := range c.busiest {
		files[path] = LiveFile{Total: f.Total, Moved: f.Moved}
	}
	type change struct {
		path string
		by   Figures
	}
	var changes []change
	for _, s := range snapshots {
		// The changes are only collected under the task's lock, and sorted after it is released.
		changes = changes[:0]
		s.eachWatched(func(f *file) {
			if by := f.live.now.Since(f.live.shown); by != (Figures{}) {
				f.live.shown = f.live.shown.Plus(by)
				changes = append(changes, change{f.Path, by})
			}
		})
		for _, change := range changes {
			f := files[change.path]
			files[change.path] = LiveFile{f.Total, f.Moved.Plus(change.by), f.recent.Plus(change.by)}
			if len(files) >= 64*shownFiles {
				files = busiest(files)
			}
		}
	}
	files = busiest(files)
	totals := make(map[string]Figures, len(files))
	for _, s := range snapshots {
		s.eachWatched(func(f *file) {
			if _, shown := files[f.Path]; shown {
				totals[f.Path] = totals[f.Path].Plus(f.live.shown)
			}
		})
	}
	for path, f := range files {
		// Total must not go down when a task has forgotten one of the file's names.
		f.Total = f.Total.Plus(f.recent)
		f.Total = f.Total.Plus(totals[path].Since(f.Total))
		files[path] = f
	}
	c.busiest = files
	return files
}

// busiest keeps the files with most bytes and those with most operations. Recent activity ranks before earlier.
func busiest(files map[string]LiveFile) map[string]LiveFile {
	if len(files) <= 2*shownFiles {
		return files
	}
	type ranked struct {
		path           string
		recent, before int64
	}
	kept, ranks := make(map[string]LiveFile, 2*shownFiles), make([]ranked, 0, len(files))
	for _, weigh := range []func(Figures) int64{
		func(f Figures) int64 { return f.Read + f.Written },
		func(f Figures) int64 { return f.Operations },
	} {
		ranks = ranks[:0]
		for path, f := range files {
			if _, has := kept[path]; !has {
				ranks = append(ranks, ranked{path, weigh(f.recent), weigh(f.Moved)})
			}
		}
		slices.SortFunc(ranks, func(a, b ranked) int {
			if order := cmp.Or(cmp.Compare(b.recent, a.recent), cmp.Compare(b.before, a.before)); order != 0 {
				return order
			}
			return cmp.Compare(a.path, b.path)
		})
		for _, r := range ranks[:shownFiles] {
			kept[r.path] = files[r.path]
		}
	}
	return kept
}
