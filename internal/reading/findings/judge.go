package findings

import (
	"slices"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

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

// wholeFileWork is all that it takes to use a file once.
var wholeFileWork = slices.Concat(metadataWork, []work{reading, writing})

// judge blames the calls of one log on causes.
type judge struct {
	*facts
	job *ledger

	// pending holds blame back until this log alone reaches its rule's leastInLog. Otherwise a few calls in each of
	// 10,000 tasks would add up to a finding.
	pending  [causes][]blame
	gathered [causes]int64
	searched []blame // folders that look like Python's search path
}

// blame is the calls on one path that are attributed to one cause.
type blame struct {
	path     string
	hash     uint64
	ofSystem bool
	figures
}

// blame takes some kinds of work out of the usage.
func (u *usage) blame(count int64, counts tracelog.Counts, explained ...work) *blame {
	return &blame{u.path, u.hash, u.ofSystem, figures{Counts: counts, count: count, opens: u.opens, costs: u.costs.take(explained...),
		traits: vote[traits]{u.traits, max(count, 1)}}}
}

// blameWhole takes all that is left of opening and using the file.
func (u *usage) blameWhole(count int64) *blame {
	b := u.blame(count, u.metadata, wholeFileWork...)
	u.explained = true
	b.Bytes, b.Time = b.moved().bytes, b.costs.time()
	return b
}

// isModest reports whether the file is opened to move under 1 MiB, with no more metadata calls than go with that.
func (u *usage) isModest() bool {
	const callsEach = 16
	return !u.ofSystem && u.opens > 0 && u.bytes()/u.opens < largeSize && u.metadata.Calls <= callsEach*u.opens
}

func (j *judge) charge(c cause, b *blame) {
	if j.gathered[c] += b.count; j.gathered[c] < rules[c].leastInLog {
		j.pending[c] = append(j.pending[c], *b)
		return
	}
	for i := range j.pending[c] {
		j.job.add(c, &j.pending[c][i])
	}
	j.pending[c] = nil
	j.job.add(c, b)
}

func (j *judge) add(u *usage) {
	j.job.reads.Add(u.reads.Counts)
	j.job.writes.Add(u.writes.Counts)
	j.job.metadata += u.metadata.Calls + u.missed.Calls
	j.lookups(u)

	littleEachOpen := u.opens > 0 && !u.isFolder && u.bytes()/u.opens < smallFileSize
	syncs := max(u.syncs.Calls, u.writes.seen.synchronous)
	switch {
	case syncs > 0 && u.writes.Calls > 0 && u.writes.Calls <= 2*syncs && u.writes.Bytes/syncs < largeSize:
		counts := u.writes.Counts
		counts.Time += u.syncs.Time
		j.charge(syncPerWrite, u.blame(syncs, counts, writing, flushing, syncing))
		j.judgeReads(u)
	case littleEachOpen && u.opens < churnOpens && u.bytes() > 0 && u.dataCalls() < busyCalls:
		if !u.ofSystem {
			j.charge(smallFiles, u.blameWhole(1))
		} else if !isLibrary(u.path) {
			j.charge(startUpFiles, u.blameWhole(1))
		}
	case u.isRoutine:
	case littleEachOpen && u.opens >= churnOpens && u.dataCalls()/u.opens < busyCalls:
		j.charge(churn, u.blameWhole(u.opens))
	default:
		j.judgeReads(u)
		j.judgePattern(u, &u.writes, smallWrites, writing)
		if u.isModest() && u.costs[reading].bytes+u.costs[writing].bytes > 0 {
			j.charge(modestFiles, u.blameWhole(1))
		}
		j.judgeMetadata(u)
	}
	if u.costs.time() > 0 {
		j.job.rest.of(u.ofSystem).add(u.path, false, &figures{costs: u.costs, traits: vote[traits]{u.traits, int64(u.costs.time())}})
	}
}

func (j *judge) lookups(u *usage) {
	switch {
	case u.missed.Calls <= u.opens: // the program only checked for a file before creating it
	case isPythonProbe(u.path):
		j.charge(pythonSearch, u.blame(u.missed.Calls, u.missed, missing))
	case isLoaderProbe(u.path):
		j.charge(librarySearch, u.blame(u.missed.Calls, u.missed, missing))
	case !u.isRoutine:
		j.charge(failedLookups, u.blame(u.missed.Calls, u.missed, missing))
	}
}

func (j *judge) judgeMetadata(u *usage) {
	if u.metadata.Calls <= 2*u.dataCalls() || u.explained {
		return
	}
	b := u.blame(u.metadata.Calls, u.metadata, metadataWork...)
	b.Bytes, b.Time = 0, b.costs.time()
	switch {
	// Python lists a folder of its path once, and then checks at each import that it has not changed.
	case j.loaded.has(python) && u.lists > 0 && u.stats >= searchStats && u.stats >= 4*u.opens && len(j.searched) < maxPlaces:
		j.searched = append(j.searched, *b)
	case j.leadsToModules(u.path):
		b.count, b.Calls, b.opens = 0, 0, 0
		j.charge(startUpFiles, b)
	default:
		j.charge(metadataStorm, b)
	}
}

func (j *judge) end() {
	if j.syncs.calls > 0 {
		j.job.rest.own.add("", false, &figures{costs: costs{syncing: j.syncs}})
	}
	c := metadataStorm
	if len(j.searched) >= searchFolders {
		c = pythonSearch
	}
	for i := range j.searched {
		j.charge(c, &j.searched[i])
	}
	for c, pending := range j.pending {
		for _, b := range pending {
			j.job.rest.of(b.ofSystem || rules[c].ofStartUp).add(b.path, false, &b.figures)
		}
	}
}

func (j *judge) judgeReads(u *usage) {
	seen := &u.reads.seen
	// Reading back what the rank wrote is not repetition, so written bytes count as new data.
	fresh := seen.bytes - seen.repeated + u.writes.Bytes
	if seen.repeated == 0 || seen.bytes/repeatFactor < fresh || u.reads.isRandom() {
		j.judgePattern(u, &u.reads, smallReads, reading)
		return
	}
	counts := part(u.reads.Counts, int64(float64(seen.calls)*ratio(seen.repeated, seen.bytes)+0.5))
	counts.Bytes = seen.repeated
	b := u.blame(max(counts.Calls, 1), counts, reading)
	// A file that is opened for each reading costs those opens too.
	if u.isModest() && u.opens >= repeatFactor && u.writes.Calls == 0 {
		opens := u.blameWhole(0)
		b.costs.add(&opens.costs)
		b.Time += opens.Time
	}
	j.charge(repeatedReads, b)
}

// hasEnoughEvents reports whether enough calls have events that the missing ones cannot create a false pattern.
func (t *transfers) hasEnoughEvents() bool {
	return t.Calls >= busyCalls && 10*t.seen.calls >= 9*t.Calls
}

func (t *transfers) isRandom() bool {
	return t.hasEnoughEvents() && 2*t.seen.jumps > t.Calls && t.Bytes/t.Calls < largeSize
}

func (j *judge) judgePattern(u *usage, t *transfers, small cause, w work) {
	switch {
	case t.Calls < busyCalls:
		j.job.faultless += t.Calls
	case t.isRandom():
		j.charge(randomAccess, u.blame(t.seen.jumps, part(t.Counts, t.seen.jumps), w))
	case t.hasEnoughEvents() && 2*t.seen.misaligned > t.Calls:
		b := u.blame(t.seen.misaligned, part(t.Counts, t.seen.misaligned), w)
		b.unit = vote[int64]{t.seen.unit, b.count}
		j.charge(misaligned, b)
	case 2*t.seen.small.Calls > t.Calls && (t.seen.calls >= t.Calls || t.Bytes > smallSize*t.Calls):
		j.charge(small, u.blame(t.seen.small.Calls, t.seen.small, w))
	case t.seen.calls < t.Calls && t.Bytes <= smallSize*t.Calls:
		j.charge(small, u.blame(t.Calls, t.Counts, w))
	default:
		j.job.faultless += t.Calls
	}
}
