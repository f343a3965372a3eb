package findings

import (
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	leastShare       = 0.1
	leastRepeatBytes = 16 << 20
	maxCountedFiles  = 1 << 20 // over all causes
)

// ledger sums the blame of the whole job by cause, and the job's totals to compare it with.
type ledger struct {
	accounts      [causes]account
	reads, writes tracelog.Counts
	metadata      int64 // calls
	faultless     int64 // reads and writes with nothing wrong
	countedFiles  int
}

type account struct {
	tracelog.Counts
	count    int64
	heaviest blame
	paths    map[uint64]struct{}
	places   places
}

func (l *ledger) add(c cause, b blame) {
	a := &l.accounts[c]
	a.Add(b.Counts)
	if a.count += b.count; b.count > a.heaviest.count {
		a.heaviest = b
	}
	a.places.add(b.path, max(b.count, 1))
	if a.paths == nil {
		a.paths = map[uint64]struct{}{}
	}
	// Past the limit for all causes, each may still count enough files to reach its own threshold.
	if before := len(a.paths); l.countedFiles < maxCountedFiles || before < maxPlaces {
		a.paths[b.hash] = struct{}{}
		l.countedFiles += len(a.paths) - before
	}
}

func (a *account) files() int64 { return int64(len(a.paths)) }
func (a *account) mean() int64  { return a.Bytes / max(a.Calls, 1) }

// share returns a cause's fraction of the job's comparable calls, such as all reads for small reads.
func (l *ledger) share(c cause) float64 {
	a := &l.accounts[c]
	switch c {
	case smallReads:
		return ratio(a.Calls, l.reads.Calls)
	case repeatedReads:
		return max(ratio(a.Calls, l.reads.Calls), ratio(a.Bytes, l.reads.Bytes))
	case smallWrites, syncPerWrite:
		return ratio(a.Calls, l.writes.Calls)
	case randomAccess, misaligned:
		return ratio(a.Calls, l.reads.Calls+l.writes.Calls)
	}
	return ratio(a.Calls, l.metadata+l.faultless)
}

func (l *ledger) fires(c cause) bool {
	a := &l.accounts[c]
	count := a.count
	if c == smallFiles {
		count = a.files()
	}
	if count < rules[c].leastInJob && (c != repeatedReads || a.Bytes < leastRepeatBytes) || l.share(c) < leastShare {
		return false
	}
	// A walk over many files, or a search, also causes metadata calls and failed lookups. Only the main cause is
	// reported.
	return !slices.ContainsFunc(rules[c].yieldsTo, func(main cause) bool { return a.Calls <= l.accounts[main].Calls && l.fires(main) })
}

func (l *ledger) findings() (found []analysis.Finding) {
	for c := range causes {
		if !l.fires(c) {
			continue
		}
		a, rule := &l.accounts[c], &rules[c]
		message, evidence := rule.describe(a)
		evidence["files"], evidence["share"] = float64(a.files()), l.share(c)
		found = append(found, analysis.Finding{
			ID: rule.id, Path: analysis.Name(a.places.dominant()), Message: analysis.Name(message),
			Advice: analysis.Name(rule.advice), Stake: a.Time, Evidence: evidence,
		})
	}
	return found
}
