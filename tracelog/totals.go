package tracelog

import (
	"encoding/binary"
	"time"
)

// MaxTotals is the most rows that one frame of totals holds.
const MaxTotals = 2048

// The columns of totals, after their file table.
const (
	totalFile = afterFileFields + iota
	totalOp
	totalRank
	totalCalls
	totalErrors
	totalBytes
	totalStorage
	totalTime
	totalFields
)

// Tally calls add with what e adds to a log's totals: nothing for an InFlight event or one of ClassTracer, a read and
// a write for a copy, and one row for any other. Time is truncated to a Tick, as it is in a log's events.
func (e *Event) Tally(add func(file *File, op Op, c Counts)) {
	if e.Flags&InFlight != 0 || e.Op.Class() == ClassTracer {
		return
	}
	logged := *e
	logged.Duration = e.Duration.Truncate(Tick)
	if e.Op.Kind() != OpKindCopy {
		add(e.File, e.Op, logged.Counts())
		return
	}
	read, write := logged.SplitCopy()
	add(read.File, read.Op, read.Counts())
	add(write.File, write.Op, write.Counts())
}

// Counts returns e as the counts of one call. A value of None counts as 0.
func (e *Event) Counts() Counts {
	c := Counts{Calls: 1, Bytes: max(e.Bytes, 0), Storage: max(e.Storage, 0), Time: max(e.Duration, 0)}
	if e.Errno != 0 {
		c.Errors = 1
	}
	return c
}

// AppendTotals appends one frame. It panics if given more than MaxTotals rows.
//
// A reader adds up all the totals in a log. So a run of consecutive frames of totals must count every operation since
// the previous run, including the events of all chunks before it, and no event of a later chunk.
func AppendTotals(dst []byte, seq uint32, totals []Total) []byte {
	if len(totals) > MaxTotals {
		panic("tracelog: AppendTotals given more than MaxTotals rows")
	}
	var table fileTable
	var columns [totalFields][]byte
	last := 0
	for _, t := range totals {
		file := table.number(t.File)
		row := [totalFields]int64{
			totalFile: int64(file - last), totalOp: int64(t.Op), totalRank: int64(t.Rank), totalCalls: t.Calls,
			totalErrors: t.Errors, totalBytes: t.Bytes, totalStorage: t.Storage, totalTime: int64(t.Time),
		}
		for id := totalFile; id < totalFields; id++ {
			columns[id] = binary.AppendVarint(columns[id], row[id])
		}
		last = file
	}
	raw := table.appendFields(nil)
	namesEnd := len(raw)
	for id := totalFile; id < totalFields; id++ {
		raw = appendField(raw, id, columns[id])
	}
	l := lead{kind: kindTotals, seq: seq, count: uint32(len(totals))}
	if namesEnd < bigColumn {
		return appendFrame(dst, l, raw, table.weight())
	}
	return appendFrame(dst, l, raw, table.weight(), segment{end: namesEnd})
}

func decodeTotals(raw []byte, count uint32, known *fileSet, admit admission) ([]Total, error) {
	var columns [allFields]scanner
	if !splitFields(raw, columns[:]) {
		return nil, errMalformed
	}
	files, _, err := decodeFiles(columns[:], known, len(raw), admit)
	if err != nil {
		return nil, err
	}
	if int(count) > columns[totalFile].left() {
		return nil, errMalformed
	}
	totals := make([]Total, count)
	var file int64
	for i := range totals {
		var row [totalFields]int64
		for id := totalFile; id < totalFields; id++ {
			if row[id] = columns[id].int(); columns[id].failed {
				return nil, errMalformed
			}
		}
		if file += row[totalFile]; file < 0 || file >= int64(len(files)) {
			return nil, errMalformed
		}
		totals[i] = Total{File: files[file], Op: Op(row[totalOp]), Rank: int32(row[totalRank]), Counts: Counts{
			Calls: row[totalCalls], Errors: row[totalErrors], Bytes: row[totalBytes], Storage: row[totalStorage],
			Time: time.Duration(row[totalTime]),
		}}
	}
	return totals, nil
}

// totalsTable sums rows by file, rank and operation. It keeps them in the order in which each first appeared.
type totalsTable struct {
	rows   []Total
	places map[totalKey]int
	calls  int64
}

type totalKey struct {
	file *File
	rank int32
	op   Op
}

func (l *totalsTable) add(rows ...Total) {
	for _, t := range rows {
		l.calls += t.Calls
		key := totalKey{t.File, t.Rank, t.Op}
		if place, known := l.places[key]; known {
			l.rows[place].Add(t.Counts)
			continue
		}
		if l.places == nil {
			l.places = make(map[totalKey]int)
		}
		l.places[key] = len(l.rows)
		l.rows = append(l.rows, t)
	}
}

func (l *totalsTable) addEvent(e *Event) {
	e.Tally(func(file *File, op Op, c Counts) { l.add(Total{File: file, Op: op, Rank: e.Rank, Counts: c}) })
}
