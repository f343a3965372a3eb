package findings

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func BenchmarkEvents(b *testing.B) {
	for _, order := range []string{"sequential", "random"} {
		b.Run(order, func(b *testing.B) {
			files := make([]tracelog.File, 16)
			for i := range files {
				files[i] = tracelog.File{Path: "/s/" + strconv.Itoa(i), ID: tracelog.FileID{Inode: uint64(i)}}
			}
			events := make([]tracelog.Event, 4096)
			for i := range events {
				e := &events[i]
				*e = tracelog.NewEvent(tracelog.OpRead+tracelog.Op(i%2), 0)
				e.File, e.Bytes, e.Offset = &files[i%16], 4096, int64(i/16)*4096
				if order == "random" {
					e.Offset = rand.Int64N(1<<20) * 4096
				}
			}
			o := New()
			o.Begin([]*tracelog.Header{{Tasks: 2}}, 0, 1)
			for b.Loop() {
				o.Events(0, events)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(events)), "ns/event")
		})
	}
}

// A million files are each opened and written once. held-MiB is what the observer holds before Finish.
func BenchmarkMillionFiles(b *testing.B) {
	for _, logs := range []int{1, 10000} {
		b.Run(strconv.Itoa(logs)+"-logs", func(b *testing.B) {
			headers := make([]*tracelog.Header, logs)
			for i := range headers {
				headers[i] = &tracelog.Header{Task: i, Tasks: 10000}
			}
			var totals []tracelog.Total
			for i := range 1_000_000 {
				f := &tracelog.File{Path: "/scratch/set/" + strconv.Itoa(i), ID: tracelog.FileID{Inode: uint64(i)}}
				totals = append(totals,
					tracelog.Total{File: f, Op: tracelog.OpOpen, Rank: tracelog.None, Counts: tracelog.Counts{Calls: 1}},
					tracelog.Total{File: f, Op: tracelog.OpWrite, Rank: tracelog.None, Counts: tracelog.Counts{Calls: 1, Bytes: 100}})
			}
			before := liveHeap()
			for b.Loop() {
				o := New()
				o.Begin(headers, 0, 1)
				for log := range logs {
					rows := totals[log*len(totals)/logs:][:len(totals)/logs]
					events := make([]tracelog.Event, 1)
					for _, t := range rows {
						events[0] = tracelog.Event{Op: t.Op, File: t.File, Rank: t.Rank, Bytes: t.Bytes}
						o.Events(log, events)
					}
					o.EndLog(log, &analysis.Task{}, rows)
				}
				b.StopTimer()
				b.ReportMetric((liveHeap()-before)/mib, "held-MiB")
				b.StartTimer()
				o.Finish(&analysis.Summary{})
			}
		})
	}
}

func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
