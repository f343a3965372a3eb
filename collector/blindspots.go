package collector

import (
	"slices"
	"strings"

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
	blindFaultTimes     = "fault-times"
	blindLinks          = "links"
	blindEndings        = "endings"
	blindFilterLinks    = "filter-links"
	blindPathUnmatched  = "path-unmatched" // its message names the patterns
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
	blindFaultTimes:     "page faults on mapped files have no times on this kernel, so their waits are missing from the time in I/O",
	blindEndings:        "too many ranks and killed processes ended without an event for all to be listed",
	blindLinks:          "some paths were not checked for symbolic links, so calls that only named them may be on the wrong file and mount",
	blindFilterLinks:    "path= or skip= was applied to some events before their symbolic links could be followed",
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
	} else if !slices.Contains(probes, loader.ProbeFentryFaults) && !slices.Contains(probes, loader.ProbeFaultTimes) {
		b.add(blindFaultTimes, counts.Calls-counts.Errors)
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

// list returns the blind spots, along with others, in the order of their ids.
func (b *blindSpots) list(others []tracelog.BlindSpot) []tracelog.BlindSpot {
	spots := slices.Clone(others)
	for id, count := range *b {
		spots = append(spots, tracelog.BlindSpot{ID: id, Message: blindMessages[id], Count: count})
	}
	slices.SortFunc(spots, func(a, b tracelog.BlindSpot) int { return strings.Compare(a.ID, b.ID) })
	return spots
}
