package collector

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestResumedEndHasAFooterOnlyIfTheTaskWasOver(t *testing.T) {
	for _, whole := range []bool{true, false} {
		capture, journal := new(Capture), filepath.Join(t.TempDir(), "journal")
		first := newTask(capture, 1, tracelog.Header{Job: "1"}, journal)
		first.startLog(new(gatedOutput), position{})
		first.finish(new(loader.Remains), 0, whole)

		// None of that reached the file before the collector died.
		out := new(gatedOutput)
		if err := capture.resume(SavedTask{Journal: journal, Open: func(*tracelog.Header) Output { return out }}, nil); err != nil {
			t.Fatal(err)
		}
		log, err := tracelog.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
		if err != nil {
			t.Fatal(err)
		}
		if got := log.Footer() != nil; got != whole {
			t.Errorf("the task was over: %v; its log has a footer: %v", whole, got)
		}
	}
}
