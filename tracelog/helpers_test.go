package tracelog

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// tester is what testing.TB and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

const epoch = 1_700_000_000_000_000_000

var (
	testHeader = &Header{Job: "7", Step: "0", Task: 3, Host: "node1", Command: []string{"app", "\xff"}}
	fileA      = &File{Path: "/scratch/a", Mount: "/scratch", FSType: "lustre", Kind: KindRegular, ID: FileID{Inode: 12}}
	fileB      = &File{Path: "/scratch/b", Mount: "/scratch", FSType: "lustre", Kind: KindRegular, ID: FileID{Inode: 13}}
)

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func same[T any](t tester, what string, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// sameEvents is much faster than same on long logs.
func sameEvents(t tester, got, want []Event) {
	t.Helper()
	same(t, "number of events", len(got), len(want))
	for i, g := range got {
		w := want[i]
		if g.File != nil && w.File != nil && *g.File == *w.File {
			g.File = w.File
		}
		if g != w {
			same(t, "event", g, w)
		}
	}
}

func readOf(f *File, start, bytes int64) Event {
	e := NewEvent(OpRead, start)
	e.File, e.Call, e.Size, e.Bytes = f, CallRead, bytes, bytes
	return e
}

func readTotal(f *File, calls, bytes int64) Total {
	return Total{File: f, Op: OpRead, Rank: None, Counts: Counts{Calls: calls, Bytes: bytes}}
}

func chunkFrame(seq uint32, events ...Event) []byte {
	var c Chunk
	for i := range events {
		c.Add(&events[i])
	}
	return c.AppendFrame(nil, seq)
}

// logOf writes a finished log, with a flush after each batch.
func logOf(t tester, batches ...[]Event) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := NewWriter(&out, testHeader)
	check(t, err)
	for _, batch := range batches {
		for i := range batch {
			if err := w.Write(&batch[i]); err != nil {
				check(t, err)
			}
		}
		check(t, w.Flush())
	}
	check(t, w.Close(nil))
	return out.Bytes()
}

func readerOf(t tester, frames ...[]byte) *Reader {
	t.Helper()
	data := slices.Concat(frames...)
	r, err := NewReader(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	return r
}

func eventsOf(t tester, r *Reader) (events []Event) {
	t.Helper()
	for e, err := range r.Events() {
		if err != nil {
			check(t, err)
		}
		events = append(events, *e)
	}
	return events
}

func totalsOf(t tester, r *Reader) []Total {
	t.Helper()
	totals, err := r.Totals()
	check(t, err)
	return totals
}

func byStart(events []Event) []Event {
	return slices.SortedStableFunc(slices.Values(events), func(a, b Event) int { return cmp.Compare(a.Start, b.Start) })
}

// reads models threads that read 4 KiB at a time from a cached 1 GiB file, in order of completion. Times are
// skewed around 1.2 µs with a gap of 0.4 µs, and one call in a hundred waits about 100 µs.
func reads(n, threads int, random bool) []Event {
	rng := rand.New(rand.NewPCG(1, 2))
	jitter := func(median float64) time.Duration {
		return time.Duration(median * (1 + 0.3*rng.NormFloat64()*rng.Float64() + 0.3*rng.ExpFloat64())).Abs().Truncate(Tick)
	}
	events, clocks := make([]Event, n), make([]int64, threads)
	for i := range events {
		thread := slices.Index(clocks, slices.Min(clocks))
		e := readOf(fileA, epoch+clocks[thread]+int64(jitter(400)), 4096)
		e.PID, e.TID, e.Offset, e.Duration = 4000, int32(4000+thread), int64(i)*4096, jitter(1200)
		if rng.IntN(100) == 0 {
			e.Duration = jitter(100_000)
		}
		if random {
			e.Offset = rng.Int64N(1<<18) * 4096
		}
		events[i], clocks[thread] = e, e.Start+int64(e.Duration)-epoch
	}
	slices.SortStableFunc(events, func(a, b Event) int {
		return cmp.Compare(a.Start+int64(a.Duration), b.Start+int64(b.Duration))
	})
	return events
}

func eachWorkload(b *testing.B, run func(b *testing.B, events []Event)) {
	b.Run("sequential", func(b *testing.B) { run(b, reads(8*fullEvents, 1, false)) })
	b.Run("random", func(b *testing.B) { run(b, reads(8*fullEvents, 1, true)) })
	b.Run("8-threads", func(b *testing.B) { run(b, reads(8*fullEvents, 8, true)) })
}
