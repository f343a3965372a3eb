package collector_test

import (
	"errors"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/fakekernel"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestEventsThatTheKernelDroppedStayInTheTotals(t *testing.T) {
	for name, c := range map[string]struct {
		fate    fakekernel.Fate
		story   []string
		written bytesByFile
		losses  tracelog.Losses
	}{
		"sent later": {fakekernel.SentLater, []string{"write /m/a x2", "lost 5", "write /m/a"}, bytesByFile{"/m/a": 80}, tracelog.Losses{Events: 5}},
		"left":       {fakekernel.LeftInKernel, []string{"write /m/a x3", "lost 5"}, bytesByFile{"/m/a": 80}, tracelog.Losses{Events: 5}},
		"unattributed": {
			fakekernel.Unattributed, []string{"write /m/a x3", "lost 5"}, bytesByFile{"/m/a": 30, "no file": 50}, tracelog.Losses{Events: 5, Unattributed: 5},
		},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, quiet(t, ""), func(r *rig) {
				r.name("/m/a")
				r.Write("/m/a", 2, 10)
				r.Drop("/m/a", 5, 10, c.fate)
				r.Write("/m/a", 1, 10)
				r.equal("the summary's losses", r.finish(), c.losses)
				r.equal("the footer's losses", r.log.footer.Losses, c.losses)
				r.equal("totals", r.log.written(), c.written)
				r.expectStory(c.story...)
			})
		})
	}
}

func TestEventsThatTheLogRefusedBecomeOneLostEvent(t *testing.T) {
	scripted(t, quiet(t, ""), func(r *rig) {
		r.name("/m/a")
		var began []int64
		for round := range 6 {
			r.log.set(&r.log.full, round == 1 || round == 2 || round == 5)
			began = append(began, time.Now().UnixNano())
			r.Write("/m/a", 100, 1)
			if round == 2 {
				r.Drop("/m/a", 7, 1, fakekernel.SentLater) // a lost event is itself refused
			}
			r.pass(time.Second)
		}
		r.equal("losses", r.finish(), tracelog.Losses{Events: 307})
		r.expectStory("write /m/a x100", "lost 207", "write /m/a x200", "lost 100")
		r.equal("totals", r.log.written(), bytesByFile{"/m/a": 607})
		gap := r.log.events[100]
		r.equal("the span of the first gap", []int64{gap.Start, gap.Start + int64(gap.Duration)}, began[1:3])
	})
}

func TestLogHasNoFooterIfTheKernelsFinalStateCouldNotBeRead(t *testing.T) {
	scripted(t, quiet(t, ""), func(r *rig) {
		r.name("/m/a")
		r.Write("/m/a", 3, 10)
		failure := errors.New("no memory")
		r.kernel.FailOnce("StopTasks", failure)
		_, err := r.capture.Finish()
		r.equal("the error is passed on", errors.Is(err, failure), true)
		r.equal("has a footer", r.log.footer != nil, false)
		r.equal("totals", r.log.written(), bytesByFile{"/m/a": 30})
		r.expectEmptyKernel()
	})
}
