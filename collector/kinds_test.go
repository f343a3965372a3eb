package collector

import (
	"testing"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestLiveFiguresCountOnlyKnownIO(t *testing.T) {
	const ofALaterRelease = tracelog.Op(200)
	for op, want := range map[tracelog.Op]Figures{
		tracelog.OpRead:  {Operations: 1, Read: 9},
		tracelog.OpWrite: {Operations: 1, Written: 9},
		tracelog.OpMmap:  {Operations: 1, Metadata: 1},
		tracelog.OpSync:  {Operations: 1},
		tracelog.OpExec:  {},
		ofALaterRelease:  {},
	} {
		if got := sumOf(op, tracelog.Counts{Calls: 1, Bytes: 9}).figures(); got != want {
			t.Errorf("%v counts as %+v, want %+v", op, got, want)
		}
	}
}
