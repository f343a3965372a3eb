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
	read := func(bin int64) tracelog.Event { return event(tracelog.OpRead, bin*1000+500, 1, 0, nil, 1) }
	mark := func(bin, kind int64) tracelog.Event {
		e := event(tracelog.OpMark, bin*1000+500, 0, 0, nil, 0)
		e.Arg = kind
		return e
	}
	for name, c := range map[string]struct {
		flags   string
		events  []tracelog.Event
		counted int64
		task    analysis.Task
		want    []run
	}{
		"whole":      {"", []tracelog.Event{read(10)}, 1, analysis.Task{Finished: true}, []run{}},
		"filtered":   {"slow=1s", []tracelog.Event{read(10)}, 5, analysis.Task{Finished: true}, []run{{0, bins}}},
		"terse":      {"terse", nil, 5, analysis.Task{Finished: true, Wall: 100_500}, []run{{0, 101}}},
		"lost":       {"", []tracelog.Event{read(10)}, 5, analysis.Task{Finished: true, LostEvents: 4}, []run{{0, bins}}},
		"capped":     {"", []tracelog.Event{read(10)}, 5, analysis.Task{Finished: true}, []run{{10, bins}}},
		"unfinished": {"", []tracelog.Event{read(10)}, 1, analysis.Task{}, []run{{10, bins}}},
		"paused": {"paused", []tracelog.Event{mark(5, tracelog.MarkResume), read(10), mark(20, tracelog.MarkPause)}, 5,
			analysis.Task{Finished: true}, []run{{0, 6}, {20, bins}}},
	} {
		p := New()
		p.Begin([]*tracelog.Header{{Flags: c.flags}}, 0, bins*1000)
		p.Events(0, c.events)
		p.EndLog(0, &c.task, []tracelog.Total{{Op: tracelog.OpRead, Counts: tracelog.Counts{Calls: c.counted}}})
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
