package report

import (
	"math"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

func TestNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{units.Count(999), "999"}, {units.Count(5_000_000), "5,000,000"}, {units.Count(-100), "-100"},
		{units.Size(1023), "1023 B"}, {units.Size(1024), "1.0 KiB"}, {units.Size(1<<20 - 1), "1.0 MiB"}, {units.Size(math.MaxInt64), "8.0 EiB"},
		{duration(1500), "1.5 us"}, {duration(20 * time.Millisecond), "20.0 ms"}, {duration(time.Minute), "60.00 s"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
