package findings

import (
	"strings"
	"time"
)

const (
	chunkAdvice = "Rechunk the array into larger chunks, of 1 MiB or more, or keep the chunks and store them in shards (zarr 3: shards=)."
	lockAdvice  = "Hold the lock for less time and take it less often, or give each process a file of its own and merge them afterwards."
)

// writesMost reports whether writing took more of the time than reading.
func (f *figures) writesMost() bool {
	return f.costs[writing].time+f.costs[flushing].time > f.costs[reading].time
}

func (f *figures) is(some traits) bool { return f.traits.value.has(some) }

func always(advice string) func(*figures) string { return func(*figures) string { return advice } }

// adviseBuffer says how this kind of program makes fewer and larger calls.
func adviseBuffer(f *figures) string {
	goal, habit := "Read 1 MiB or more at a time: ", ", or load the file once and parse it in memory."
	if f.writesMost() {
		goal, habit = "Gather writes into 1 MiB or more: ", ", and do not flush after each record."
	}
	switch {
	case f.is(chunk):
		return chunkAdvice
	case f.is(database):
		return "Enlarge the database's page cache, put many changes in one transaction, or keep the database on node-local storage while the job runs."
	case f.is(hdf5):
		return goal + "move larger selections in each call, and use larger chunks and a chunk cache that holds them (H5Pset_chunk_cache)."
	case f.is(mpiIO):
		return goal + "describe the pieces in one file view, and move them with a collective call (MPI_File_write_all, MPI_File_read_all)."
	case f.is(python):
		return goal + "use a larger buffer (open's buffering=)" + habit
	case f.is(fortran) && f.writesMost():
		return goal + "WRITE whole arrays, do not FLUSH after each record, and enlarge the runtime's buffer " +
			"(GFORTRAN_FORMATTED_BUFFER_SIZE, GFORTRAN_UNFORMATTED_BUFFER_SIZE; with Intel's compilers, FORT_BUFFERED=true)."
	case f.is(fortran):
		return goal + "READ whole arrays, and enlarge the runtime's buffer " +
			"(GFORTRAN_FORMATTED_BUFFER_SIZE, GFORTRAN_UNFORMATTED_BUFFER_SIZE; with Intel's compilers, FORT_BLOCKSIZE)."
	case f.is(mpi) && f.writesMost():
		return goal + "use a larger buffer (in C, setvbuf) or collective MPI-IO" + habit
	case f.is(libc):
		return goal + "use a larger block size or buffer (in C, setvbuf)" + habit
	}
	return goal + "use a larger block size or buffer" + habit
}

func adviseOrder(f *figures) string {
	switch {
	case f.is(chunk):
		return "Choose chunks and shards whose shape matches the selections, so that each selection is a few large requests."
	case f.is(database | hdf5 | mpiIO):
		return adviseBuffer(f)
	case f.writesMost():
		return "Sort the writes by offset, or build the file in memory or on a node-local SSD and then copy it."
	case f.is(training):
		return "Shuffle large blocks, and then the samples within a buffer, or copy the data set to a node-local SSD first."
	}
	return "Sort the reads by offset, or copy the file to memory or a node-local SSD first."
}

func adviseAlignment(f *figures) string {
	if f.is(hdf5) {
		return "Have HDF5 start each object at a multiple of the block or stripe size (H5Pset_alignment)."
	}
	return "Pad headers and records so that requests start at a multiple of the block or stripe size."
}

func adviseSyncs(f *figures) string {
	switch {
	case f.is(database):
		return "Put many changes in one transaction, because each commit waits for a sync."
	case f.costs[syncing].calls == 0:
		return "Open the file without O_SYNC and O_DSYNC, and sync once for each checkpoint or batch."
	}
	return "Sync once for each checkpoint or batch, and not at all for files that the job can make again."
}

// adviseFewerFiles is for many files that are each used briefly.
func adviseFewerFiles(f *figures) string {
	switch w := f.costs.costliest(); {
	case f.is(chunk):
		return chunkAdvice
	case w == removing || w == creating || w == checking:
		return adviseWork(f)
	case f.costs[writing].calls > f.costs[reading].calls:
		return "Write a few large files instead (one for each rank, HDF5, an archive), or write to node-local storage and pack them at the end."
	case f.is(training | sample):
		return "Pack the data set into shards of 100 MiB or more (WebDataset, TFRecord, HDF5) and shuffle shards and a buffer, " +
			"or stage it on node-local storage as one archive."
	}
	return "Pack them into a few large files (tar, HDF5, SquashFS), or unpack them on node-local storage."
}

func adviseRereading(f *figures) string {
	if f.areModest() && f.files >= manyFiles/10 {
		return "Keep the data in memory if it fits. " + adviseFewerFiles(f)
	}
	return "Read the data once and keep it in memory, or enlarge the library's cache; if it does not fit, copy it to node-local storage."
}

func adviseReopening(f *figures) string {
	switch {
	case f.costs.costliest() == removing:
		return adviseWork(f)
	case f.files >= manyFiles/10 || f.is(chunk):
		return adviseFewerFiles(f)
	}
	return "Open the file once, outside the loop, and keep it open."
}

func adviseImports(f *figures) string {
	const image = "ship the environment as a container or SquashFS image, with compiled .pyc files"
	if f.costs[missing].time+f.costs[checking].time+f.costs[listing].time < f.costs.time()/2 {
		return "Import only what the job needs, and " + image + "."
	}
	return "Shorten PYTHONPATH and sys.path, install packages into one environment, and " + image + "."
}

// adviseWork fits the work that took most of the time.
func adviseWork(f *figures) string {
	w := f.costs.costliest()
	if f.is(chunk) && w != locking && w != syncing {
		return chunkAdvice
	}
	if f.is(database) && (w == removing || w == opening || w == missing) {
		return "Put many changes in one transaction, or use a write-ahead log (PRAGMA journal_mode=WAL), because each commit makes and removes a journal."
	}
	switch w {
	case reading, writing, flushing:
		return adviseBuffer(f)
	case syncing:
		return adviseSyncs(f)
	case faulting:
		return "Read large blocks with read or pread instead of touching the mapping, " +
			"or have the pages fetched ahead (madvise with MADV_WILLNEED, or MAP_POPULATE)."
	case locking:
		if f.is(mpiIO) {
			return "Use collective writes, or turn data sieving off (the hint romio_ds_write=disable), so that MPI-IO need not lock the file."
		}
		return lockAdvice
	case removing:
		return "Remove less while the job runs: reuse files and folders, keep temporary ones on node-local storage, " +
			"or leave the removing to a small job afterwards."
	case opening:
		return "Open fewer files and keep them open; spread new files over several folders, or put them on node-local storage."
	case checking:
		return "Keep the results of stat instead of asking again, and poll less often" + f.ifParallel() + "."
	case missing:
		return "List the folder once rather than probing for names, remember what is missing, shorten search paths, and poll less often."
	case listing:
		return "List each folder once and keep the list, or read the names from an index file" + f.ifParallel() + "."
	case creating:
		return "Make fewer folders, links and renames, spread them over several parent folders, or work on node-local storage."
	}
	return "Make fewer of these calls (the report's operations show which they are), or work on node-local storage."
}

func (f *figures) ifParallel() string {
	if f.is(mpi) {
		return "; let one rank ask and tell the others"
	}
	return ""
}

// adviseBulk is for large files that are moved in requests of a fair size, where the program does nothing wrong.
func adviseBulk(f *figures) string {
	advice := "This is the time that moving so much data takes: only less data, or faster or more parallel storage, shortens it."
	if f.is(mpiIO) {
		advice += " In collective MPI-IO, the hint cb_nodes sets how many ranks move it."
	}
	if moved := f.moved(); moved.bytes/max(moved.calls, 1) < smallFileSize {
		advice += " Requests of 1 MiB or more may also help."
	}
	return advice
}

func adviseSpreading(t traits, writes bool) string {
	ways := []string{"a file for each"}
	if !writes {
		ways[0] = "a file or a range for each"
	}
	if t.has(mpi) {
		ways = append(ways, "collective MPI-IO", "or parallel HDF5")
	}
	return "Let every rank, or one on each node, move its own part: " + strings.Join(ways, ", ") + "."
}

// brief rounds a duration to three digits.
func brief(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}
