package textlog

import (
	"crypto/sha256"
	"fmt"
	"runtime"
	"testing"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// writes returns n writes, each to a file of its own, with starts that are not in order.
func writes(n int) []tracelog.Event {
	events := make([]tracelog.Event, n)
	for i := range events {
		e := tracelog.NewEvent(tracelog.OpWrite, 1e18+int64(i^1)*1000)
		e.PID, e.TID, e.Call, e.Offset, e.Size, e.Bytes = 7, 7, tracelog.CallWrite, int64(i^1), 512, 512
		e.File = &tracelog.File{Path: fmt.Sprintf("/scratch/%x", sha256.Sum256(fmt.Append(nil, i)))}
		events[i] = e
	}
	return events
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// The paths are hashes, so a reader that kept the log could not hide it by compression.
func TestLongLogIsReadInOrderWithoutBeingKept(t *testing.T) {
	const events = 50_000
	for name, format := range formats {
		log := finishedLog(format, writes(events), nil)
		before := liveHeap()
		r := readerOf(t, log)
		if held := liveHeap() - before; held > 4*events {
			t.Errorf("%s: the open log holds %d bytes", name, held)
		}
		var n int64
		for e, err := range r.Events() {
			if err != nil || e.Offset != n {
				t.Fatalf("%s: event %d is %+v, %v", name, n, e, err)
			}
			// The bound is two blocks of lines, which overlap in time. All the files would take 10 MB.
			if n++; n == events-1 {
				if held := liveHeap() - before; held > 7<<20 {
					t.Errorf("%s: reading holds %d bytes", name, held)
				}
			}
		}
		if n != events || r.Damage().Any() {
			t.Errorf("%s: got %d events and the damage %q", name, n, r.Damage())
		}
	}
}

func BenchmarkRead(b *testing.B) {
	events := writes(100_000)
	for i := range events {
		events[i].File = events[i%16].File
	}
	for name, format := range formats {
		log := finishedLog(format, events, nil)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for _, err := range readerOf(b, log).Events() {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(events)), "ns/event")
		})
	}
}
