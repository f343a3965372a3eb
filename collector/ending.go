package collector

import (
	"cmp"
	"time"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// ending is all that the kernel said about a task's end. It is saved in the journal, so that the next daemon can
// finish the log after the kernel has released the task.
type ending struct {
	Footer           tracelog.Footer // without the losses that depend on how much reaches the log
	Operations, Kept int64           // the kernel's own counts of operations and of kept events
	Cut              bool            // the task was still running, so its log gets no footer
}

// outage spans the times at which a collector of the task was killed.
type outage struct{ First, Last int64 }

func (o *outage) widen(first, last int64) { o.First, o.Last = cmp.Or(o.First, first), last }

// finish adds what the kernel still held, ends the log, and returns its losses. It takes mu itself.
func (t *task) finish(final *loader.Remains, skipped int64, spots []tracelog.BlindSpot, complete bool) tracelog.Losses {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.finished = true
	// The totals will count the leftover events, but the kernel has not, so their calls are added to its count.
	end := &ending{Kept: final.Kept, Operations: final.Operations - t.aggregator.calls(), Cut: !complete}
	for i := range final.Events {
		t.addLeftover(&final.Events[i])
	}
	end.Operations += t.aggregator.calls()
	for _, counter := range final.Tallies {
		t.aggregator.count(t.files.get(counter.Name), counter.Op, counter.Rank, counter.Counts)
	}
	losses := tracelog.Losses{UntracedThreads: final.UntracedThreads, Unobserved: skipped + final.Unobserved}
	for _, counter := range final.Unattributed {
		t.aggregator.count(nil, counter.Op, tracelog.None, counter.Counts)
		losses.Unattributed += counter.Calls
	}
	t.releaseHeld(len(t.held))
	exit := cmp.Or(t.Reported, final.Exit)
	if !complete || exit == nil || *exit != (tracelog.Exit{}) {
		t.dump()
	}
	t.notifier.reportRepeats(0)
	t.BlindSpots.addFinal(t.header.Probes, final)
	t.links.markStreams()
	links, unknown := t.links.list()
	t.BlindSpots.add(blindLinks, unknown)
	t.BlindSpots.add(blindFilterLinks, t.Unfollowed)
	end.Footer = tracelog.Footer{End: final.LastExit + t.toWall, Exit: exit, Losses: losses, BlindSpots: t.BlindSpots.list(spots), Links: links}
	if final.Exit == nil || final.Running > 0 {
		end.Footer.End = t.now()
	}
	t.Ending = end
	return t.writeEnding()
}

// writeEnding writes the last events, the totals and the footer.
func (t *task) writeEnding() tracelog.Losses {
	t.finished = true
	t.save(false)
	t.journal.close()
	footer := t.Ending.Footer
	footer.Outline = t.outline.Outline
	// What a killed collector had read but not saved is the difference between the kernel's counts and ours.
	if t.Outage != (outage{}) || t.log.resumed {
		footer.Losses.Unobserved += max(t.Ending.Operations-t.log.Calls-t.aggregator.calls(), 0)
		if missing := t.Ending.Kept - t.log.Accounted - t.Withheld; missing > 0 {
			gap := tracelog.NewEvent(tracelog.OpLost, cmp.Or(t.Outage.First, footer.End))
			gap.Duration, gap.Arg = time.Duration(t.Outage.Last-t.Outage.First), missing
			t.log.add(&gap, nil, missing)
		}
	}
	t.flushTotals()
	footer.Losses.Events = t.log.Lost
	footer.Losses.Unattributed += t.log.Nameless
	t.live.show(t.live.retired)
	t.live.showLosses(footer.Losses)
	if !t.Ending.Cut {
		t.log.putFooter(&footer)
	}
	// The routers of the job's rings may keep a pointer to the task until its other steps end.
	t.files, t.aggregator, t.log, t.recorder = fileTable{}, aggregator{}, taskLog{}, recorder{}
	t.links, t.outline = taskLinks{}, outline{}
	return footer.Losses
}

// suspend flushes the task, and leaves its journal to the next collector. It takes mu itself.
func (t *task) suspend() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.finished = true
	t.releaseHeld(len(t.held))
	t.dump()
	t.notifier.reportRepeats(0)
	t.log.flush(true)
	t.save(true)
	t.journal.close()
}
