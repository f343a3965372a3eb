package collector

import (
	"iter"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// row is the total of one operation and rank on one file.
type row struct {
	Op   tracelog.Op
	Rank int32
	tracelog.Counts
}

// totals are a task's counts that are not in its log yet.
type totals struct {
	files  []*file // those with rows
	noFile []row
}

// row returns nil unless f has such a row already.
func (f *file) row(op tracelog.Op, rank int32) *row {
	if f != nil {
		for i := range f.rows {
			if r := &f.rows[i]; r.Op == op && r.Rank == rank {
				return r
			}
		}
	}
	return nil
}

func (t *totals) add(f *file, op tracelog.Op, rank int32, counts tracelog.Counts) {
	rows := &t.noFile
	if f != nil {
		if rows = &f.rows; len(*rows) == 0 {
			t.files = append(t.files, f)
		}
	}
	for i := range *rows {
		if r := &(*rows)[i]; r.Op == op && r.Rank == rank {
			r.Add(counts)
			return
		}
	}
	*rows = append(*rows, row{op, rank, counts})
}

func (t *totals) calls() (sum int64) {
	add := func(rows []row) {
		for _, r := range rows {
			sum += r.Calls
		}
	}
	for _, f := range t.files {
		add(f.rows)
	}
	add(t.noFile)
	return sum
}

// take yields the totals and resets them.
func (t *totals) take() iter.Seq[tracelog.Total] {
	return func(yield func(tracelog.Total) bool) {
		emit := func(f *tracelog.File, rows []row) bool {
			for _, r := range rows {
				if !yield(tracelog.Total{File: f, Op: r.Op, Rank: r.Rank, Counts: r.Counts}) {
					return false
				}
			}
			return true
		}
		for _, f := range t.files {
			if !emit(&f.File, f.rows) {
				return
			}
			f.rows = nil
		}
		emit(nil, t.noFile)
		t.files, t.noFile = nil, nil
	}
}
