// Package parquet writes events as a Parquet table whose columns are the keys of jsonl.
package parquet

import (
	"cmp"
	"encoding/json"
	"io"
	"runtime"
	"strconv"
	"sync/atomic"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/export"
	"github.com/hpc-iotrace/iotrace/internal/version"
)

const (
	batchRows = 4096
	// A row group stays in memory until it has this many rows, or its names this many bytes.
	groupRows      = 256 * batchRows
	groupTextBytes = 32 << 20
	maxWorkers     = 8
)

// Write writes the events, log after log. What the logs lack goes into the file's metadata.
func Write(w io.Writer, logs *export.Logs) (notes []string, err error) {
	t := newTable(w)
	if logs.Filters != "" {
		t.out.SetKeyValueMetadata("iotrace.filters", logs.Filters)
	}
	if err := logs.Each(t.addLog); err != nil {
		return nil, err
	}
	if err := cmp.Or(t.writeBatch(), t.describe(logs.Gaps())); err != nil {
		return nil, err
	}
	return logs.TotalsOnly(), t.out.Close()
}

type table struct {
	converter
	out     *pq.GenericWriter[any]
	batch   []row
	inGroup int
	scratch [][]pq.Value // for each worker
	nulls   []pq.Value
}

func newTable(w io.Writer) *table {
	t := &table{
		out: pq.NewGenericWriter[any](w, newSchema(), pq.Compression(&zstd.Codec{Level: zstd.SpeedFastest}),
			pq.DataPageVersion(1), pq.CreatedBy("iotrace", version.String(), "")),
		scratch: make([][]pq.Value, min(runtime.GOMAXPROCS(0), maxWorkers)),
		nulls:   make([]pq.Value, batchRows),
	}
	t.reset()
	return t
}

func (t *table) addLog(_ int, log *analysis.Log) error {
	task := newTaskValues(log.Header())
	for e, err := range log.Events() {
		if err != nil {
			return err
		}
		details, err := t.detailsOf(e)
		if err != nil {
			return err
		}
		if t.batch = append(t.batch, row{*e, task, t.file(e.File), t.file(e.File2), details}); len(t.batch) == batchRows {
			if err := t.writeBatch(); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeBatch encodes the batch's columns in parallel, and ends the row group when it is full.
func (t *table) writeBatch() error {
	rows, writers := t.batch, t.out.ColumnWriters()
	t.batch = t.batch[:0]
	var present uint64
	for i := range rows {
		if rows[i].details != nil {
			present |= rows[i].details.present
		}
	}
	var workers errgroup.Group
	// Each worker takes the next column and reuses its buffer. A goroutine and buffer for each column is slower.
	var taken atomic.Int32
	for worker := range t.scratch {
		workers.Go(func() error {
			for i := int(taken.Add(1)) - 1; i < len(writers); i = int(taken.Add(1)) - 1 {
				if _, err := writers[i].WriteRowValues(t.values(&t.scratch[worker], i, rows, present)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	if t.inGroup += len(rows); t.inGroup < groupRows && t.textBytes < groupTextBytes {
		return nil
	}
	t.inGroup = 0
	t.reset()
	return t.out.Flush()
}

func (t *table) values(scratch *[]pq.Value, column int, rows []row, presentDetails uint64) []pq.Value {
	switch detail := column - len(columns); {
	case detail < 0:
		*scratch = columns[column].fill((*scratch)[:0], rows)
	case presentDetails&(1<<detail) != 0:
		*scratch = fillDetail((*scratch)[:0], rows, detail)
	default:
		return t.nulls[:len(rows)]
	}
	return *scratch
}

func (t *table) describe(gaps analysis.Gaps) error {
	t.out.SetKeyValueMetadata("iotrace.complete", strconv.FormatBool(len(gaps.Problems) == 0))
	problems, problemsErr := json.Marshal(analysis.OrEmpty(gaps.Problems))
	spots, spotsErr := json.Marshal(analysis.OrEmpty(gaps.BlindSpots))
	t.out.SetKeyValueMetadata("iotrace.problems", string(problems))
	t.out.SetKeyValueMetadata("iotrace.blind_spots", string(spots))
	return cmp.Or(problemsErr, spotsErr)
}
