package findings

import (
	"fmt"

	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

// cause is a pattern of inefficient I/O. Each has a rule, and gives at most one finding.
type cause int

const (
	smallReads cause = iota
	smallWrites
	randomAccess
	misaligned
	repeatedReads
	syncPerWrite
	smallFiles
	churn
	pythonSearch
	librarySearch
	failedLookups
	metadataStorm
	causes
)

type evidence = map[string]float64

type rule struct {
	id         string
	leastInLog int64 // a log with a smaller count adds nothing to the job's
	leastInJob int64 // the smallest count that gives a finding
	yieldsTo   []cause
	describe   func(*account) (string, evidence)
	advice     string
}

var rules = [causes]rule{
	smallReads: {
		id: "small-reads", leastInJob: 1000, describe: describeCalls("small reads"),
		advice: "Read 1 MiB or more at a time: use a larger buffer (setvbuf, Python's buffering=), or load the file once and parse it in memory.",
	},
	smallWrites: {
		id: "small-writes", leastInJob: 1000, describe: describeCalls("small writes"),
		advice: "Gather writes into 1 MiB or more: use a larger buffer (setvbuf, Python's buffering=) or collective MPI-IO, and do not flush after each record.",
	},
	randomAccess: {
		id: "random-access", leastInJob: 500, describe: describeCalls("reads or writes at random offsets"),
		advice: "Sort the accesses by offset, shuffle large blocks rather than records, or copy the file to memory or a node-local SSD first.",
	},
	misaligned: {
		id: "misaligned-access", leastInJob: 500,
		describe: func(a *account) (string, evidence) {
			message, figures := describeCalls("reads or writes misaligned to blocks or stripes of " + units.Size(a.heaviest.unit))(a)
			figures["alignment"] = float64(a.heaviest.unit)
			return message, figures
		},
		advice: "Pad headers and records so that requests start at a multiple of the block or stripe size (in HDF5, H5Pset_alignment).",
	},
	repeatedReads: {
		id: "repeated-reads", leastInJob: 500,
		describe: func(a *account) (string, evidence) {
			return fmt.Sprintf("the same bytes are read again and again: at least %s reread, in about %s of %s",
					units.Size(a.Bytes), counted(a.Calls, "read"), counted(a.files(), "file")),
				evidence{"calls": float64(a.Calls), "repeated_bytes": float64(a.Bytes)}
		},
		advice: "Read the data once and keep it in memory, or enlarge the library's cache; if it does not fit, copy it to node-local storage.",
	},
	syncPerWrite: {
		id: "fsync-per-write", leastInLog: 50, leastInJob: 100,
		describe: func(a *account) (string, evidence) {
			return fmt.Sprintf("%d syncs (fsync or O_SYNC) for %d writes of %s on average, to %s",
					a.count, a.Calls, units.Size(a.mean()), counted(a.files(), "file")),
				evidence{"syncs": float64(a.count), "writes": float64(a.Calls), "bytes": float64(a.Bytes)}
		},
		advice: "Sync once for each checkpoint or batch, and drop O_SYNC and O_DSYNC; in a database, put many changes in one transaction.",
	},
	smallFiles: {
		id: "many-small-files", leastInJob: 1000,
		describe: func(a *account) (string, evidence) {
			mean := a.Bytes / a.count
			return fmt.Sprintf("%d small files, opened to move only %s each on average", a.files(), units.Size(mean)),
				evidence{"bytes": float64(a.Bytes), "mean_bytes": float64(mean)}
		},
		advice: "Pack them into a few large files (tar, HDF5, SquashFS, a container image), or unpack them on node-local storage.",
	},
	churn: {
		id: "open-close-churn", leastInJob: 500,
		describe: func(a *account) (string, evidence) {
			return fmt.Sprintf("%s opened and closed %d times, to move %s each time on average",
					counted(a.files(), "file"), a.count, units.Size(a.Bytes/a.count)),
				evidence{"opens": float64(a.count), "bytes": float64(a.Bytes)}
		},
		advice: "Open the file once, outside the loop, and keep it open.",
	},
	pythonSearch: {
		id: "python-import-storm", leastInLog: 200, leastInJob: 500, describe: describeLookups("failed lookups and folder checks in Python's search for modules"),
		advice: "Shorten PYTHONPATH and sys.path, install packages into one environment with compiled .pyc files, and ship it as a container or SquashFS image.",
	},
	librarySearch: {
		id: "library-search-storm", leastInLog: 200, leastInJob: 500, describe: describeLookups("failed lookups in the loader's search for shared libraries"),
		advice: "Shorten LD_LIBRARY_PATH (unload unused modules) and put the busiest folders first, or link with -Wl,-rpath or statically.",
	},
	failedLookups: {
		id: "failed-lookups", leastInLog: 200, leastInJob: 500, yieldsTo: []cause{pythonSearch, librarySearch},
		describe: describeLookups("failed lookups"),
		advice:   "List the folder once rather than probing for names, remember what is missing, shorten search paths, and poll less often.",
	},
	metadataStorm: {
		id: "metadata-storm", leastInLog: 200, leastInJob: 1000, yieldsTo: []cause{smallFiles, churn, pythonSearch, librarySearch, failedLookups},
		describe: describeLookups("metadata calls (stat, open, list, create, delete) with little or no data moved"),
		advice:   "Keep the results of stat and of listings, let one rank ask and tell the others, and put scratch files on node-local storage.",
	},
}

func describeCalls(what string) func(*account) (string, evidence) {
	return func(a *account) (string, evidence) {
		return fmt.Sprintf("%d %s, of %s on average, in %s", a.Calls, what, units.Size(a.mean()), counted(a.files(), "file")),
			evidence{"calls": float64(a.Calls), "bytes": float64(a.Bytes), "mean_bytes": float64(a.mean())}
	}
}

func describeLookups(what string) func(*account) (string, evidence) {
	return func(a *account) (string, evidence) {
		return fmt.Sprintf("%d %s, on %s", a.Calls, what, counted(a.files(), "path")), evidence{"calls": float64(a.Calls)}
	}
}
