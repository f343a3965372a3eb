package analysis

import (
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Sums add up the I/O of a task, a rank, a mount or a file.
type Sums struct {
	Calls        int64         `json:"calls"`
	Errors       int64         `json:"errors"`
	Opens        int64         `json:"opens"` // like Mappings, it leaves failures out
	FailedOpens  int64         `json:"failed_opens"`
	Reads        int64         `json:"reads"`
	Writes       int64         `json:"writes"`
	Stats        int64         `json:"stats"`
	BytesRead    int64         `json:"bytes_read"`
	BytesWritten int64         `json:"bytes_written"`
	Mappings     int64         `json:"mappings"`
	Faults       int64         `json:"faults"`
	Storage      Fetched       `json:"storage_bytes,omitzero"` // fetched by reads and faults
	FaultStorage Fetched       `json:"fault_storage_bytes,omitzero"`
	Time         time.Duration `json:"time_ns"`
	ReadTime     time.Duration `json:"read_time_ns"` // with page faults
	WriteTime    time.Duration `json:"write_time_ns"`
	MetaTime     time.Duration `json:"meta_time_ns"`
	SyncTime     time.Duration `json:"sync_time_ns"`
	FaultTime    time.Duration `json:"fault_time_ns"`
}

func (s *Sums) add(t *tracelog.Total) {
	s.Calls += t.Calls
	s.Errors += t.Errors
	s.Time += t.Time
	switch t.Op.Kind() {
	case tracelog.OpKindRead:
		s.ReadTime += t.Time
		s.Storage.add(t)
	case tracelog.OpKindWrite:
		s.WriteTime += t.Time
	case tracelog.OpKindSync:
		s.SyncTime += t.Time
	default:
		s.MetaTime += t.Time
	}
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
	case tracelog.OpMmap:
		s.Mappings += t.Calls - t.Errors
	case tracelog.OpFault:
		s.Faults += t.Calls
		s.FaultStorage.add(t)
		s.FaultTime += t.Time
	}
}

// Merge adds other to s.
func (s *Sums) Merge(other *Sums) {
	s.Calls += other.Calls
	s.Errors += other.Errors
	s.Opens += other.Opens
	s.FailedOpens += other.FailedOpens
	s.Reads += other.Reads
	s.Writes += other.Writes
	s.Stats += other.Stats
	s.BytesRead += other.BytesRead
	s.BytesWritten += other.BytesWritten
	s.Mappings += other.Mappings
	s.Faults += other.Faults
	s.Storage.merge(other.Storage)
	s.FaultStorage.merge(other.FaultStorage)
	s.Time += other.Time
	s.ReadTime += other.ReadTime
	s.WriteTime += other.WriteTime
	s.MetaTime += other.MetaTime
	s.SyncTime += other.SyncTime
	s.FaultTime += other.FaultTime
}

// Bytes returns the bytes read and written.
func (s *Sums) Bytes() int64 { return s.BytesRead + s.BytesWritten }

// weight is the number of bytes by which rows are ranked. The bytes that a program reads from a mapping cannot be
// counted, so it adds a low estimate of them.
func (s *Sums) weight() int64 {
	return s.Bytes() + max(s.FaultStorage.Bytes, max(s.Faults, s.Mappings)*smallestPage)
}
