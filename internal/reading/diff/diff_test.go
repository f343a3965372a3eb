package diff

import (
	"os"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// run reads a log of ten writes, each of which takes so long and is followed by a pause.
func run(t *testing.T, took, pause time.Duration) *Run {
	log, err := os.Create(t.TempDir() + "/a.iot")
	check(t, err)
	defer log.Close()
	w, err := tracelog.NewWriter(log, &tracelog.Header{Job: "1", Step: "0", Tasks: 1})
	check(t, err)
	for i := range int64(10) {
		e := tracelog.NewEvent(tracelog.OpWrite, i*int64(took+pause))
		e.File, e.Offset, e.Bytes, e.Duration = &tracelog.File{Path: "/s/out"}, i<<20, 1<<20, took
		check(t, w.Write(&e))
	}
	check(t, w.Close(&tracelog.Footer{End: 10 * int64(took+pause)}))
	r, err := Read(log.Name(), analysis.Query{})
	check(t, err)
	return r
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Collective MPI-IO makes quick calls, and spends its time between them.
func TestQuickerCallsDoNotMakeARunFaster(t *testing.T) {
	independent, collective := run(t, 20*time.Millisecond, 0), run(t, time.Millisecond, 99*time.Millisecond)
	for want, d := range map[string]*Diff{
		"b": Compare(independent, collective, 0), "a": Compare(collective, independent, 0), "": Compare(collective, collective, 0),
	} {
		if d.Slower != want {
			t.Errorf("the slower of %v and %v is %q, want %q", d.A.Wall, d.B.Wall, d.Slower, want)
		}
	}
	if a, b := *independent.Data.Profile.Write.BurstBandwidth, *collective.Data.Profile.Write.BurstBandwidth; a != 50<<20 || b > 12<<20 {
		t.Errorf("the bursts ran at %v and %v B/s", a, b)
	}
}
