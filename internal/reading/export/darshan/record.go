package darshan

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
)

// The two directions, in the order that the POSIX module lists them.
const (
	reading = iota
	writing
	directions
)

// The kinds of call that have timestamps, and those that have timers. Both lists are in the module's order.
const (
	stampOpen, stampData, stampClose, stampKinds = 0, 1, 3, 4
	timerMeta, timerKinds                        = 2, 3
)

const (
	unknown    = -1 // Darshan's value for a counter that could not be measured
	sharedRank = -1
)

// The indexes of the counters of a POSIX record, version 4. "2" marks a pair: one counter for reads, then one for writes.
const (
	opens            = 0
	filenos          = 1
	dups             = 2
	transfers        = 3 // 2
	seeks            = 5
	stats            = 6
	mmaps            = 7
	fsyncs           = 8
	fdatasyncs       = 9
	renameSources    = 10
	renameTargets    = 11
	renamedFrom      = 12
	mode             = 13
	bytesMoved       = 14 // 2
	maxByte          = 16 // 2
	consecutive      = 18 // 2
	sequential       = 20 // 2
	switches         = 22
	memoryMisaligned = 23
	memoryAlignment  = 24
	fileMisaligned   = 25
	fileAlignment    = 26
	longestSize      = 27 // 2
	histograms       = 29 // the buckets of reads, then those of writes
	commonStrides    = 49 // the values, then their counts
	commonSizes      = 57
	fastestRank      = 65 // and its bytes
	slowestRank      = 67
	counterCount     = 69

	buckets     = len(analysis.SizeEdges) + 1
	commonCount = 4
)

// The indexes of its times, which are in seconds. Timestamps count from the start of the job, and 0 means never.
const (
	firstStart   = 0  // by kind of stamp
	lastEnd      = 4  // likewise
	timeSpent    = 8  // by kind of timer
	longestTime  = 11 // 2
	fastestTime  = 13
	slowestTime  = 14
	timeVariance = 15
	byteVariance = 16
	timeCount    = 17

	recordSize = 8 * (2 + counterCount + timeCount)
)

// A record is what one rank, or all, did with one file.
type record struct {
	id       uint64
	rank     int64
	counters [counterCount]int64
	times    [timeCount]float64
}

func (r *record) append(b []byte) []byte {
	b = appendInts(order.AppendUint64(b, r.id), r.rank)
	return appendFloats(appendInts(b, r.counters[:]...), r.times[:]...)
}

// decodeRecord needs recordSize bytes, with which decoding cannot fail.
func decodeRecord(b []byte) *record {
	r := &record{id: order.Uint64(b), rank: intAt(b, 1)}
	_, _ = binary.Decode(b[8*2:], order, r.counters[:])
	_, _ = binary.Decode(b[8*(2+counterCount):], order, r.times[:])
	return r
}

func (r *record) stamp(kind int, start, end float64) {
	if first := &r.times[firstStart+kind]; start > 0 && (*first == 0 || start < *first) {
		*first = start
	}
	r.times[lastEnd+kind] = max(r.times[lastEnd+kind], end)
}

func (r *record) noteLongest(direction int, duration float64, size int64) {
	if duration > r.times[longestTime+direction] {
		r.times[longestTime+direction], r.counters[longestSize+direction] = duration, size
	}
}

// merge adds other to r. A counter that is unknown in either stays unknown.
func (r *record) merge(other *record) {
	for i, theirs := range other.counters[:commonStrides] {
		switch ours := &r.counters[i]; {
		case i == renamedFrom:
			*ours = cmp.Or(*ours, theirs)
		case i == fileAlignment:
			*ours = max(*ours, theirs)
		case *ours == unknown || theirs == unknown:
			*ours = unknown
		case i == maxByte+reading || i == maxByte+writing:
			*ours = max(*ours, theirs)
		case i != longestSize+reading && i != longestSize+writing:
			*ours += theirs
		}
	}
	for direction := range directions {
		if r.counters[longestSize+direction] == unknown {
			r.times[longestTime+direction] = unknown
		} else {
			r.noteLongest(direction, other.times[longestTime+direction], other.counters[longestSize+direction])
		}
	}
	for _, at := range []int{commonStrides, commonSizes} {
		if r.counters[at] == unknown || other.counters[at] == unknown {
			r.forget(at, 2*commonCount)
			continue
		}
		var both frequencies
		for i := at; i < at+commonCount; i++ {
			both.add(r.counters[i], r.counters[i+commonCount])
			both.add(other.counters[i], other.counters[i+commonCount])
		}
		both.store(r.counters[at:])
	}
	for kind := range stampKinds {
		r.stamp(kind, other.times[firstStart+kind], other.times[lastEnd+kind])
	}
	for kind := range timerKinds {
		r.times[timeSpent+kind] += other.times[timeSpent+kind]
	}
}

func (r *record) forget(first, count int) {
	for i := range count {
		r.counters[first+i] = unknown
	}
}

func (r *record) bytes() int64 {
	return r.counters[bytesMoved+reading] + r.counters[bytesMoved+writing]
}

func (r *record) time() float64 {
	return r.times[timeSpent+reading] + r.times[timeSpent+writing] + r.times[timeSpent+timerMeta]
}

// share reduces the records of all ranks to one.
func share(ranks []*record) *record {
	shared := *ranks[0]
	shared.rank = sharedRank
	for _, r := range ranks[1:] {
		shared.merge(r)
	}
	byTime := func(a, b *record) int { return cmp.Compare(a.time(), b.time()) }
	fastest, slowest := slices.MinFunc(ranks, byTime), slices.MaxFunc(ranks, byTime)
	copy(shared.counters[fastestRank:], []int64{fastest.rank, fastest.bytes()})
	copy(shared.counters[slowestRank:], []int64{slowest.rank, slowest.bytes()})
	shared.times[fastestTime], shared.times[slowestTime] = fastest.time(), slowest.time()
	n := float64(len(ranks))
	for _, r := range ranks {
		late, extra := r.time()-shared.time()/n, float64(r.bytes())-float64(shared.bytes())/n
		shared.times[timeVariance] += late * late / n
		shared.times[byteVariance] += extra * extra / n
	}
	return &shared
}

// frequencies count the first 32 distinct values, as many as Darshan follows.
type frequencies []frequency

type frequency struct{ value, count int64 }

func (f *frequencies) add(value, count int64) {
	if i := slices.IndexFunc(*f, func(known frequency) bool { return known.value == value }); i >= 0 {
		(*f)[i].count += count
	} else if len(*f) < 32 {
		*f = append(*f, frequency{value, count})
	}
}

// store writes the commonest values other than zero, and after them their counts.
func (f frequencies) store(counters []int64) {
	f = slices.DeleteFunc(f, func(known frequency) bool { return known.value == 0 })
	slices.SortFunc(f, func(a, b frequency) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(b.value, a.value))
	})
	for i, common := range f[:min(len(f), commonCount)] {
		counters[i], counters[commonCount+i] = common.value, common.count
	}
}

func appendInts(b []byte, values ...int64) []byte {
	for _, value := range values {
		b = order.AppendUint64(b, uint64(value))
	}
	return b
}

func appendFloats(b []byte, values ...float64) []byte {
	for _, value := range values {
		b = order.AppendUint64(b, math.Float64bits(value))
	}
	return b
}

func intAt(b []byte, word int) int64     { return int64(order.Uint64(b[8*word:])) }
func floatAt(b []byte, word int) float64 { return math.Float64frombits(order.Uint64(b[8*word:])) }

func seconds(nanoseconds int64) float64 { return float64(nanoseconds) / 1e9 }
