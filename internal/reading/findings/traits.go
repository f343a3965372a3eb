package findings

import (
	"path"
	"strings"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// traits say what kind of program used a file, and what kind of file it is. They choose the advice.
type traits uint16

const (
	python traits = 1 << iota
	fortran
	libc
	mpi
	training // the program has loaded a framework for machine learning
	mpiIO
	chunk
	hdf5
	database
	sample // an image, a sound or an array, such as data sets consist of
)

func (t traits) has(some traits) bool { return t&some != 0 }

// loadedWith returns what it says of a program that it opens this file.
func loadedWith(name string) traits {
	if isPythonCode(name) {
		return python
	}
	if !strings.Contains(name, ".so") {
		return 0
	}
	switch base := path.Base(name); {
	case startsWithAny(base, "libc.so", "libc-"):
		return libc
	case startsWithAny(base, "libgfortran", "libifcore", "libflang", "libnvf.", "libpgf90"):
		return fortran
	case startsWithAny(base, "libmpi", "libpmpi"):
		return mpi
	case startsWithAny(base, "libtorch", "libtensorflow", "libjax", "xla_extension"):
		return training
	}
	return 0
}

// programs follows what each process of a log has loaded, because one task may run a Python script and a Fortran solver.
type programs map[int32]traits

func (p programs) add(e *tracelog.Event) {
	switch {
	case e.Op == tracelog.OpExec || e.Op == tracelog.OpExit && e.PID == e.TID:
		delete(p, e.PID)
	case len(p) >= maxStreams:
	case e.Op == tracelog.OpFork && p[e.PID] != 0:
		p[int32(e.Arg)] = p[e.PID]
	case e.Op == tracelog.OpOpen && e.File != nil:
		// The loader opens a program's own dependencies first, and libc last of those. A Fortran runtime that comes later
		// belongs to a library such as BLAS.
		if t := loadedWith(e.File.Path); t != 0 && (t != fortran || !p[e.PID].has(libc)) {
			p[e.PID] |= t
		}
	}
}

// stores holds the folders in which the job opened the metadata of a zarr or N5 array.
type stores map[string]bool

func (s stores) note(name string) {
	switch path.Base(name) {
	case "zarr.json", ".zarray", ".zgroup", ".zmetadata", "attributes.json":
		if len(s) < maxPlaces {
			s[path.Dir(name)] = true
		}
	}
}

// holdsChunk reports whether a name is a chunk's: one made of indexes, such as 3.0 or c/3/0, in a store.
func (s stores) holdsChunk(name string) bool {
	if base := strings.TrimPrefix(path.Base(name), "c."); base[0] < '0' || base[0] > '9' {
		return false
	}
	for folder := name; len(s) > 0 && folder != ""; {
		if folder = folder[:strings.LastIndexByte(folder, '/')]; s[folder] {
			return true
		}
	}
	return strings.Contains(name, ".zarr/") || strings.Contains(name, ".n5/")
}

func formatOf(name string) traits {
	switch strings.ToLower(path.Ext(name)) {
	case ".h5", ".hdf5", ".hdf", ".h5ad", ".nc", ".nc4":
		return hdf5
	case ".db", ".sqlite", ".sqlite3", ".db-wal", ".db-journal", ".sqlite-wal", ".sqlite-journal":
		return database
	case ".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".wav", ".flac", ".mp3", ".npy", ".npz", ".pt":
		return sample
	}
	return 0
}

// traitsOf prefers what is known of the process that moved the data to what is known of its whole log.
func (f *facts) traitsOf(u *usage) traits {
	t := u.reads.seen.program | u.writes.seen.program
	if t == 0 {
		t = f.loaded
	}
	for _, w := range [...]work{reading, writing} {
		if s := u.costs[w].site.value; s != nil && s.fortran {
			t |= fortran
		}
	}
	if strings.HasPrefix(path.Base(u.path), "fort.") {
		t |= fortran
	}
	if t.has(python) {
		t &^= fortran
	}
	if t.has(mpi) && u.askedFileSystem && !u.isFolder {
		t |= mpiIO
	}
	if f.stores.holdsChunk(u.path) {
		t |= chunk
	}
	return t | formatOf(u.path)
}
