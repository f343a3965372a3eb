package findings

import "github.com/hpc-iotrace/iotrace/tracelog"

const (
	usualBlockSize = 4 << 10 // for logs that do not have the real one
	smallSize      = 4 << 10 // inclusive; the other sizes are exclusive
	smallFileSize  = 64 << 10
	largeSize      = 1 << 20
	busyCalls      = 64 // the fewest reads or writes of a rank's file that can show a pattern
	churnOpens     = 50
	repeatFactor   = 4
	searchFolders  = 8  // the fewest folders that make a long Python search path
	searchStats    = 20 // the fewest stats of each of those folders
)

// judge blames the calls of one log on causes.
type judge struct {
	facts
	job *ledger

	// pending holds blame back until this log alone reaches its rule's leastInLog. Otherwise a few calls in each of
	// 10,000 tasks would add up to a finding.
	pending  [causes][]blame
	gathered [causes]int64
	searched []blame // folders that look like Python's search path
}

// blame is the calls on one path that are attributed to one cause.
type blame struct {
	path  string
	hash  uint64
	unit  int64 // the stripe or block that calls are misaligned to
	count int64 // what the cause's thresholds count
	tracelog.Counts
}

func (j *judge) blame(c cause, u *usage, count int64, counts tracelog.Counts) {
	j.charge(c, blame{path: u.path, hash: u.hash, count: count, Counts: counts})
}

func (j *judge) charge(c cause, b blame) {
	j.pending[c] = append(j.pending[c], b)
	if j.gathered[c] += b.count; j.gathered[c] < rules[c].leastInLog {
		return
	}
	for _, b := range j.pending[c] {
		j.job.add(c, b)
	}
	j.pending[c] = j.pending[c][:0]
}

func (j *judge) add(u *usage, startUp bool) {
	j.job.reads.Add(u.reads.Counts)
	j.job.writes.Add(u.writes.Counts)
	j.job.metadata += u.metadata.Calls + u.missed.Calls
	j.lookups(u, startUp)

	whole := u.metadata
	whole.Bytes, whole.Time = u.bytes(), whole.Time+u.closeTime+u.reads.Time+u.writes.Time
	littleEachOpen := u.opens > 0 && !u.isFolder && u.bytes()/u.opens < smallFileSize
	syncs := max(u.syncs.Calls, u.writes.seen.synchronous)
	switch {
	case syncs > 0 && u.writes.Calls > 0 && u.writes.Calls <= 2*syncs && u.writes.Bytes/syncs < largeSize:
		counts := u.writes.Counts
		counts.Time += u.syncs.Time
		j.blame(syncPerWrite, u, syncs, counts)
		j.judgeReads(u)
	case littleEachOpen && u.opens < churnOpens && u.bytes() > 0 && u.dataCalls() < busyCalls:
		if !isLibrary(u.path) {
			j.blame(smallFiles, u, 1, whole)
		}
	case startUp:
	case littleEachOpen && u.opens >= churnOpens && u.dataCalls()/u.opens < busyCalls:
		j.blame(churn, u, u.opens, whole)
	default:
		j.judgeReads(u)
		j.judgePattern(u, &u.writes, smallWrites)
		j.judgeMetadata(u)
	}
}

func (j *judge) lookups(u *usage, startUp bool) {
	switch {
	case u.missed.Calls <= u.opens: // the program only checked for a file before creating it
	case isPythonProbe(u.path):
		j.blame(pythonSearch, u, u.missed.Calls, u.missed)
	case isLoaderProbe(u.path):
		j.blame(librarySearch, u, u.missed.Calls, u.missed)
	case !startUp:
		j.blame(failedLookups, u, u.missed.Calls, u.missed)
	}
}

func (j *judge) judgeMetadata(u *usage) {
	if u.metadata.Calls <= 2*u.dataCalls() {
		return
	}
	b := blame{path: u.path, hash: u.hash, count: u.metadata.Calls, Counts: u.metadata}
	b.Bytes = 0
	// Python lists a folder of its path once, and then checks at each import that it has not changed.
	if j.hasPython && u.lists > 0 && u.stats >= searchStats && u.stats >= 4*u.opens && len(j.searched) < maxPlaces {
		j.searched = append(j.searched, b)
		return
	}
	j.charge(metadataStorm, b)
}

func (j *judge) end() {
	c := metadataStorm
	if len(j.searched) >= searchFolders {
		c = pythonSearch
	}
	for _, b := range j.searched {
		j.charge(c, b)
	}
}

func (j *judge) judgeReads(u *usage) {
	seen := &u.reads.seen
	// Reading back what the rank wrote is not repetition, so written bytes count as new data.
	fresh := seen.bytes - seen.repeated + u.writes.Bytes
	if seen.repeated == 0 || seen.bytes/repeatFactor < fresh || u.reads.isRandom() {
		j.judgePattern(u, &u.reads, smallReads)
		return
	}
	counts := part(u.reads.Counts, int64(float64(seen.calls)*ratio(seen.repeated, seen.bytes)+0.5))
	counts.Bytes = seen.repeated
	j.blame(repeatedReads, u, counts.Calls, counts)
}

// hasEnoughEvents reports whether enough calls have events that the missing ones cannot create a false pattern.
func (t *transfers) hasEnoughEvents() bool {
	return t.Calls >= busyCalls && 10*t.seen.calls >= 9*t.Calls
}

func (t *transfers) isRandom() bool {
	return t.hasEnoughEvents() && 2*t.seen.jumps > t.Calls && t.Bytes/t.Calls < largeSize
}

func (j *judge) judgePattern(u *usage, t *transfers, small cause) {
	switch {
	case t.Calls < busyCalls:
		j.job.faultless += t.Calls
	case t.isRandom():
		j.blame(randomAccess, u, t.seen.jumps, part(t.Counts, t.seen.jumps))
	case t.hasEnoughEvents() && 2*t.seen.misaligned > t.Calls:
		j.charge(misaligned, blame{u.path, u.hash, t.seen.unit, t.seen.misaligned, part(t.Counts, t.seen.misaligned)})
	case 2*t.seen.small.Calls > t.Calls && (t.seen.calls >= t.Calls || t.Bytes > smallSize*t.Calls):
		j.blame(small, u, t.seen.small.Calls, t.seen.small)
	case t.seen.calls < t.Calls && t.Bytes <= smallSize*t.Calls:
		j.blame(small, u, t.Calls, t.Counts)
	default:
		j.job.faultless += t.Calls
	}
}
