package page

import (
	"math"
	"strconv"
	"time"
)

// These write figures as assets/units.js does.

func scaled(n, base float64, suffixes ...string) string {
	for ; n >= base && len(suffixes) > 1; suffixes = suffixes[1:] {
		n /= base
	}
	precision := 1.0
	for precision < 100 && n*precision < 100 {
		precision *= 10
	}
	return strconv.FormatFloat(math.Round(n*precision)/precision, 'f', -1, 64) + suffixes[0]
}

func size(n int64) string {
	return scaled(float64(n), 1024, " B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB")
}

func bandwidth(bytesPerSecond float64) string { return size(int64(min(bytesPerSecond, 1<<62))) + "/s" }

func duration(d time.Duration) string { return scaled(float64(d), 1000, " ns", " µs", " ms", " s") }

func percent(share float64) string {
	if 0 < share && share < 1e-4 {
		return "<0.01%"
	}
	return scaled(100*share, 1, "%")
}
