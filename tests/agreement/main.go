//go:build linux

// Command agreement prints iotrace's rates and shares of wall time beside those that benchmarks measure of themselves.
// Both come from the same run, and it fails if they are too far apart.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"text/tabwriter"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

const (
	rateTolerance  = 0.15
	shareTolerance = 0.10
)

var (
	rounds = flag.Int("rounds", 5, "runs of each case")
	only   = flag.String("only", "", "run just the cases that match this `regexp`")
)

// A benchmark runs traced in an empty folder.
type benchmark struct {
	name string
	run  func(t harness.T, dir string) comparison
}

// figure is one quantity by the program's own timer, and by the report's two clocks.
type figure struct {
	own, inCalls, inBursts float64
	shown                  float64 // the one of ours that the text report gives for a burst
}

// comparison is one run. Rates are in bytes a second, and zero for a program that moves no data.
type comparison struct{ rate, share figure }

func (c comparison) rateError() float64 {
	if c.rate.own == 0 {
		return 0
	}
	return c.rate.shown/c.rate.own - 1
}

func (c comparison) shareError() float64 { return c.share.shown - c.share.own }

// distance is above 1 if either figure is out of its tolerance.
func (c comparison) distance() float64 {
	return max(math.Abs(c.rateError())/rateTolerance, math.Abs(c.shareError())/shareTolerance)
}

func (c comparison) String() string {
	const mib = 1 << 20
	rates := "-\t-\t-\t-"
	if r := c.rate; r.own > 0 {
		rates = fmt.Sprintf("%.0f\t%.0f\t%.0f\t%+.1f%%", r.own/mib, r.inCalls/mib, r.inBursts/mib, 100*c.rateError())
	}
	return fmt.Sprintf("%s\t%.0f%%\t%.0f%%\t%.0f%%\t%+.1f", rates, 100*c.share.own, 100*c.share.inCalls, 100*c.share.inBursts, 100*c.shareError())
}

func main() {
	flag.Parse()
	harness.Program(func(t harness.T) {
		wanted, err := regexp.Compile(*only)
		if harness.Check(t, err); *rounds < 1 {
			t.Fatalf("-rounds must be at least 1")
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "\tMiB/s: own\tin calls\tin bursts\terror\tshare: own\tin calls\tin bursts\tpoints\truns that agree")
		for _, b := range slices.Concat(fioBenchmarks(), iorBenchmarks()) {
			if !wanted.MatchString(b.name) {
				continue
			}
			runs, agreeing := repeat(t, b), 0
			for _, c := range runs {
				if c.distance() <= 1 {
					agreeing++
				}
			}
			median := runs[len(runs)/2]
			if fmt.Fprintf(table, "%s\t%s\t%d of %d\n", b.name, median, agreeing, len(runs)); !(median.distance() <= 1) {
				t.Errorf("%s disagrees with its own timer", b.name)
			}
		}
		fmt.Println("Each row is the run with the median disagreement.")
		harness.Check(t, table.Flush())
	})
}

// repeat returns the runs of a benchmark, the closest first.
func repeat(t harness.T, b benchmark) (runs []comparison) {
	for range *rounds {
		dir := harness.TempDir(t)
		runs = append(runs, b.run(t, dir))
		harness.Check(t, os.RemoveAll(dir))
	}
	slices.SortFunc(runs, func(a, b comparison) int { return cmp.Compare(a.distance(), b.distance()) })
	return runs
}
