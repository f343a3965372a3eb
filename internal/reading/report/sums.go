package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

// sumTable is a table whose middle columns show Sums.
type sumTable struct {
	*table
	p                        *printer
	transfers                *table // the profile of each row's reads and writes, for --verbose
	hasElapsed, lacksElapsed bool
}

type sumCell struct{ heading, text string }

// cells returns the columns for some Sums. It leaves out mappings and storage if the whole trace has none.
func (p *printer) cells(s *analysis.Sums) []sumCell {
	total := &p.s.Total
	if !p.Verbose && !p.AllFiles {
		total = &p.s.Data.Sums
	}
	cells := []sumCell{{"READ", units.Size(s.BytesRead)}, {"WRITTEN", units.Size(s.BytesWritten)}}
	if total.Storage.Bytes > 0 && p.Verbose {
		cells = append(cells, sumCell{"STORAGE", fetched(s.Storage)})
	}
	if total.Mappings > 0 || total.Faults > 0 {
		cells = append(cells, sumCell{"MAPS", units.Count(s.Mappings)}, sumCell{"FAULTS", units.Count(s.Faults)})
	}
	if !p.Verbose {
		return append(cells, sumCell{"CALLS", units.Count(s.Calls)})
	}
	return append(cells, sumCell{"READS", units.Count(s.Reads)}, sumCell{"WRITES", units.Count(s.Writes)}, sumCell{"OPENS", units.Count(s.Opens)},
		sumCell{"STATS", units.Count(s.Stats)}, sumCell{"ERRORS", units.Count(s.Errors)})
}

func (p *printer) newSumTable(before []string, after ...string) *sumTable {
	headings := append(analysis.Map(p.cells(&p.s.Total), func(c sumCell) string { return c.heading }), "ELAPSED", "SUMMED")
	return &sumTable{table: newTable(before, headings, after...), p: p, transfers: newTable([]string{""},
		[]string{"BANDWIDTH", "P50", "P90", "P99", "MAX", "USUAL SIZE", "SEQ", "STRIDED", "RANDOM", "CACHED"}, "OF")}
}

// addSums adds a row, whose elapsed time is 0 if that is not known. The last cell of after must be the row's name.
func (t *sumTable) addSums(before []string, s *analysis.Sums, elapsed time.Duration, profile *analysis.Profile, after ...string) {
	figures := append(analysis.Map(t.p.cells(s), func(c sumCell) string { return c.text }), elapsedText(elapsed, s), duration(s.Time))
	t.hasElapsed, t.lacksElapsed = t.hasElapsed || elapsed > 0, t.lacksElapsed || elapsed == 0 && s.Time > 0
	t.add(slices.Concat(before, figures, after)...)
	if profile != nil {
		t.addTransfers("read", profile.Read, after[len(after)-1])
		t.addTransfers("write", profile.Write, after[len(after)-1])
	}
}

func elapsedText(elapsed time.Duration, s *analysis.Sums) string {
	if elapsed == 0 && s.Time > 0 {
		return "?"
	}
	return duration(elapsed)
}

var sizeBins = [...]string{"0-100", "100-1K", "1K-10K", "10K-100K", "100K-1M", "1M-4M", "4M-10M", "10M-100M", "100M-1G", "1G+"}

func (t *sumTable) addTransfers(way string, x *analysis.Transfers, name string) {
	if x == nil {
		return
	}
	usual, placed := "-", x.Patterned()
	if len(x.Sizes) > 0 && slices.Max(x.Sizes) > 0 {
		usual = sizeBins[slices.Index(x.Sizes, slices.Max(x.Sizes))]
	}
	t.transfers.add(slices.Concat([]string{way, rate(x.ElapsedBandwidth)}, percentiles(x.Latency), []string{usual, share(x.Sequential, placed),
		share(x.Strided, placed), share(x.Random, placed), cachedShare(x), name})...)
}

func (t *sumTable) print(title string, fit bool) {
	// The summed time is for those who ask, and for logs that have nothing better.
	if summed := t.firstNumber + t.numbers - 1; t.lacksElapsed && !t.hasElapsed {
		t.dropNumbers(summed - 1)
	} else if !t.lacksElapsed && !t.p.Verbose {
		t.dropNumbers(summed)
	}
	t.p.section(title, t.table, fit)
	if t.p.Verbose && len(t.transfers.rows) > 1 {
		t.p.WriteByte('\n')
		t.transfers.write(t.p.Writer)
	}
}

func percentiles(l *analysis.Latency) []string {
	if l == nil {
		return []string{"-", "-", "-", "-"}
	}
	return []string{duration(l.P50), duration(l.P90), duration(l.P99), duration(l.Max)}
}

func rate(bytesPerSecond *float64) string {
	if bytesPerSecond == nil {
		return "?"
	}
	return units.Size(int64(min(*bytesPerSecond, 1<<62))) + "/s"
}

func fetched(f analysis.Fetched) string {
	if !f.Known() {
		return "-"
	}
	return units.Size(f.Bytes)
}

func cachedShare(t *analysis.Transfers) string {
	if t.CachedShare == nil {
		return "-"
	}
	const whole = 1e6
	return share(int64(*t.CachedShare*whole), whole)
}

func nanoseconds(n int64) string { return duration(time.Duration(n)) }

func share[N ~int64](part, whole N) string {
	if whole <= 0 {
		return "-"
	}
	value := min(100*float64(part)/float64(whole), 100)
	if value > 0 && value < 0.5 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", value)
}

func busyShare(b *analysis.Busy) string {
	switch text := share(b.Time(), b.Wall); {
	case b.NotKnown:
		return "not known"
	case b.Wall <= 0:
		return text
	case b.LowerBound:
		return ">" + strings.Replace(text, "<1%", "0%", 1)
	case b.Estimated:
		return "~" + text
	default:
		return text
	}
}
