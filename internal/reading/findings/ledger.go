package findings

import (
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	leastShare       = 0.1
	leastRepeatBytes = 16 << 20
	maxCountedFiles  = 1 << 20 // over all causes
)

// ledger is the blame of the whole job, and what to measure it against.
type ledger struct {
	accounts      [causes]account
	reads, writes tracelog.Counts
	metadata      int64 // calls
	sound         int64 // reads and writes with nothing wrong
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
	// Each cause keeps room to pass its own threshold.
	if before := len(a.paths); l.countedFiles < maxCountedFiles || before < maxPlaces {
		a.paths[b.hash] = struct{}{}
		l.countedFiles += len(a.paths) - before
	}
}

func (a *account) files() int64 { return int64(len(a.paths)) }
func (a *account) mean() int64  { return a.Bytes / max(a.Calls, 1) }

// share is a cause's part of the calls with which it competes.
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
	return ratio(a.Calls, l.metadata+l.sound)
}

func (l *ledger) fires(c cause) bool {
	a := &l.accounts[c]
	count := a.count
	if c == smallFiles {
		count = a.files()
	}
	if count < rules[c].least && (c != repeatedReads || a.Bytes < leastRepeatBytes) || l.share(c) < leastShare {
		return false
	}
	// A walk over many files, or a search, brings lesser metadata calls and misses in its train.
	for _, chief := range rules[c].yieldsTo {
		if a.Calls <= l.accounts[chief].Calls && l.fires(chief) {
			return false
		}
	}
	return true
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
			ID: rule.id, Path: analysis.Name(a.places.chief()), Message: analysis.Name(message),
			Advice: analysis.Name(rule.advice), Stake: a.Time, Evidence: evidence,
		})
	}
	return found
}
