package findings

import (
	"fmt"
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
	rest          rest
	reads, writes tracelog.Counts
	metadata      int64 // calls
	faultless     int64 // reads and writes with nothing wrong
	countedFiles  int
}

type account struct {
	tracelog.Counts
	count  int64
	paths  map[uint64]struct{}
	places places
}

func (l *ledger) add(c cause, b *blame) {
	a := &l.accounts[c]
	a.Add(b.Counts)
	a.count += b.count
	if a.paths == nil {
		a.paths = map[uint64]struct{}{}
	}
	// Past the limit for all causes, each may still count enough files to reach its own threshold.
	if before := len(a.paths); b.count > 0 && (l.countedFiles < maxCountedFiles || before < maxPlaces) {
		a.paths[b.hash] = struct{}{}
		b.files = int64(len(a.paths) - before)
		l.countedFiles += int(b.files)
	}
	a.places.add(b.path, false, &b.figures)
}

// share returns a cause's fraction of the job's comparable calls, such as all reads for small reads.
func (l *ledger) share(c cause, blamed tracelog.Counts) float64 {
	switch c {
	case smallReads:
		return ratio(blamed.Calls, l.reads.Calls)
	case repeatedReads:
		return max(ratio(blamed.Calls, l.reads.Calls), ratio(blamed.Bytes, l.reads.Bytes))
	case smallWrites, syncPerWrite:
		return ratio(blamed.Calls, l.writes.Calls)
	case randomAccess, misaligned:
		return ratio(blamed.Calls, l.reads.Calls+l.writes.Calls)
	}
	return ratio(blamed.Calls, l.metadata+l.faultless)
}

func (l *ledger) fires(c cause) bool {
	a := &l.accounts[c]
	count := a.count
	if c == smallFiles || c == startUpFiles {
		count = int64(len(a.paths))
	}
	if count < rules[c].leastInJob && (c != repeatedReads || a.Bytes < leastRepeatBytes) || l.share(c, a.Counts) < leastShare {
		return false
	}
	if c == startUpFiles {
		return !l.fires(smallFiles) && !l.fires(pythonSearch)
	}
	// A walk over many files, or a search, also causes metadata calls and failed lookups. Only the main cause is
	// reported.
	return !slices.ContainsFunc(rules[c].yieldsTo, func(main cause) bool { return a.Calls <= l.accounts[main].Calls && l.fires(main) })
}

// findings returns a finding for each cause that fires, unless its id is in unsound. It moves all the work that they do
// not explain to l.rest.
func (l *ledger) findings(s *analysis.Summary, unsound []string) (found []finding) {
	if l.fires(pythonSearch) {
		// Reading the modules is a part of importing them, but adds nothing to the count of lookups.
		for _, f := range l.accounts[startUpFiles].places.list() {
			l.accounts[pythonSearch].places.add(f.name, f.many, &figures{Counts: tracelog.Counts{Time: f.Time}, costs: f.costs})
		}
		l.accounts[startUpFiles] = account{}
	}
	if l.fires(smallFiles) {
		where := dominant(l.accounts[smallFiles].places.list(), byCount)
		l.joinSmallFiles(modestFiles, where)
		l.joinSmallFiles(repeatedReads, where)
	}
	for c := range causes {
		families := l.accounts[c].places.list()
		if l.fires(c) && !slices.Contains(unsound, rules[c].id) {
			var f finding
			f, families = l.report(c, families, s)
			found = append(found, f)
		}
		l.rest.of(rules[c].ofStartUp).addAll(families)
	}
	return found
}

// joinSmallFiles moves the modest files in a place from another cause to the small files, so that a data set whose files
// vary in size gives one finding.
func (l *ledger) joinSmallFiles(from cause, where place) {
	source, small := &l.accounts[from], &l.accounts[smallFiles]
	families := source.places.list()
	source.places = places{}
	for _, f := range families {
		if !where.holds(f.name) || !f.areModest() {
			source.places.add(f.name, f.many, &f.figures)
			continue
		}
		source.count, source.Calls, source.Bytes = source.count-f.count, source.Calls-f.Calls, source.Bytes-f.Bytes
		f.count, f.Bytes, f.Time = f.files, f.moved().bytes, f.costs.time()
		small.count += f.count
		small.places.add(f.name, f.many, &f.figures)
	}
}

// report describes the place that has most of a cause, and returns the families outside it.
func (l *ledger) report(c cause, families []*family, s *analysis.Summary) (finding, []*family) {
	a, rule := &l.accounts[c], &rules[c]
	where := dominant(families, byCount)
	named, outside := where.split(families)
	// Fewer calls on a slow file system may cost more than most of the calls do.
	if 2*named.costs.time() < a.places.time {
		slowest := dominant(families, byTime)
		if there, others := slowest.split(families); 2*there.count >= rule.leastInJob && there.costs.time() > named.costs.time() {
			where, named, outside = slowest, there, others
		}
	}
	message, evidence := rule.describe(named)
	if here := ratio(named.count, a.count); here <= 1-leastShare {
		message += fmt.Sprintf(" (%.0f%% of those in the job)", 100*here)
	}
	if rule.mixesWork && named.costs.time() > 0 {
		message += "; the time is " + named.costs.breakdown()
	}
	evidence["files"], evidence["share"] = float64(named.files), min(l.share(c, named.Counts), 1)
	f := newFinding(rule.id, where, named, message, rule.advise(named), evidence)
	f.Stake, f.StartUp = s.Elapsed(named.Time, where.picks), rule.ofStartUp
	return f, outside
}
