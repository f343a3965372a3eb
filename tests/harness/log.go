//go:build linux

package harness

import "github.com/hpc-iotrace/iotrace/tracelog"

// OpenLog opens one log through the public reader, for its header and footer.
func OpenLog(t T, path string) *tracelog.Reader {
	t.Helper()
	reader, err := tracelog.Open(path)
	Check(t, err)
	t.Cleanup(func() { reader.Close() })
	return reader
}

// AwaitHeader waits until a log can be opened. A task does not wait for its log, so it may run before that exists.
func AwaitHeader(t T, path string) {
	t.Helper()
	Await(t, "the header of "+path, func() bool {
		reader, err := tracelog.Open(path)
		return err == nil && reader.Close() == nil
	})
}

// Footer returns the footer of a log that must be finished.
func Footer(t T, path string) *tracelog.Footer {
	t.Helper()
	footer := OpenLog(t, path).Footer()
	if footer == nil {
		t.Fatalf("%s is unfinished", path)
	}
	return footer
}

// Totals returns the rows of totals in the one log below l.
func (l Logs) Totals(t T) []tracelog.Total {
	t.Helper()
	totals, err := OpenLog(t, l.Only(t)).Totals()
	Check(t, err)
	return totals
}

// Scan streams the events of each log in turn. The Event is reused between calls.
func (l Logs) Scan(t T, visit func(*tracelog.Event)) {
	t.Helper()
	for _, path := range l.Paths(t) {
		for event, err := range OpenLog(t, path).Events() {
			Check(t, err)
			visit(event)
		}
	}
}

// CountWrites returns how many writes a log has as events, and how many events it says were lost.
func CountWrites(t T, log *tracelog.Reader) (recorded, lost int64) {
	t.Helper()
	for e, err := range log.Events() {
		Check(t, err)
		switch e.Op {
		case tracelog.OpWrite:
			recorded++
		case tracelog.OpLost:
			lost += e.Arg
		default:
		}
	}
	return recorded, lost
}
