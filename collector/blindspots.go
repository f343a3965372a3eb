package collector

import (
	"maps"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// The ids are stored in logs and never change. Package logfile adds one more, for a log that reached its cap.
const (
	blindOutlived       = "outlived"
	blindHandedOver     = "handed-over"
	blindURing          = "io_uring"
	blindURingCommands  = "io_uring-commands"
	blindUnknownResults = "unknown-results"
	blindFaults         = "page-faults"
	blindCloses         = "implicit-closes"
	blindAttached       = "attached"
	blindHostPaths      = "host-paths"
)

var blindMessages = map[string]string{
	blindOutlived:       "processes were still running when tracing ended; what they did afterwards is not here",
	blindHandedOver:     "processes were taken over by another capture or task; what they did afterwards is in its log",
	blindURing:          "the task used io_uring, whose requests this kernel does not show: its I/O is not here",
	blindURingCommands:  "io_uring passed commands straight to a driver; what they moved is not here",
	blindUnknownResults: "asynchronous requests were not seen to complete; their sizes are here, but no bytes are counted",
	blindFaults:         "files were mapped whose page faults this kernel does not all show",
	blindAttached:       "tracing began after the task did; a call that was under way then is shown in flight, and its end is not",
	blindHostPaths:      "some paths in a container lack their path on the host: its mounts were too many, or did not get through",
	blindCloses:         "files were closed without an event, by exec or above descriptor 65535",
}

// blindSpots counts, by id, how often a task did something that the trace cannot show.
type blindSpots map[string]int64

func (b *blindSpots) add(id string, count int64) {
	if count == 0 {
		return
	}
	if *b == nil {
		*b = blindSpots{}
	}
	(*b)[id] += count
}

// addMappings counts mappings of a file whose faults the probes cannot see.
func (b *blindSpots) addMappings(probes []string, f *file, counts tracelog.Counts) {
	cached := f != nil && filesystem.Has(f.FSType, filesystem.FaultsFromCache)
	if seen := slices.Contains(probes, loader.ProbeFentryFaults) || cached && slices.Contains(probes, loader.ProbeFilemap); !seen {
		b.add(blindFaults, counts.Calls-counts.Errors)
	}
}

func (b *blindSpots) addFinal(probes []string, r *loader.Remains) {
	if r.UsedURing && !slices.Contains(probes, loader.ProbeURing) {
		b.add(blindURing, 1)
	}
	b.add(blindURingCommands, r.URingCommands)
	b.add(blindUnknownResults, r.UnknownResults)
	b.add(blindCloses, r.UnseenCloses)
	b.add(blindOutlived, r.Running)
	b.add(blindHandedOver, r.HandedOver)
}

func (b *blindSpots) list() []tracelog.BlindSpot {
	var spots []tracelog.BlindSpot
	for _, id := range slices.Sorted(maps.Keys(*b)) {
		spots = append(spots, tracelog.BlindSpot{ID: id, Message: blindMessages[id], Count: (*b)[id]})
	}
	return spots
}
