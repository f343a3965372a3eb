package collector_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// kill returns the next collector, not started yet, with what a killed one leaves: the pins, the journal, and the log
// up to its last stored checkpoint.
func (r *rig) kill() *rig {
	next := newRig(r.T, r.kernel.Clone(), r.step)
	journal, err := os.ReadFile(r.journal)
	r.check(errors.Join(err, os.WriteFile(next.journal, journal, 0o600)))
	r.log.Lock()
	defer r.log.Unlock()
	next.log.content, next.log.stored = r.log.stored, r.log.stored
	if tasks := next.kernel.Open(); len(tasks) > 0 {
		next.Task = tasks[0]
	}
	return next
}

// resume continues the capture of the collector before.
func (r *rig) resume(before *rig) {
	saved := collector.Saved{Step: r.step, Tasks: []collector.SavedTask{{
		Journal: r.journal, Checkpoint: r.log.Stored(), OpenLog: func(collector.LogSettings) collector.Log { return r.log },
	}}}
	saved.Rings, saved.Skipped = before.capture.Kernel()
	r.capture = r.collector.Resume([]collector.Saved{saved})[0]
}

func TestOrderlyRestartLosesNothing(t *testing.T) {
	scripted(t, quiet(t, ""), func(r *rig) {
		r.name("/m/a")
		r.Write("/m/a", 3, 10)
		r.check(r.collector.Suspend(r.capture))
		next := r.kill()
		next.Write("/m/a", 4, 10) // while no collector runs
		next.resume(r)
		next.Write("/m/a", 5, 10)
		next.equal("losses", next.finish(), tracelog.Losses{})
		next.expectStory("write /m/a x12")
		next.equal("totals", next.log.written(), bytesByFile{"/m/a": 120})
	})
}

func TestKillIsAccountedForExactly(t *testing.T) {
	scripted(t, quiet(t, ""), func(r *rig) {
		r.name("/m/a")
		r.Write("/m/a", 1, 1) // in the log
		r.pass(time.Second)
		r.log.set(&r.log.lagging, true)
		r.Write("/m/a", 20, 1) // only in the journal's totals
		r.pass(time.Second)
		r.Write("/m/a", 300, 1) // read, and saved nowhere
		r.Drain()
		r.Write("/m/a", 4000, 1) // still in the ring

		next := r.kill()
		next.resume(r)
		next.equal("losses", next.finish(), tracelog.Losses{Events: 320, Unobserved: 300})
		next.expectStory("write /m/a x4001", "lost 320")
		next.equal("totals", next.log.written(), bytesByFile{"/m/a": 4021})
	})
}

// Totals that were given to the log leave the journal at its next compaction. That must wait until the log has stored
// them, however long its file system takes.
func TestJournalKeepsTotalsUntilTheLogHasStoredThem(t *testing.T) {
	scripted(t, quiet(t, "terse"), func(r *rig) {
		r.log.set(&r.log.lagging, true)
		files := r.manyFiles(0)
		r.name("/m/busy")
		const rounds = 600
		for range rounds {
			r.Write("/m/busy", 1, 1)
			r.pass(time.Second)
		}
		next := r.kill()
		next.resume(r)
		next.equal("losses", next.finish(), tracelog.Losses{})
		written := next.log.written()
		next.equal("files, and bytes of the busy one", []int{len(written), int(written["/m/busy"])}, []int{files + 1, rounds})
	})
}

func TestJournalOfABusyTaskStaysSmall(t *testing.T) {
	scripted(t, quiet(t, "terse"), func(r *rig) {
		r.name("/m/a")
		const rounds = 5000
		for range rounds {
			r.Write("/m/a", 1, 1)
			r.pass(time.Second)
		}
		info, err := os.Stat(r.journal)
		if r.check(err); info.Size() > 100<<10 {
			t.Errorf("the journal of one file has %d bytes", info.Size())
		}
		next := r.kill()
		next.resume(r)
		next.finish()
		next.equal("totals", next.log.written(), bytesByFile{"/m/a": rounds})
	})
}

func TestEndThatDidNotReachTheLogIsWrittenByTheNextCollector(t *testing.T) {
	for _, wasOver := range []bool{true, false} {
		scripted(t, quiet(t, ""), func(r *rig) {
			r.log.set(&r.log.lagging, true)
			r.name("/m/a")
			r.Write("/m/a", 3, 10)
			if wasOver {
				r.finish()
			} else {
				r.check(r.capture.Abandon())
			}
			r.collector.Wait()
			next := r.kill()
			next.resume(r)
			next.equal("the capture goes on", next.capture != nil, false)
			next.equal("has a footer", next.log.footer != nil, wasOver)
			next.equal("totals", next.log.written(), bytesByFile{"/m/a": 30})
			next.expectStory("lost 3")
		})
	}
}

func TestCaptureThatCannotBeResumedIsRemovedFromTheKernel(t *testing.T) {
	for cause, spoil := range map[string]func(*rig){
		"no such file": func(r *rig) { r.check(os.Remove(r.journal)) },
		"version 0":    func(r *rig) { r.check(os.WriteFile(r.journal, []byte("of another release"), 0o600)) },
		"no room":      func(r *rig) { r.kernel.FailOnce("ResumeRings", errors.New("no room")) },
	} {
		scripted(t, quiet(t, ""), func(r *rig) {
			next := r.kill()
			spoil(next)
			next.resume(r)
			next.equal("the capture goes on", next.capture != nil, false)
			next.equal("has a footer", next.log.footer != nil, false)
			next.expectEmptyKernel()
			if !strings.Contains(next.errors.String(), cause) {
				t.Errorf("the collector logged %q, and not %q", next.errors, cause)
			}
		})
	}
}
