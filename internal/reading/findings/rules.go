package findings

import (
	"fmt"
	"math"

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
	startUpFiles // small modules and system files, which must not be mixed with the job's data
	modestFiles  // larger than small, and under 1 MiB; they give no finding, but join the small files among which they lie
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
	ofStartUp  bool
	mixesWork  bool // so the message says which took the time
	describe   func(*figures) (string, evidence)
	advise     func(*figures) string
}

var rules = [causes]rule{
	smallReads:  {id: "small-reads", leastInJob: 1000, describe: describeCalls("small reads"), advise: adviseBuffer},
	smallWrites: {id: "small-writes", leastInJob: 1000, describe: describeCalls("small writes"), advise: adviseBuffer},
	randomAccess: {
		id: "random-access", leastInJob: 500, advise: adviseOrder,
		describe: func(f *figures) (string, evidence) { return describeCalls(f.transfers() + " at random offsets")(f) },
	},
	misaligned: {
		id: "misaligned-access", leastInJob: 500, advise: adviseAlignment,
		describe: func(f *figures) (string, evidence) {
			message, numbers := describeCalls(f.transfers() + " misaligned to blocks or stripes of " + units.Size(f.unit.value))(f)
			numbers["alignment"] = float64(f.unit.value)
			return message, numbers
		},
	},
	repeatedReads: {
		id: "repeated-reads", leastInJob: 500,
		describe: func(f *figures) (string, evidence) {
			return fmt.Sprintf("the same bytes are read again and again: at least %s reread, in about %s of %s",
					units.Size(f.Bytes), counted(f.Calls, "read"), counted(f.files, "file")),
				evidence{"calls": float64(f.Calls), "repeated_bytes": float64(f.Bytes)}
		},
		advise: adviseRereading,
	},
	syncPerWrite: {
		id: "fsync-per-write", leastInLog: 50, leastInJob: 100, advise: adviseSyncs,
		describe: func(f *figures) (string, evidence) {
			return fmt.Sprintf("%d syncs (fsync or O_SYNC) for %d writes of %s on average, to %s",
					f.count, f.Calls, units.Size(f.mean()), counted(f.files, "file")),
				evidence{"syncs": float64(f.count), "writes": float64(f.Calls), "bytes": float64(f.Bytes)}
		},
	},
	smallFiles: {id: "many-small-files", leastInJob: manyFiles, describe: describeSmallFiles, advise: adviseFewerFiles, mixesWork: true},
	startUpFiles: {
		id: "many-small-files", leastInJob: manyFiles, ofStartUp: true, describe: describeSmallFiles,
		advise: always("Pack them into a container or SquashFS image, or unpack them on node-local storage."),
	},
	modestFiles: {leastInJob: math.MaxInt64},
	churn: {
		id: "open-close-churn", leastInJob: 500,
		describe: func(f *figures) (string, evidence) {
			return fmt.Sprintf("%s opened and closed %d times, to move %s each time on average",
					counted(f.files, "file"), f.count, units.Size(f.Bytes/max(f.count, 1))),
				evidence{"opens": float64(f.count), "bytes": float64(f.Bytes)}
		},
		advise: adviseReopening,
	},
	pythonSearch: {
		id: "python-import-storm", leastInLog: 200, leastInJob: 500, ofStartUp: true, advise: adviseImports,
		describe: describeLookups("failed lookups and folder checks in Python's search for modules"), mixesWork: true,
	},
	librarySearch: {
		id: "library-search-storm", leastInLog: 200, leastInJob: 500, ofStartUp: true,
		describe: describeLookups("failed lookups in the loader's search for shared libraries"),
		advise:   always("Shorten LD_LIBRARY_PATH (unload unused modules) and put the busiest folders first, or link with -Wl,-rpath or statically."),
	},
	failedLookups: {
		id: "failed-lookups", leastInLog: 200, leastInJob: 500, yieldsTo: []cause{pythonSearch, librarySearch},
		describe: describeLookups("failed lookups"), advise: adviseWork,
	},
	metadataStorm: {
		id: "metadata-storm", leastInLog: 200, leastInJob: 1000, advise: adviseWork,
		yieldsTo: []cause{smallFiles, startUpFiles, churn, pythonSearch, librarySearch, failedLookups},
		describe: describeLookups("metadata calls with little or no data moved"), mixesWork: true,
	},
}

func (f *figures) transfers() string {
	switch {
	case f.costs[writing].calls == 0:
		return "reads"
	case f.costs[reading].calls == 0:
		return "writes"
	}
	return "reads and writes"
}

func describeCalls(what string) func(*figures) (string, evidence) {
	return func(f *figures) (string, evidence) {
		return fmt.Sprintf("%d %s, of %s on average, in %s", f.Calls, what, units.Size(f.mean()), counted(f.files, "file")),
			evidence{"calls": float64(f.Calls), "bytes": float64(f.Bytes), "mean_bytes": float64(f.mean())}
	}
}

func describeLookups(what string) func(*figures) (string, evidence) {
	return func(f *figures) (string, evidence) {
		return fmt.Sprintf("%d %s, on %s", f.Calls, what, counted(f.files, "path")), evidence{"calls": float64(f.Calls)}
	}
}

func describeSmallFiles(f *figures) (string, evidence) {
	what, mean := "small files", f.Bytes/max(f.opens, 1)
	if f.is(chunk) {
		what = "small chunks of an array, each a file"
	}
	return fmt.Sprintf("%d %s, opened to move only %s each on average", f.files, what, units.Size(mean)),
		evidence{"bytes": float64(f.Bytes), "mean_bytes": float64(mean)}
}
