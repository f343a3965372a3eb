package report

import (
	"math"
	"testing"
	"time"
)

func TestNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{count(999), "999"}, {count(5_000_000), "5,000,000"}, {count(-100), "-100"},
		{size(1023), "1023 B"}, {size(1024), "1.0 KiB"}, {size(1<<20 - 1), "1.0 MiB"}, {size(math.MaxInt64), "8.0 EiB"},
		{duration(1500), "1.5 us"}, {duration(20 * time.Millisecond), "20.0 ms"}, {duration(time.Minute), "60.00 s"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
