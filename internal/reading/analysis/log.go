package analysis

import (
	"iter"
	"slices"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Log is a log as the reading commands see it: without the operations that a later release added. It counts what it
// leaves out, so that [Gaps] can report that.
type Log struct {
	*tracelog.Reader
	path string
	// An operation usually has an event and is in the totals too, so these two counts overlap.
	unknownEvents, unknownCalls int64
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
