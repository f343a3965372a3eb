package analysis

import (
	"cmp"
	"iter"
	"slices"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Log is a log as the reading commands see it: without the operations that a later release added. It counts what it
// leaves out, so that [Gaps] can report that.
type Log struct {
	*tracelog.Reader // nil after finish
	path             string
	header           *tracelog.Header
	err              error // why the log could not be opened or read
	gaps             Gaps  // set by finish
	span             span  // the time that it covers; set by measure
	// An operation usually has an event and is in the totals too, so these two counts overlap.
	unknownEvents, unknownCalls int64
}

// open leaves its error in l.err too.
func (l *Log) open() error {
	if l.Reader, l.err = tracelog.Open(l.path); l.err == nil {
		l.header = l.Header()
	}
	return l.err
}

// finish checks the frames that have not been read, collects what the log lacks, and frees the Reader's memory.
func (l *Log) finish() {
	if l.Reader == nil {
		return
	}
	if l.err = cmp.Or(l.err, l.Verify()); l.err != nil {
		l.gaps.Problems = []Problem{unreadable(l.path, l.err)}
	}
	l.gaps.add(l)
	l.Reader = nil
}

func isKnown(op tracelog.Op) bool { return op.Kind() != tracelog.OpKindUnknown }

// Events yields the events of known operations, in start order.
func (l *Log) Events() iter.Seq2[*tracelog.Event, error] {
	return func(yield func(*tracelog.Event, error) bool) {
		l.unknownEvents = 0
		for e, err := range l.Reader.Events() {
			if (err != nil || l.admit(e)) && !yield(e, err) {
				return
			}
		}
	}
}

// admit reports whether the event's operation is known, and counts the event if it is not.
func (l *Log) admit(e *tracelog.Event) bool {
	if !isKnown(e.Op) {
		l.unknownEvents++
	}
	return isKnown(e.Op)
}

// Totals returns the totals of known operations.
func (l *Log) Totals() ([]tracelog.Total, error) {
	totals, err := l.Reader.Totals()
	l.unknownCalls = 0
	return slices.DeleteFunc(totals, func(t tracelog.Total) bool {
		if !isKnown(t.Op) {
			l.unknownCalls += t.Calls
		}
		return !isKnown(t.Op)
	}), err
}
