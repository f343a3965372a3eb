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
	machine          string
	survey           survey
	selector         *selector // nil unless the trace has a selection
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
	if l.Reader = nil; l.selector != nil {
		l.survey, l.selector.namer, l.selector.pass = survey{}, nil, pass{}
	}
}

func isKnown(op tracelog.Op) bool { return op.Kind() != tracelog.OpKindUnknown }

// Events yields the selected events of known operations, in start order.
func (l *Log) Events() iter.Seq2[*tracelog.Event, error] {
	return func(yield func(*tracelog.Event, error) bool) {
		give := func(e *tracelog.Event) bool { return yield(e, nil) }
		l.begin()
		for e, err := range l.Reader.Events() {
			if err != nil {
				yield(nil, err)
				return
			}
			if !l.admit(e, give) {
				return
			}
		}
		if l.selector != nil {
			l.selector.end(give)
		}
	}
}

// begin starts a pass over the events.
func (l *Log) begin() {
	if l.unknownEvents = 0; l.selector != nil {
		l.selector.begin()
	}
}

// admit passes an event to yield if it is selected and its operation is known. It returns false once yield does.
func (l *Log) admit(e *tracelog.Event, yield func(*tracelog.Event) bool) bool {
	switch {
	case !isKnown(e.Op):
		l.unknownEvents++
		return true
	case l.selector == nil:
		return yield(e)
	}
	return l.selector.pick(e, yield)
}

// Totals returns the selected totals of known operations. Under a filter by time, process or operation, they count only
// the calls that have events. Do not call it while ranging over Events.
func (l *Log) Totals() ([]tracelog.Total, error) {
	if l.selector != nil && l.selector.needsPass() {
		for _, err := range l.Events() {
			if err != nil {
				return nil, err
			}
		}
	}
	totals, err := l.Reader.Totals()
	l.unknownCalls = 0
	totals = slices.DeleteFunc(totals, func(t tracelog.Total) bool {
		if !isKnown(t.Op) {
			l.unknownCalls += t.Calls
		}
		return !isKnown(t.Op)
	})
	if l.selector != nil && err == nil {
		totals = l.selector.totals(totals)
	}
	return totals, err
}
