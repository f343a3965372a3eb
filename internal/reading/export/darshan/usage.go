package darshan

import (
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// A span is when a call ran, in nanoseconds since the start of the job.
type span struct{ start, end int64 }

// A usage builds the record of one file and rank in one log: counts from the totals, patterns from the events.
type usage struct {
	record
	file          *file
	events        [directions]int64
	lastByte      [directions]int64
	undercounted  bool // the counts too come from events, of which some are missing
	lastDirection int
	busyUntil     [timerKinds]int64
	misaligned    [directions]int64
	strides       frequencies
	sizes         [directions]frequencies
	tracks        [directions]track
}

// counterOf has the operations that Darshan counts.
var counterOf = map[tracelog.Op]int{
	tracelog.OpOpen: opens, tracelog.OpRead: transfers + reading, tracelog.OpWrite: transfers + writing,
	tracelog.OpSeek: seeks, tracelog.OpStat: stats, tracelog.OpMmap: mmaps, tracelog.OpSync: fsyncs,
	tracelog.OpRename: renameSources,
}

// timerOf returns the timer that an operation's time goes to. Darshan counts a sync as writing, and times no call that
// it does not wrap. Were an unlink timed, the rank that removes a shared file would pass for a straggler.
func timerOf(op tracelog.Op) (timer int, timed bool) {
	_, counted := counterOf[op]
	timed = counted && op != tracelog.OpMmap || op == tracelog.OpClose
	switch op.Kind() {
	case tracelog.OpKindRead:
		return reading, timed
	case tracelog.OpKindWrite, tracelog.OpKindSync:
		return writing, timed
	}
	return timerMeta, timed
}

func (u *usage) addTotal(t *tracelog.Total) {
	if counter, counted := counterOf[t.Op]; counted {
		u.counters[counter] += t.Calls - t.Errors
	}
	kind, timed := timerOf(t.Op)
	if timed {
		u.times[timeSpent+kind] += t.Time.Seconds()
	}
	if isTransfer(t.Op) {
		u.counters[bytesMoved+kind] += t.Bytes
	}
}

// discountOverlap subtracts the time that the totals count twice because calls ran at once.
func (u *usage) discountOverlap(kind int, s span) {
	if overlap := min(u.busyUntil[kind], s.end) - s.start; overlap > 0 {
		u.times[timeSpent+kind] = max(u.times[timeSpent+kind]-seconds(overlap), 0)
	}
	u.busyUntil[kind] = max(u.busyUntil[kind], s.end)
}

func (u *usage) addTransfer(direction int, offset, length int64, s span) {
	if u.events != [directions]int64{} && direction != u.lastDirection {
		u.counters[switches]++
	}
	u.lastDirection = direction
	u.events[direction]++
	u.counters[histograms+direction*buckets+analysis.SizeBin(length)]++
	u.sizes[direction].add(length, 1)
	u.stamp(stampData+direction, seconds(s.start), seconds(s.end))
	u.noteLongest(direction, seconds(s.end-s.start), length)
	if offset < 0 {
		// A call without an offset, as on a pipe, goes on from the last. Left uncounted, it would pass for random.
		if u.events[direction] > 1 {
			u.counters[sequential+direction]++
			u.counters[consecutive+direction]++
		}
		return
	}
	// As in Darshan, the last byte is 0 after an open, so an access at offset 0 is never sequential.
	stride := int64(0)
	if last := u.lastByte[direction]; offset > last {
		u.counters[sequential+direction]++
		if offset == last+1 {
			u.counters[consecutive+direction]++
		} else if last != 0 {
			stride = offset - last - 1
		}
	}
	u.strides.add(stride, 1)
	u.lastByte[direction] = offset + length - 1
	if length > 0 {
		u.counters[maxByte+direction] = max(u.counters[maxByte+direction], u.lastByte[direction])
	}
	if unit := u.counters[fileAlignment]; unit != unknown && offset%unit != 0 {
		u.misaligned[direction]++
	}
}

// A treatment says what becomes of a direction in which some calls have no event.
//
// Drishti takes every counted call that is not counted as sequential for a random one, and heeds neither -1 nor the
// partial flag. So by default the only calls that are counted are those whose patterns are.
type treatment int

const (
	countEvents treatment = iota // the events come in runs, as in a capped log, so their patterns are real
	countNone                    // the events were picked one by one, as by slow=, so their patterns would mislead
	countAll
)

// finish stores the counters that are common to both directions, and marks those that are not known.
func (u *usage) finish(how treatment) {
	for _, counter := range []int{filenos, dups, mode, memoryMisaligned, memoryAlignment} {
		u.counters[counter] = unknown
	}
	u.strides.store(u.counters[commonStrides:])
	var sizes frequencies
	unmeasured := false
	for direction, events := range u.events {
		if u.lacksEvents(direction) {
			u.treat(direction, how)
			unmeasured = unmeasured || how == countAll && events == 0
		}
		u.counters[fileMisaligned] += u.misaligned[direction]
		for _, size := range u.sizes[direction] {
			sizes.add(size.value, size.count)
		}
	}
	if sizes.store(u.counters[commonSizes:]); unmeasured {
		u.forget(commonSizes, 2*commonCount)
	}
	if unmeasured || u.counters[fileAlignment] == unknown && u.events != [directions]int64{} {
		u.counters[fileMisaligned] = unknown
	}
}

func (u *usage) lacksEvents(direction int) bool {
	calls := u.counters[transfers+direction]
	return u.events[direction] < calls || u.undercounted && calls > 0
}

func (u *usage) treat(direction int, how treatment) {
	u.forget(commonStrides, 2*commonCount) // a call without an event would look like a stride
	events, histogram := u.events[direction], histograms+direction*buckets
	switch {
	case how == countEvents:
		u.counters[transfers+direction] = events
	case how == countNone:
		u.counters[transfers+direction], u.counters[consecutive+direction], u.counters[sequential+direction] = 0, 0, 0
		u.misaligned[direction], u.sizes[direction], u.counters[switches] = 0, nil, unknown
		clear(u.counters[histogram:][:buckets])
	case events == 0:
		u.counters[consecutive+direction], u.counters[sequential+direction] = unknown, unknown
		u.forget(histogram, buckets)
	}
	if events > 0 {
		return
	}
	u.counters[maxByte+direction], u.counters[longestSize+direction], u.counters[switches] = unknown, unknown, unknown
	u.times[longestTime+direction] = unknown
	// Darshan's tools take the higher of the two last bytes for the file's size.
	if other := 1 - direction; u.counters[bytesMoved+other] == 0 {
		u.counters[maxByte+other] = unknown
	}
}
