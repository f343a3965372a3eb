package tracelog

import (
	"runtime"
	"testing"
)

func reportPerEvent(b *testing.B, events int) {
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*events), "ns/event")
}

// BenchmarkAdd includes compression.
func BenchmarkAdd(b *testing.B) {
	eachWorkload(b, func(b *testing.B, events []Event) {
		var c Chunk
		var out []byte
		for b.Loop() {
			out = out[:0]
			for i := range events {
				if c.Add(&events[i]); c.Full() {
					out = c.AppendFrame(out, 1)
				}
			}
		}
		reportPerEvent(b, len(events))
		b.ReportMetric(float64(len(out))/float64(len(events)), "B/event")
	})
}

func BenchmarkEvents(b *testing.B) {
	eachWorkload(b, func(b *testing.B, events []Event) {
		r := readerOf(b, logOf(b, events))
		for b.Loop() {
			n := 0
			for _, err := range r.Events() {
				if err == nil {
					n++
				}
			}
			same(b, "events", n, len(events))
		}
		reportPerEvent(b, len(events))
	})
}

// BenchmarkMerge has a full chunk of every log in use at once, which is when a merge holds the most.
func BenchmarkMerge(b *testing.B) {
	const logs = 1000
	log := logOf(b, reads(fullEvents, 1, true))
	liveHeap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	readers := make([]*Reader, logs)
	for i := range readers {
		readers[i] = readerOf(b, log)
	}
	var held float64
	for b.Loop() {
		before, n := liveHeap(), 0
		for _, err := range Merge(readers...) {
			if err != nil {
				b.Fatal(err)
			}
			if n++; n == 2*logs {
				held = liveHeap() - before
			}
		}
	}
	reportPerEvent(b, logs*fullEvents)
	b.ReportMetric(held/logs, "B/log")
}
