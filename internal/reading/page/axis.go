package page

import (
	"math"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// bins is the number of time intervals in every chart but that of offsets.
const bins = 2048

// axis divides the span of a trace into bins.
type axis struct {
	first, span int64
	binsPerNS   float64
}

func newAxis(first, last int64) axis {
	span := max(last-first, 1000)
	return axis{first, span, bins / float64(span)}
}

// place returns a time's position on the axis, in bins and fractions of one.
func (a *axis) place(t int64) float64 {
	const end = bins - 1e-6
	return min(max(float64(t-a.first)*a.binsPerNS, 0), end)
}

// binAround returns the bin that holds a time, and that bin's start and end.
func (a *axis) binAround(t int64) (bin int, start, end int64) {
	bin = int(a.place(t))
	return bin, a.first + int64(math.Ceil(float64(bin)/a.binsPerNS)), a.first + int64(math.Ceil(float64(bin+1)/a.binsPerNS))
}

func (a *axis) seconds(t int64) float64 { return float64(t-a.first) / 1e9 }

// extent is the part of the axis that a call took.
type extent struct {
	from, to    float64
	first, last int
}

func (a *axis) extent(e *tracelog.Event) extent {
	from, to := a.place(e.Start), a.place(e.Start+int64(e.Duration))
	return extent{from, to, int(from), int(to)}
}

// series holds the difference of each bin from the one before, so that a long call costs no more than a short one.
type series [bins + 1]int64

func (s *series) add(bin int, amount int64) {
	s[bin] += amount
	s[bin+1] -= amount
}

// spread divides amount evenly over the time of a call, and loses none of it to rounding.
func (s *series) spread(x *extent, amount int64) {
	if x.last <= x.first {
		s.add(x.first, amount)
		return
	}
	perBin := float64(amount) / (x.to - x.from)
	head, each := int64(perBin*(float64(x.first+1)-x.from)), int64(perBin)
	s.add(x.first, head)
	s[x.first+1] += each
	s[x.last] -= each
	s.add(x.last, amount-head-each*int64(x.last-x.first-1))
}

func (s *series) merge(other *series) {
	for i := range s {
		s[i] += other[i]
	}
}

// sums returns the amounts in that many columns, which must divide bins.
func (s *series) sums(columns int) []int64 {
	sums, width := make([]int64, columns), bins/columns
	var amount int64
	for bin := range bins {
		amount += s[bin]
		sums[bin/width] += amount
	}
	return sums
}
