package collector

import (
	"cmp"
	"time"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// ending is a task's footer, but for what depends on how much reaches the log, and the kernel's own counts.
type ending struct {
	Footer           tracelog.Footer
	Operations, Kept int64
	Cut              bool // the task was still at work, so its log gets no footer
}

// outage spans the times at which a collector of the task died.
type outage struct{ First, Last int64 }

func (o *outage) widen(first, last int64) { o.First, o.Last = cmp.Or(o.First, first), last }

// finish ends the log, and returns its losses.
func (t *task) finish(remains *loader.Remains, skipped int64, whole bool) tracelog.Losses {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.finished = true
	// The kernel did not count the leftovers, which the totals do.
	end := &ending{Kept: remains.Kept, Operations: remains.Operations - t.totals.calls(), Cut: !whole}
	for i := range remains.Events {
		t.addLeftover(&remains.Events[i])
	}
	end.Operations += t.totals.calls()
	for i := range remains.Tallies {
		t.addTally(&remains.Tallies[i])
	}
	losses := tracelog.Losses{UntracedThreads: remains.UntracedThreads, Unobserved: skipped + remains.Unobserved}
	for _, tally := range remains.Unattributed {
		t.count(nil, tally.Op, tracelog.None, tally.Counts)
		losses.Unattributed += tally.Calls
	}
	exit := cmp.Or(t.reported, remains.Exit)
	if !whole || exit == nil || *exit != (tracelog.Exit{}) {
		t.dump()
	}
	t.tellRepeats(0)
	t.blindSpots.addRemains(t.header.Probes, remains)
	end.Footer = tracelog.Footer{End: remains.LastExit + t.toWall, Exit: exit, Losses: losses, BlindSpots: t.blindSpots.list()}
	if remains.Exit == nil || remains.Running > 0 {
		end.Footer.End = t.now()
	}
	t.ending = end
	return t.conclude()
}

// conclude writes the rest of the log.
func (t *task) conclude() tracelog.Losses {
	t.finished = true
	t.save(false)
	t.journal.close()
	footer := t.ending.Footer
	// The kernel's counts show what died with a collector, or on its way to the log.
	if t.outage != (outage{}) || t.log.resumed {
		footer.Losses.Unobserved += max(t.ending.Operations-t.log.Calls-t.totals.calls(), 0)
		if missing := t.ending.Kept - t.log.Accounted - t.withheld; missing > 0 {
			gap := tracelog.NewEvent(tracelog.OpLost, cmp.Or(t.outage.First, footer.End))
			gap.Duration, gap.Arg = time.Duration(t.outage.Last-t.outage.First), missing
			t.log.add(&gap, missing)
		}
	}
	t.retireTotals()
	footer.Events, footer.Losses.Events = t.log.Events, t.log.Lost
	footer.Losses.Unattributed += t.log.Nameless
	t.show(t.live.retired)
	t.showLosses(footer.Losses)
	if !t.ending.Cut {
		t.log.putFooter(&t.header, &footer)
	}
	// The rings of the job's other steps may keep the task itself for a while.
	t.files, t.totals, t.log, t.recorder = fileTable{}, totals{}, log{}, recorder{}
	return footer.Losses
}
