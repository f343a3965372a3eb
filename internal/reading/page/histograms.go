package page

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
)

// latencyEdges are the upper bounds of the bars, two for each power of ten.
var latencyEdges = [...]time.Duration{300, 1e3, 3e3, 1e4, 3e4, 1e5, 3e5, 1e6, 3e6, 1e7, 3e7, 1e8, 3e8, 1e9, 3e9, 1e10, math.MaxInt64}

// firstBar maps the bit length of a duration to the lowest bar that it can fall in. At most one edge lies between two
// powers of two, so the right bar is that one or the next.
var firstBar = func() (table [65]uint8) {
	for length := 1; length < 64; length++ {
		bar, _ := slices.BinarySearch(latencyEdges[:], 1<<(length-1))
		table[length] = uint8(bar)
	}
	return table
}()

type latencies [kinds][len(latencyEdges)]int64

func (l *latencies) add(kind uint8, d time.Duration) {
	if d == 0 {
		return // Some probes see a page fault but not how long it took.
	}
	bar := firstBar[bits.Len64(uint64(d))]
	if d > latencyEdges[bar] {
		bar++
	}
	l[kind][bar]++
}

type histogram struct {
	ID     string   `json:"id"`
	Title  string   `json:"title"`
	Labels []string `json:"labels"`
	Series []bars   `json:"series"`
}

type bars struct {
	Name   string  `json:"name"`
	Counts []int64 `json:"counts"`
}

func (h *histogram) add(name string, counts []int64) {
	if len(counts) > 0 && slices.Max(counts) > 0 {
		h.Series = append(h.Series, bars{name, counts})
	}
}

// labels names a bar up to each edge, and one for all above the last.
func labels[T any](edges []T, format func(T) string) []string {
	return append(analysis.Map(edges, func(edge T) string { return "≤" + format(edge) }), ">"+format(edges[len(edges)-1]))
}

func (p *Page) histograms(s *analysis.Summary) []histogram {
	sizes := histogram{ID: "sizes", Title: "Reads and writes by size", Labels: labels(analysis.SizeEdges[:], size)}
	if s.Profile != nil && s.Profile.Read != nil {
		sizes.add("read", s.Profile.Read.Sizes)
	}
	if s.Profile != nil && s.Profile.Write != nil {
		sizes.add("write", s.Profile.Write.Sizes)
	}

	times := histogram{ID: "latencies", Title: "Calls by latency", Labels: labels(latencyEdges[:len(latencyEdges)-1], duration)}
	for kind, name := range kindNames {
		times.add(name, p.latencies[kind][:])
	}
	return slices.DeleteFunc([]histogram{sizes, times}, func(h histogram) bool { return len(h.Series) == 0 })
}
