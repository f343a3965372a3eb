package analysis

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// writeTasks writes a log of ten seconds for each list of events.
func writeTasks(t *testing.T, tasks ...[]tracelog.Event) (dir string) {
	dir = t.TempDir()
	for task, events := range tasks {
		slices.SortStableFunc(events, func(a, b tracelog.Event) int { return cmp.Compare(a.Start, b.Start) })
		writeLog(t, fmt.Sprint(dir, "/", task, ".iot"), "0", task, &tracelog.Footer{End: int64(10 * time.Second)}, events...)
	}
	return dir
}

func TestElapsedTimeIsTheUnionOfAllCalls(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var busy [400]bool // by millisecond
		var bytes int64
		tasks := make([][]tracelog.Event, rapid.IntRange(1, 4).Draw(r, "tasks"))
		for task := range tasks {
			for range rapid.IntRange(1, 12).Draw(r, "calls") {
				start, took := rapid.IntRange(0, 300).Draw(r, "start"), rapid.IntRange(1, 100).Draw(r, "took")
				path := rapid.SampledFrom([]string{"/a", "/b"}).Draw(r, "path")
				tasks[task] = append(tasks[task], at(time.Duration(start)*ms, time.Duration(took)*ms, tracelog.OpRead, path, 0, 1000))
				for i := range took {
					busy[start+i] = true
				}
				bytes += 1000
			}
		}
		want := time.Duration(len(slices.DeleteFunc(busy[:], func(b bool) bool { return !b }))) * ms
		s := summarize(t, ByBytes, 0, writeTasks(t, tasks...))
		rate := float64(bytes) / want.Seconds()
		if (s.IOTime-want).Abs() > 10 || math.Abs(*s.Profile.Read.ElapsedBandwidth-rate) > 1 {
			r.Fatalf("got %v at %v B/s, want %v at %v B/s", s.IOTime, *s.Profile.Read.ElapsedBandwidth, want, rate)
		}
	})
}

func TestATimelineTooLongToKeepIsStillClose(t *testing.T) {
	const wall = 1 << 23
	random, busy, job := rand.New(rand.NewPCG(1, 2)), make([]bool, wall+100), jobTimeline{}
	for range 3 {
		log := timeline{longest: wall / resolution}
		for now := int64(0); now < wall; now += random.Int64N(40) {
			call := span{now, now + 1 + random.Int64N(10)}
			for log.add(call, call.last-call.first); now < call.last; now++ {
				busy[now] = true
			}
		}
		if len(log.pieces) > mostPieces {
			t.Fatalf("%d pieces", len(log.pieces))
		}
		job.include(log)
	}
	job.finish()
	got, _ := job.during(span{0, wall + 100})
	if want := float64(len(slices.DeleteFunc(busy, func(b bool) bool { return !b }))); math.Abs(got/want-1) > 0.01 {
		t.Errorf("got %v, want %v", got, want)
	}
}

// checkpoint writes 4 MiB in calls of 10 ms that begin a period apart, and syncs for 60 ms.
func checkpoint(path string, start, period time.Duration) []tracelog.Event {
	events := []tracelog.Event{at(start, 0, tracelog.OpOpen, path, -1, -1)}
	for i := range int64(4) {
		events = append(events, at(start+time.Duration(i)*period, 10*ms, tracelog.OpWrite, path, i<<20, 1<<20))
	}
	end := start + 3*period + 10*ms
	return append(events, at(end, 60*ms, tracelog.OpSync, path, -1, -1), at(end+60*ms, 0, tracelog.OpClose, path, -1, -1))
}

func TestRatesAndBursts(t *testing.T) {
	rank := func(path string) []tracelog.Event {
		return slices.Concat(checkpoint(path, time.Second, 110*ms), checkpoint(path, 6*time.Second, 110*ms),
			[]tracelog.Event{at(0, 50*ms, tracelog.OpRead, "/usr/lib/libc.so.6", 0, 1<<20)})
	}
	s := summarize(t, ByBytes, 0, writeTasks(t, rank("/s/0"), rank("/s/1")))
	const mib = 1 << 20
	w := s.Profile.Write
	equal(t, []float64{100, 80, 20}, []float64{w.Bandwidth / mib, *w.ElapsedBandwidth / mib, *w.BurstBandwidth / mib})
	equal(t, []time.Duration{250 * ms, 800 * ms, 50 * ms}, []time.Duration{s.IOTime, s.BurstTime, s.StartUp.Elapsed})
	equal(t, []string{"write-1 1s 400ms 8388608", "write-2 6s 400ms 8388608"},
		Map(s.Phases, func(p *Phase) string { return fmt.Sprint(p.Name, " ", p.Began, " ", p.Duration, " ", p.BytesWritten) }))
}

func TestTheSlowestRankIsFoundByElapsedTime(t *testing.T) {
	var deep []tracelog.Event
	for i := range int64(50) {
		deep = append(deep, at(0, 100*ms, tracelog.OpRead, "/s/deep", i, 1))
	}
	s := summarize(t, ByBytes, 0, writeTasks(t, deep, []tracelog.Event{at(0, 300*ms, tracelog.OpRead, "/s/plain", 0, 50)}))
	equal(t, []any{Name("iotrace-1@n1"), 0.02, 0.03}, []any{s.Steps[0].Balance.Slowest, s.Busy.Share, s.Busy.Busiest})
}
