package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	mostBursts       = 1 << 12 // of one kind, while they are collected
	mostListedBursts = 100
	lightSession     = 64 << 10 // bytes
)

// burstKind is what a burst does. The first three are the lanes.
type burstKind int

const (
	readBurst  = burstKind(readLane)
	writeBurst = burstKind(writeLane)
	faultBurst = burstKind(faultLane)

	lookupBurst burstKind = iota
	removeBurst
	metadataBurst
	burstKinds
)

var burstNames = [burstKinds]string{"read", "write", "mapped", "lookup", "remove", "metadata"}

func (k burstKind) movesData() bool { return k <= faultBurst }

func burstKindOf(op tracelog.Op) burstKind {
	switch op {
	case tracelog.OpRead:
		return readBurst
	case tracelog.OpWrite:
		return writeBurst
	case tracelog.OpFault:
		return faultBurst
	case tracelog.OpStat, tracelog.OpAccess:
		return lookupBurst
	case tracelog.OpUnlink, tracelog.OpRmdir:
		return removeBurst
	}
	return metadataBurst
}

// burst is calls of one kind that follow each other closely, with the opens, syncs and closes around them.
type burst struct {
	span
	kind       burstKind
	joined     []burstKind // the other kinds that moved data at the same time
	sums       Sums
	timer      timer
	longestGap int64
	tasks      int
}

func (b *burst) add(call *tracelog.Total, c *timing) {
	if b.sums.Calls == 0 {
		b.span = c.span
	}
	b.span = b.join(c.span)
	b.sums.add(call)
	b.timer.add(c)
}

func (b *burst) merge(other *burst) {
	b.span, b.tasks = b.join(other.span), b.tasks+other.tasks
	b.sums.Merge(&other.sums)
	b.timer.merge(&other.timer)
}

func (b *burst) bytes() int64 { return b.sums.Bytes() + b.sums.FaultStorage.Bytes }

// burstFinder collects the bursts of one log, or of all.
type burstFinder struct {
	openGap   int64 // the longest pause within a burst while its file is open
	closedGap int64 // and between files
	margin    int64 // the longest wait after an open, or before a sync or close
	// Sessions that move little are kept apart until it is clear that they add up to something. Otherwise a line of
	// output just after a burst would lengthen it.
	found, light [burstKinds][]*burst
}

func newBurstFinder(wall time.Duration) burstFinder {
	gap := int64(min(max(wall/100, 250*time.Millisecond), 10*time.Second))
	return burstFinder{openGap: gap, closedGap: gap / 5, margin: 2 * gap}
}

// addAlone takes a call that is in no file's session.
func (f *burstFinder) addAlone(kind burstKind, call *tracelog.Total, c *timing) {
	if list := f.light[kind]; len(list) > 0 && f.touches(list[len(list)-1].span, c.span) {
		list[len(list)-1].add(call, c)
		return
	}
	b := &burst{kind: kind}
	b.add(call, c)
	f.insert(&f.light[kind], b)
}

func (f *burstFinder) listFor(session *burst) *[]*burst {
	if session.bytes() < lightSession {
		return &f.light[session.kind]
	}
	return &f.found[session.kind]
}

func (f *burstFinder) touches(a, b span) bool {
	return b.first-a.last <= f.closedGap && a.first-b.last <= f.closedGap
}

func (f *burstFinder) insert(list *[]*burst, b *burst) {
	if n := len(*list); n > 0 && f.touches((*list)[n-1].span, b.span) {
		(*list)[n-1].merge(b)
	} else if *list = append(*list, b); n >= 2*mostBursts {
		*list = f.settle(*list)
	}
}

// settle joins the bursts that touch, and returns the largest in order of time.
func (f *burstFinder) settle(bursts []*burst) (joined []*burst) {
	for _, b := range inOrder(bursts) {
		if n := len(joined); n > 0 && f.touches(joined[n-1].span, b.span) {
			joined[n-1].merge(b)
		} else {
			joined = append(joined, b)
		}
	}
	return largest(joined, mostBursts)
}

// lists returns the lists of every kind, light or not.
func (f *burstFinder) lists() (lists []*[]*burst) {
	for kind := range burstKinds {
		lists = append(lists, &f.found[kind], &f.light[kind])
	}
	return lists
}

func inOrder(bursts []*burst) []*burst {
	slices.SortStableFunc(bursts, func(a, b *burst) int { return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.last, b.last)) })
	return bursts
}

func largest(bursts []*burst, most int) []*burst {
	if len(bursts) > most {
		slices.SortStableFunc(bursts, func(a, b *burst) int { return cmp.Compare(b.sums.Time, a.sums.Time) })
		bursts = bursts[:most]
	}
	return inOrder(bursts)
}

// include takes over the bursts of one log.
func (f *burstFinder) include(log *burstFinder) {
	into := f.lists()
	for i, list := range log.lists() {
		for _, b := range log.settle(*list) {
			b.tasks = 1
			f.insert(into[i], b)
		}
	}
}

// finish drops the bursts that are trifles beside the largest, and then joins the light ones with the others.
func (f *burstFinder) finish() {
	const leastTime = 5 * time.Millisecond
	var mostBytes int64
	var mostTime time.Duration
	for _, list := range f.lists() {
		*list = f.settle(*list)
		for _, b := range *list {
			mostBytes, mostTime = max(mostBytes, b.bytes()), max(mostTime, b.time())
		}
	}
	trifleBytes := mostBytes / 50
	if mostTime >= 10*leastTime {
		trifleBytes = max(trifleBytes, lightSession)
	}
	for kind := range burstKinds {
		f.found[kind] = f.settle(slices.DeleteFunc(append(f.found[kind], f.light[kind]...), func(b *burst) bool {
			return b.bytes() <= trifleBytes && b.time() < max(mostTime/20, leastTime)
		}))
	}
}

// time is about how long the burst's calls were in progress.
func (b *burst) time() time.Duration { return min(b.sums.Time, b.length()) }

// rate returns the bytes of a lane over the length of its bursts. own is the rate of the calls alone: if that is not
// known, events are missing and so is this.
func (f *burstFinder) rate(l lane, own *float64) *float64 {
	var bytes int64
	var length time.Duration
	for _, b := range f.found[l] {
		bytes, length = bytes+b.laneBytes(l), length+b.length()
	}
	if own == nil || bytes == 0 {
		return nil
	}
	return perSecond(bytes, length)
}

func (b *burst) laneBytes(l lane) int64 {
	return [...]int64{b.sums.BytesRead, b.sums.BytesWritten, b.sums.FaultStorage.Bytes}[l]
}

// setRates adds the burst rates to a profile.
func (f *burstFinder) setRates(p *Profile) {
	if p.Read != nil {
		p.Read.BurstBandwidth = f.rate(readLane, p.Read.ElapsedBandwidth)
	}
	if p.Write != nil {
		p.Write.BurstBandwidth = f.rate(writeLane, p.Write.ElapsedBandwidth)
	}
	if p.Mapped != nil {
		p.Mapped.BurstBandwidth = f.rate(faultLane, p.Mapped.ElapsedBandwidth)
	}
}

// elapsed returns the time in which any burst was in progress.
func (f *burstFinder) elapsed() time.Duration {
	var w stopwatch
	for _, b := range inOrder(slices.Concat(f.found[:]...)) {
		w.add(b.span, 0)
	}
	return time.Duration(w.sum)
}

// together joins bursts of different kinds that are one activity: those that mostly coincide, such as the two sides of
// a copy, and metadata calls that lie mostly within another burst.
func (f *burstFinder) together() (joined []*burst) {
	all := largest(slices.Concat(f.found[:]...), 4*mostListedBursts)
	slices.SortStableFunc(all, func(a, b *burst) int { return cmp.Compare(b.length(), a.length()) })
	for _, b := range all {
		i := slices.IndexFunc(joined, func(longer *burst) bool {
			common := b.within(longer.span).length()
			return 2*common > longer.length() || !b.kind.movesData() && 2*common > b.length()
		})
		if i < 0 {
			joined = append(joined, b)
			continue
		}
		into := joined[i]
		tasks := max(into.tasks, b.tasks)
		if b.kind.movesData() && into.kind.movesData() {
			into.joined = append(into.joined, b.kind)
		} else if b.kind.movesData() || !into.kind.movesData() && b.sums.Time > into.sums.Time {
			into.kind = b.kind
		}
		into.merge(b)
		into.tasks = tasks
	}
	return largest(joined, mostListedBursts)
}

// listBursts returns the bursts as phases, named by what they do and numbered within each name.
func (t *summarizer) listBursts() []*Phase {
	counts := map[string]int{}
	return Map(t.bursts.together(), func(b *burst) *Phase {
		kinds := append([]burstKind{b.kind}, b.joined...)
		slices.Sort(kinds)
		name := strings.Join(Map(slices.Compact(kinds), func(k burstKind) string { return burstNames[k] }), "+")
		counts[name]++
		p := &Phase{Name: Name(fmt.Sprint(name, "-", counts[name])), Detected: true, Began: time.Duration(b.first - t.origin), Duration: b.length(),
			Tasks: min(b.tasks, len(t.Tasks)), Sums: b.sums}
		p.Start, p.End, p.Profile = p.Began, p.Began+p.Duration, (&profiler{timer: b.timer}).profile(&b.sums, &t.clock)
		p.Elapsed = b.timer.elapsed(&b.sums, &t.clock)
		p.Busy = spreadOver(&b.sums, p.Elapsed, p.Duration)
		p.Busy.LowerBound = t.lacksEvents
		(&burstFinder{found: [burstKinds][]*burst{{b}, {b}, {b}}}).setRates(p.Profile)
		return p
	})
}
