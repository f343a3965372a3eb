package collector

import (
	"cmp"
	"slices"

	"github.com/hpc-iotrace/iotrace/loader"
)

// shownFiles is how many files a capture shows for their bytes, and how many more for their operations.
const shownFiles = 256

// LiveFile is one path of a Live.
type LiveFile struct {
	Total Figures
	// Moved grows as Total does, but from when the path joined the busiest. Its differences give rates.
	Moved  Figures
	recent Figures // since the look before
}

// liveFile is a file's part in looks.
type liveFile struct{ retired, now, shown Figures }

func (f *file) watch() *liveFile {
	if f.live == nil {
		f.live = new(liveFile)
	}
	return f.live
}

// peek is get without its effects.
func (t *fileTable) peek(id loader.NameID) *file { return cmp.Or(t.young[id], t.old[id]) }

func (t *task) eachWatched(visit func(*file)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for f := range t.files.all() {
		if f.live != nil && f.Path != "" {
			visit(f)
		}
	}
}

// busiestFiles returns a new map, which is not changed later.
func (c *Capture) busiestFiles(looks []*look) map[string]LiveFile {
	files := make(map[string]LiveFile, len(c.live.files))
	for path, f := range c.live.files {
		files[path] = LiveFile{Total: f.Total, Moved: f.Moved}
	}
	type change struct {
		path string
		by   Figures
	}
	var changes []change
	for _, l := range looks {
		// Sorting waits until the task's lock is free again.
		changes = changes[:0]
		l.eachWatched(func(f *file) {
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
	for _, l := range looks {
		l.eachWatched(func(f *file) {
			if _, shown := files[f.Path]; shown {
				totals[f.Path] = totals[f.Path].Plus(f.live.shown)
			}
		})
	}
	for path, f := range files {
		// The task may have forgotten a name of the file since.
		f.Total = f.Total.Plus(f.recent)
		f.Total = f.Total.Plus(totals[path].Since(f.Total))
		files[path] = f
	}
	c.live.files = files
	return files
}

// busiest keeps the files that did most of late, and after them those that did most before.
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
