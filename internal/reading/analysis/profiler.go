package analysis

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// histogram counts durations, with eight buckets for each power of two. It holds only the buckets in use, sorted and
// each packed as bucket<<countBits | count, so that a file with three calls costs three words.
type histogram struct {
	cells   []uint64
	longest time.Duration
}

const (
	countBits = 52
	countMask = 1<<countBits - 1
	fineBits  = 3
)

func bucketOf(d time.Duration) uint64 {
	shift := max(bits.Len64(uint64(d))-fineBits-1, 0)
	return uint64(shift)<<fineBits + uint64(d)>>shift
}

func middleOf(bucket uint64) time.Duration {
	shift := max(bucket>>fineBits, 1) - 1
	return time.Duration((bucket-shift<<fineBits)<<shift + 1<<shift/2)
}

func (h *histogram) add(d time.Duration) {
	h.longest = max(h.longest, d)
	h.addCell(bucketOf(d)<<countBits | 1)
}

func (h *histogram) addCell(cell uint64) {
	i, _ := slices.BinarySearch(h.cells, cell&^countMask)
	if i < len(h.cells) && h.cells[i]>>countBits == cell>>countBits {
		h.cells[i] += cell & countMask
	} else {
		h.cells = slices.Insert(h.cells, i, cell)
	}
}

func (h *histogram) merge(other *histogram) {
	h.longest = max(h.longest, other.longest)
	for _, cell := range other.cells {
		h.addCell(cell)
	}
}

func (h *histogram) latency() *Latency {
	if len(h.cells) == 0 {
		return nil
	}
	l := &Latency{Max: h.longest}
	for _, cell := range h.cells {
		l.Events += int64(cell & countMask)
	}
	percentile := func(p float64) time.Duration {
		left := int64(math.Ceil(p * float64(l.Events) / 100))
		for _, cell := range h.cells {
			if left -= int64(cell & countMask); left <= 0 {
				return min(middleOf(cell>>countBits), h.longest)
			}
		}
		return h.longest
	}
	l.P50, l.P90, l.P99 = percentile(50), percentile(90), percentile(99)
	return l
}

// The counters of a flow. The bins of sizes come first.
const (
	sequential = len(SizeEdges) + 1 + iota
	strided
	random
	cacheHit
	cacheMiss
	uncounted // a dummy, for calls that have no size, pattern or cache result
	counters
)

// direction indexes what is kept apart for read calls and write calls.
type direction int

const (
	reading direction = iota
	writing
	noDirection
)

// directionOf is narrower than the operation's kind: a page fault has no byte count, and so no size or pattern.
func directionOf(op tracelog.Op) direction {
	switch op {
	case tracelog.OpRead:
		return reading
	case tracelog.OpWrite:
		return writing
	}
	return noDirection
}

// sample is what one call adds to a profiler.
type sample struct {
	timing
	direction                  direction
	size, pattern, cache       int // indexes of flow.counts
	measuredBytes, cachedBytes int64
}

// SizeBin returns the index of a size in [Transfers.Sizes].
func SizeBin(bytes int64) int {
	bin, _ := slices.BinarySearch(SizeEdges[:], bytes)
	return bin
}

// flow accumulates the events of one direction: reads or writes.
type flow struct {
	histogram
	counts                     [counters]int64
	measuredBytes, cachedBytes int64 // of reads whose source is known; the part of those that came from the cache
}

// profiler accumulates events, from which a Profile is computed.
type profiler struct {
	flows [2]*flow // by direction
	other histogram
	timer timer
}

func (s *profiler) flow(k direction) *flow {
	if s.flows[k] == nil {
		s.flows[k] = new(flow)
	}
	return s.flows[k]
}

// addShape adds all of a call but its timing.
func (s *profiler) addShape(c *sample) {
	if c.direction == noDirection {
		s.other.add(c.summed)
		return
	}
	f := s.flow(c.direction)
	f.add(c.summed)
	f.counts[c.size]++
	f.counts[c.pattern]++
	f.counts[c.cache]++
	f.measuredBytes += c.measuredBytes
	f.cachedBytes += c.cachedBytes
}

func (s *profiler) merge(other *profiler) {
	if other != nil {
		s.mergeShape(other)
		s.timer.merge(&other.timer)
	}
}

func (s *profiler) mergeShape(other *profiler) {
	s.other.merge(&other.other)
	for k, from := range other.flows {
		if from == nil {
			continue
		}
		into := s.flow(direction(k))
		into.merge(&from.histogram)
		into.measuredBytes += from.measuredBytes
		into.cachedBytes += from.cachedBytes
		for i, n := range from.counts {
			into.counts[i] += n
		}
	}
}

// profile computes the Profile. A nil profiler stands for no events.
func (s *profiler) profile(sums *Sums, job *clock) *Profile {
	if s == nil {
		s = new(profiler)
	}
	p := &Profile{
		Read:  s.flows[reading].transfers(sums.Reads, sums.BytesRead, sums.ReadTime-sums.FaultTime),
		Write: s.flows[writing].transfers(sums.Writes, sums.BytesWritten, sums.WriteTime),
		Other: s.other.latency(),
	}
	if p.Read != nil {
		p.Read.describeCache(s.flows[reading], sums)
		p.Read.Elapsed, p.Read.ElapsedBandwidth = s.timer.rate(readLane, sums, job)
	}
	if p.Write != nil {
		p.Write.Elapsed, p.Write.ElapsedBandwidth = s.timer.rate(writeLane, sums, job)
	}
	if elapsed, rate := s.timer.rate(faultLane, sums, job); elapsed > 0 {
		p.Mapped = &Mapped{Elapsed: elapsed, ElapsedBandwidth: rate}
	}
	return p
}

// elapsed returns the time in which any call was in progress, or 0 if that is not known. A nil profiler stands for no events.
func (s *profiler) elapsed(sums *Sums, job *clock) time.Duration {
	if s == nil {
		return 0
	}
	return s.timer.elapsed(sums, job)
}

func (f *flow) transfers(calls, bytes int64, took time.Duration) *Transfers {
	if calls == 0 {
		return nil
	}
	t := &Transfers{CacheHits: new(int64), CacheMisses: new(int64)}
	if took > 0 {
		t.Bandwidth = math.Round(float64(bytes) / took.Seconds())
	}
	if f != nil {
		t.Latency, t.Sizes = f.latency(), f.counts[:sequential:sequential]
		t.Sequential, t.Strided, t.Random = f.counts[sequential], f.counts[strided], f.counts[random]
		*t.CacheHits, *t.CacheMisses = f.counts[cacheHit], f.counts[cacheMiss]
	}
	return t
}
