package collector

import (
	"math"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// verdict is what the path filter has said of a file.
type verdict uint8

const (
	unasked verdict = iota
	kept
	leftOut
	// A file's second event pays for telling the kernel: most files that are left out are only looked at once.
	muted
)

// passesPaths applies path= and skip= to an event's files.
func (t *task) passesPaths(e *loader.Event, first, second *file) bool {
	if first == nil && second == nil {
		return len(t.capture.step.Options.Paths) == 0
	}
	return t.passes(first, e.Name) || t.passes(second, e.Name2)
}

func (t *task) passes(f *file, name loader.NameID) bool {
	switch o := &t.capture.step.Options; {
	case f == nil:
		return false
	case f.Flags&(tracelog.PathLost|tracelog.PathCut) != 0:
		return true // it may be anywhere
	case f.verdict == unasked:
		f.verdict = leftOut
		// The deeper of two folders that both hold the file decides.
		keep, skip := deepest(o.Paths, &f.File), deepest(o.Skips, &f.File)
		if keep > skip || skip < 0 && len(o.Paths) == 0 {
			f.verdict = kept
		}
	case f.verdict == leftOut:
		f.verdict = muted
		t.capture.collector.logError("muting a file", t.kernel.Mute(name))
	}
	return f.verdict == kept
}

// deepest ranks the folder that holds a file most closely, by its path in the task or on the host. It is -1 for none.
func deepest(folders []string, f *tracelog.File) int {
	rank := -1
	for _, folder := range folders {
		for _, path := range [...]string{f.Path, f.HostPath} {
			// The two paths end alike, so what is left of each can be compared.
			if path != "" && options.Within(path, folder) {
				rank = max(rank, math.MaxInt32-(len(path)-len(folder)))
			}
		}
	}
	return rank
}
