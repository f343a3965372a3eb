package writer

import (
	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Log is the daemon's handle on one task's log. It sends all that it is given to the writer process.
type Log struct {
	process *Process
	task    int
	buffer  batchBuilder
}

var _ collector.Log = (*Log)(nil)

// Open has the writer continue the log that an earlier writer began at path, from its last checkpoint. If there was
// none, it creates the log at path or, if that name is taken, beside it.
func (p *Process) Open(path string, s collector.LogSettings) *Log {
	task := s.Header.Task
	if s.OnCap != nil {
		p.onCap.Store(task, s.OnCap)
	}
	p.queue.put(&request{Task: task, Path: path, Settings: &s})
	return &Log{process: p, task: task}
}

// Stored returns the last checkpoint of a task's log, which is zero if it has none.
func (p *Process) Stored(task int) collector.Checkpoint {
	var record progressRecord
	p.progress.Read(task, &record)
	return record.Checkpoint
}

// Add implements collector.Log.
func (l *Log) Add(e *tracelog.Event, stack *collector.Stack) bool { return l.buffer.add(e, stack) }

// Flush implements collector.Log.
func (l *Log) Flush(force bool) bool {
	r := &request{Task: l.task, Batch: l.buffer.take()}
	if force {
		l.process.queue.put(r)
	}
	return force || l.process.queue.offer(r)
}

// Put implements collector.Log.
func (l *Log) Put(frame *tracelog.Frame) {
	l.process.queue.put(&request{Task: l.task, Batch: batchOfTotals(frame.Totals), Footer: frame.Footer})
}

// Checkpoint implements collector.Log.
func (l *Log) Checkpoint(c collector.Checkpoint) {
	l.process.queue.put(&request{Task: l.task, Checkpoint: &c})
}

// Stored implements collector.Log.
func (l *Log) Stored() collector.Checkpoint { return l.process.Stored(l.task) }

// FindLayout implements collector.Log.
func (l *Log) FindLayout(f tracelog.File) { l.process.queue.put(&request{Task: l.task, Striped: &f}) }
