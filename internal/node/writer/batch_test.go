package writer

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// A field that is added to tracelog.Event fails this test until a batch carries it.
func TestABatchCarriesEveryFieldOfAnEvent(t *testing.T) {
	words, sites := &collector.Stack{Words: []collector.StackWord{{Slot: 1, Offset: 2}}}, new(tracelog.Stack)
	full := tracelog.Event{
		Start: 1e18, Duration: 7 * tracelog.Tick, PID: 1, TID: math.MaxInt32, Rank: tracelog.None, Op: 255, Call: 255, Errno: 4095, Flags: tracelog.InFlight,
		Offset: math.MaxInt64, Offset2: math.MinInt64, Size: 3, Bytes: 4, Storage: 5, Arg: 6,
		File: &tracelog.File{Path: "/a"}, File2: &tracelog.File{Path: "/b"}, Stack: sites, Text: "text",
	}
	for field, value := range reflect.ValueOf(full).Fields() {
		if value.IsZero() {
			t.Errorf("the event of this test leaves out %s", field.Name)
		}
	}
	want := []tracelog.Event{full, tracelog.NewEvent(tracelog.OpSync, 0), {}, full, full}
	var b batchBuilder
	for range 2 { // the second batch must not depend on the first
		for i := range want {
			if want[i].Stack != nil {
				b.add(&want[i], words)
			} else {
				b.add(&want[i], nil)
			}
		}
		resolved := 0
		got := b.take().appendEvents(nil, func(s *collector.Stack, pid int32) *tracelog.Stack {
			if resolved++; !reflect.DeepEqual(s, words) || pid != full.PID {
				t.Errorf("asked to resolve %+v of process %d", s, pid)
			}
			return sites
		})
		if !reflect.DeepEqual(got, want) || resolved != 1 {
			t.Errorf("resolved %d stacks, and got\n%+v\nwant\n%+v", resolved, got, want)
		}
	}
}

func TestABatchHasANameThatCameAfterItsEvent(t *testing.T) {
	var b batchBuilder
	file := new(tracelog.File)
	b.add(&tracelog.Event{File: file}, nil)
	file.Path = "/late"
	if got := b.take().appendEvents(nil, nil)[0].File.Path; got != "/late" {
		t.Errorf("got %q", got)
	}
}

// Every traced call is packed and unpacked once.
func BenchmarkBatch(b *testing.B) {
	e := tracelog.NewEvent(tracelog.OpRead, 1e18)
	e.File, e.Offset, e.Size, e.Bytes = new(tracelog.File), 0, 4096, 4096
	var builder batchBuilder
	var events []tracelog.Event
	for i := 0; b.Loop(); i++ {
		e.Duration = tracelog.Tick * time.Duration(8+i*i%7)
		e.Start, e.Offset = e.Start+2*int64(e.Duration), e.Offset+e.Bytes
		if builder.add(&e, nil) {
			events = builder.take().appendEvents(events[:0], nil)
		}
	}
}
