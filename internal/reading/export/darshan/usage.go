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
	file           *file
	events         [directions]int64
	lastByte       [directions]int64
	lastDirection  int
	busyUntil      [timerKinds]int64
	strides, sizes frequencies
	tracks         [directions]track
}

// counterOf has the operations that Darshan counts.
var counterOf = map[tracelog.Op]int{
	tracelog.OpOpen: opens, tracelog.OpRead: transfers + reading, tracelog.OpWrite: transfers + writing,
	tracelog.OpSeek: seeks, tracelog.OpStat: stats, tracelog.OpMmap: mmaps, tracelog.OpSync: fsyncs,
	tracelog.OpRename: renameSources,
}

// timerOf returns the timer that an operation's time goes to. Darshan counts a sync as writing, and times neither
// mappings nor page faults.
func timerOf(op tracelog.Op) (timer int, timed bool) {
	timed = op.Kind().IsIO() && op.Class() != tracelog.ClassMmap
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
	if t.Op == tracelog.OpRead || t.Op == tracelog.OpWrite {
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
	u.sizes.add(length, 1)
	u.stamp(stampData+direction, seconds(s.start), seconds(s.end))
	u.noteLongest(direction, seconds(s.end-s.start), length)
	if offset < 0 {
		return
	}
	// As in Darshan, the last byte is 0 after an open, so an access at offset 0 is never sequential.
	if last := u.lastByte[direction]; offset > last {
		u.counters[sequential+direction]++
		if offset == last+1 {
			u.counters[consecutive+direction]++
		} else if last != 0 {
			u.strides.add(offset-last-1, 1)
		}
	}
	u.lastByte[direction] = offset + length - 1
	u.counters[maxByte+direction] = max(u.counters[maxByte+direction], u.lastByte[direction])
	if unit := u.counters[fileAlignment]; unit != unknown && offset%unit != 0 {
		u.counters[fileMisaligned]++
	}
}

// finish stores the most common strides and sizes, and marks as unknown the counters that need events if the log has
// none.
func (u *usage) finish() {
	u.strides.store(u.counters[commonStrides:])
	u.sizes.store(u.counters[commonSizes:])
	for _, counter := range []int{filenos, dups, mode, memoryMisaligned, memoryAlignment} {
		u.counters[counter] = unknown
	}
	if u.counters[fileAlignment] == unknown && u.events != [directions]int64{} {
		u.counters[fileMisaligned] = unknown
	}
	for direction := range directions {
		if u.events[direction] > 0 || u.counters[transfers+direction] == 0 {
			continue
		}
		for _, counter := range []int{maxByte, consecutive, sequential, longestSize} {
			u.counters[counter+direction] = unknown
		}
		u.times[longestTime+direction] = unknown
		u.counters[switches], u.counters[fileMisaligned] = unknown, unknown
		u.forget(histograms+direction*buckets, buckets)
		u.forget(commonStrides, 2*commonCount)
		u.forget(commonSizes, 2*commonCount)
	}
}
