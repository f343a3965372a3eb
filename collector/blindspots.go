package collector

import (
	"maps"
	"slices"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// The ids are stored in logs and never change.
const (
	blindOutlived   = "outlived"
	blindHandedOver = "handed-over"
)

var blindMessages = map[string]string{
	blindOutlived:   "processes were still running when the step ended; what they did afterwards is not here",
	blindHandedOver: "processes were taken over by another capture or task; what they did afterwards is in its log",
}

// blindSpots counts, by id, how often a task went where the trace cannot follow.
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

func (b *blindSpots) addRemains(r *loader.Remains) {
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
