package collector

import (
	"math"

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

// pathFilter applies path= and skip=.
type pathFilter struct {
	keep, skip []string
	mute       func(loader.NameID)
}

// passes reports whether either file of an event is wanted.
func (p *pathFilter) passes(e *loader.Event, first, second *file) bool {
	if len(p.keep)+len(p.skip) == 0 || first == nil && second == nil {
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
		keep, skip := deepest(p.keep, &f.File), deepest(p.skip, &f.File)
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

// deepest scores the closest of the folders that hold a file, by its path in the task or on the host. A closer folder
// scores higher, and -1 means that none holds it.
func deepest(folders []string, f *tracelog.File) int {
	rank := -1
	for _, folder := range folders {
		for _, path := range [...]string{f.Path, f.HostPath} {
			// The two paths have the same ending, so the lengths of the parts below their folders are comparable.
			if path != "" && options.Within(path, folder) {
				rank = max(rank, math.MaxInt32-(len(path)-len(folder)))
			}
		}
	}
	return rank
}
