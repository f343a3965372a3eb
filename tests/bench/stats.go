//go:build linux

package main

import (
	"fmt"
	"slices"
)

// samples hold one figure for each round.
type samples []float64

func (s samples) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[int(q*float64(len(s)-1)+0.5)]
}

func (s samples) with(other samples, f func(a, b float64) float64) samples {
	out := make(samples, len(s))
	for i := range s {
		out[i] = f(s[i], other[i])
	}
	return out
}

func (s samples) over(other samples) samples {
	return s.with(other, func(a, b float64) float64 { return a / b })
}

func (s samples) minus(other samples) samples {
	return s.with(other, func(a, b float64) float64 { return a - b })
}

func (s samples) times(factor float64) samples {
	return s.with(s, func(a, _ float64) float64 { return a * factor })
}

func (s samples) String() string {
	digits := 3
	if s.quantile(0.5) >= 10 {
		digits = 1
	}
	return fmt.Sprintf("%.*f (%.*f to %.*f)", digits, s.quantile(0.5), digits, s.quantile(0.25), digits, s.quantile(0.75))
}

// interleave calls measure for each of n variants in each round, starting each round with another.
func interleave(n int, measure func(variant int)) {
	for round := range *rounds {
		for i := range n {
			measure((round + i) % n)
		}
	}
}
