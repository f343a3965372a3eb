package tracelog

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRadixSortIsStableSort(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var rows sortedRows // reused, as in a merge
	for width := range 65 {
		for _, count := range []int{1, 2, 3, 3000} {
			span := uint64(math.MaxUint64) >> (64 - width)
			for _, first := range []int64{math.MinInt64, -int64(span/2) - 1, math.MaxInt64 - int64(span)} {
				starts := []int64{first, first + int64(span)}
				for range count / 4 {
					starts = append(starts, first+int64(rng.Uint64()&span))
				}
				rows.order = rows.order[:0]
				for row := range count {
					rows.order = append(rows.order, rowKey{starts[rng.IntN(len(starts))], row})
				}
				want := slices.SortedStableFunc(slices.Values(rows.order), func(a, b rowKey) int { return cmp.Compare(a.start, b.start) })
				if rows.sort(first, span); !slices.Equal(rows.order, want) {
					t.Fatalf("%d starts from %d over %d bits are out of order", count, first, width)
				}
			}
		}
	}
}

func TestExtremeStartsComeInOrder(t *testing.T) {
	const latest = math.MaxInt64 / tick * tick
	var events []Event
	for i, start := range []int64{latest, 0, -latest, epoch, -tick, latest, tick, -latest, 0, latest - tick} {
		events = append(events, readOf(fileA, start, int64(i)))
	}
	sameEvents(t, eventsOf(t, readerOf(t, logOf(t, events))), byStart(events))
	frame, err := DecodeFrame(chunkFrame(1, events...))
	check(t, err)
	sameEvents(t, frame.Events, byStart(events))
}
