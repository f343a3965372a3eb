package page

import "math"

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

// series holds the difference of each bin from the one before, so that a long call costs no more than a short one.
type series [bins + 1]int64

func (s *series) add(bin int, amount int64) {
	s[bin] += amount
	s[bin+1] -= amount
}

// spread divides amount evenly between two places on the axis, and loses none of it to rounding.
func (s *series) spread(from, to float64, amount int64) {
	first, last := int(from), int(to)
	if last <= first {
		s.add(first, amount)
		return
	}
	perBin := float64(amount) / (to - from)
	head, each := int64(perBin*(float64(first+1)-from)), int64(perBin)
	s.add(first, head)
	s[first+1] += each
	s[last] -= each
	s.add(last, amount-head-each*int64(last-first-1))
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

// run is the bins from its first number up to, but not including, its second.
type run [2]int

// runs returns the runs of bins that have a positive amount.
func (s *series) runs() []run {
	runs := []run{}
	for bin, amount := range s.sums(bins) {
		switch last := len(runs) - 1; {
		case amount <= 0:
		case last >= 0 && runs[last][1] == bin:
			runs[last][1]++
		default:
			runs = append(runs, run{bin, bin + 1})
		}
	}
	return runs
}
