package collector

import (
	"math"
	"path"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// verdict is what the path filter has decided about a file.
type verdict uint8

const (
	undecided verdict = iota
	kept
	leftOut
	muted // left out, and the kernel has been told to stop sending its events
)

// pattern is one item of path= or skip=.
type pattern struct {
	given    string
	variants []string // it, cleaned, and where it leads through links
}

func newPatterns(given []string) (patterns []pattern) {
	for _, text := range given {
		patterns = append(patterns, pattern{text, []string{path.Clean(text)}})
	}
	return patterns
}

// pathFilter applies path= and skip=.
type pathFilter struct {
	keep, skip []pattern
	mute       func(loader.NameID)
	links      *linkFinder // may be nil
	linksSeen  int64       // how many links had been found when the patterns were last resolved
}

func (p *pathFilter) isOn() bool { return len(p.keep)+len(p.skip) > 0 }

// passes reports whether either file of an event is wanted.
func (p *pathFilter) passes(e *loader.Event, first, second *file) bool {
	if !p.isOn() || first == nil && second == nil {
		return len(p.keep) == 0
	}
	return p.passesFile(first, e.Name) || p.passesFile(second, e.Name2)
}

func (p *pathFilter) passesFile(f *file, name loader.NameID) bool {
	switch {
	case f == nil:
		return false
	case f.Flags&(tracelog.PathLost|tracelog.PathCut) != 0:
		return true // it may be anywhere
	case f.verdict == undecided:
		f.verdict = leftOut
		// The deeper of two folders that both hold the file decides.
		paths := p.pathsOf(f)
		keep, skip := deepest(p.keep, paths, true), deepest(p.skip, paths, false)
		if keep > skip || skip < 0 && len(p.keep) == 0 {
			f.verdict = kept
		}
	case f.verdict == leftOut:
		// Muting costs a system call, so it waits for a file's second event. Most files have only one.
		f.verdict = muted
		p.mute(name)
	}
	return f.verdict == kept
}

// awaits returns the number of the link finder's job that must be done before a verdict on a file, or 0.
func (p *pathFilter) awaits(f *file) int64 {
	switch {
	case f == nil || f.verdict != undecided || p.links == nil || !p.isOn():
		return 0
	case f.isOnlyNamed():
		return p.links.queued.Load()
	}
	return p.links.made.Load()
}

// pathsOf returns the paths by which a file is matched: in the task, on the host, and through links.
func (p *pathFilter) pathsOf(f *file) []string {
	paths := []string{f.Path, f.HostPath, f.opened}
	if p.links == nil {
		return paths
	}
	p.resolvePatterns()
	if f.isOnlyNamed() {
		target := p.links.resolve(f.view()).path
		outside, _ := f.mounts.outside(target)
		paths = append(paths, target, outside)
	}
	return paths
}

// resolvePatterns adds where the patterns lead, because the kernel reports open files by their real paths.
func (p *pathFilter) resolvePatterns() {
	found := p.links.found.Load()
	if found == p.linksSeen {
		return
	}
	p.linksSeen = found
	for _, patterns := range [][]pattern{p.keep, p.skip} {
		for i, each := range patterns {
			if !path.IsAbs(each.given) {
				continue
			}
			if target := p.links.resolve(viewPath{path: each.given}).path; !slices.Contains(each.variants, target) {
				patterns[i].variants = append(patterns[i].variants, target)
			}
		}
	}
}

// deepest scores the closest of the folders that the patterns match above a file. A closer folder scores higher, and -1
// means that there is none. A wildcard in path= counts as just below the folder before it, so that skip= can take a
// folder out of path=*.h5.
func deepest(patterns []pattern, paths []string, keeps bool) int {
	rank := -1
	for _, each := range patterns {
		for _, variant := range each.variants {
			for _, path := range paths {
				part, matches := options.MatchedPart(variant, path)
				if !matches {
					continue
				}
				depth := 2 * len(part)
				if keeps && !options.Within(path, variant) {
					folder, _ := options.SplitGlob(variant)
					depth = 2*len(folder) - 1
				}
				// The paths have the same ending, so the lengths of the parts below their folders are comparable.
				rank = max(rank, math.MaxInt32-2*len(path)+depth)
			}
		}
	}
	return rank
}

// noteMatches adds to matched the patterns of path= that match any of the files.
func (p *pathFilter) noteMatches(files *fileTable, matched *[]string) {
	for i, each := range p.keep {
		for f := range files.all() {
			if slices.Contains(*matched, each.given) {
				break
			}
			if paths := p.pathsOf(f); deepest(p.keep[i:i+1], paths, true) >= 0 {
				*matched = append(*matched, each.given)
			}
		}
	}
}
