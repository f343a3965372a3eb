package analysis

import (
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Sums add up the I/O of a task, a rank or a file.
type Sums struct {
	Calls        int64         `json:"calls"`
	Errors       int64         `json:"errors"`
	Opens        int64         `json:"opens"` // the only count that leaves failures out
	FailedOpens  int64         `json:"failed_opens"`
	Reads        int64         `json:"reads"`
	Writes       int64         `json:"writes"`
	Stats        int64         `json:"stats"`
	BytesRead    int64         `json:"bytes_read"`
	BytesWritten int64         `json:"bytes_written"`
	Time         time.Duration `json:"time_ns"`
}

// isIO leaves out forks, execs, exits and what the tracer says about itself.
func isIO(op tracelog.Op) bool {
	return op.Class()&(tracelog.ClassProcess|tracelog.ClassLifecycle|tracelog.ClassTracer) == 0
}

func (s *Sums) add(t *tracelog.Total) {
	s.Calls += t.Calls
	s.Errors += t.Errors
	s.Time += t.Time
	switch t.Op {
	case tracelog.OpOpen:
		s.Opens += t.Calls - t.Errors
		s.FailedOpens += t.Errors
	case tracelog.OpRead:
		s.Reads += t.Calls
		s.BytesRead += t.Bytes
	case tracelog.OpWrite:
		s.Writes += t.Calls
		s.BytesWritten += t.Bytes
	case tracelog.OpStat:
		s.Stats += t.Calls
	}
}

func (s *Sums) bytes() int64 { return s.BytesRead + s.BytesWritten }
