package findings

import (
	"path"
	"strings"
)

// aggregation finds the files of a step that MPI-IO reads or writes through a few of the ranks, its aggregators. The
// library's calls are not in the logs, so it goes by the traces that they leave.
type aggregation struct {
	usesMPIIO bool
	files     map[uint64]*sharedUse // by the hash of the path
}

// sharedUse counts ranks.
type sharedUse struct {
	openers, askers int32
	movers          [2]int32 // readers, writers
	independent     bool
}

// showsMPIIO reports whether only MPI-IO looks for this name: ROMIO's hints, Open MPI's components, or the file on which
// ompio tries locks.
func showsMPIIO(name string) bool {
	base := path.Base(name)
	return base == "romio-hints" || strings.HasPrefix(base, "mca_io_") || strings.Contains(base, ".locktest.")
}

// add counts a rank's use of a file, and reports whether the file is followed. room is how many more may be.
func (a *aggregation) add(u *usage, room *int) bool {
	if u.isFolder || u.opens == 0 && !u.askedFileSystem || !u.askedFileSystem && !u.traits.has(mpi) {
		return false
	}
	use := a.files[u.hash]
	if use == nil {
		if *room <= 0 {
			return false
		}
		*room--
		use = new(sharedUse)
		a.files[u.hash] = use
	}
	use.openers++
	if u.askedFileSystem {
		use.askers++
	}
	for way, w := range [...]work{reading, writing} {
		if c := &u.costs[w]; c.bytes >= smallFileSize {
			use.movers[way]++
			use.independent = use.independent || c.site.value != nil && c.site.value.independent
		}
	}
	return true
}

// gathers reports whether aggregators do a file's reading (way 0) or writing (way 1). In MPI_File_open, every rank asks
// for the type of the file system and opens the file, even if it will never move a byte.
func (a *aggregation) gathers(hash uint64, way int) bool {
	use := a.files[hash]
	return (a.usesMPIIO || use.askers > 1) && !use.independent && 0 < use.movers[way] && use.movers[way] < use.openers
}
