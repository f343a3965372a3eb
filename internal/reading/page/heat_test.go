package page

import (
	"encoding/binary"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestTimesWithoutEventsAreGaps(t *testing.T) {
	for name, c := range map[string]struct {
		task analysis.Task
		want []run
	}{
		"whole":      {analysis.Task{Finished: true}, []run{}},
		"paused":     {analysis.Task{Finished: true, Dark: [][2]int64{{0, 5500}, {20_500, 30_500}}}, []run{{0, 6}, {20, 31}}},
		"unfinished": {analysis.Task{}, []run{{10, bins}}},
	} {
		p := begun(1)
		p.Events(0, []tracelog.Event{event(tracelog.OpRead, 10_500, 1, 0, nil, 1)})
		p.EndLog(0, &c.task, nil)
		equal(t, name, p.heat.anyGaps(), c.want)
	}
}

func TestTheHeatMapCountsAnInstantOnce(t *testing.T) {
	p := begun(1)
	hung := event(tracelog.OpLock, 4000, time.Microsecond, 0, nil, 0)
	hung.Flags = tracelog.InFlight
	p.Events(0, []tracelog.Event{
		event(tracelog.OpRead, 0, 256, 0, nil, 1), event(tracelog.OpRead, 128, 384, 0, nil, 1),
		event(tracelog.OpRead, 1000, 1256, 0, nil, 1), event(tracelog.OpRead, 2000, 128, 0, nil, 1),
		hung, event(tracelog.OpLock, 4000, 1128, 0, nil, 0),
	})
	p.EndLog(0, nil, nil)
	var busy []float32
	for cells := p.heat.data().Time; len(busy) < 6; cells = cells[2:] {
		busy = append(busy, math.Float32frombits(uint32(binary.LittleEndian.Uint16(cells))<<16))
	}
	if diff := cmp.Diff([]float32{512, 1000, 256, 0, 1000, 128}, busy, cmpopts.EquateApprox(0.01, 0)); diff != "" {
		t.Errorf("nanoseconds in each bin (-want +got):\n%s", diff)
	}
}
