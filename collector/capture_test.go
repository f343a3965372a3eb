package collector_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestInterleavedTasksGetTheirOwnRecords(t *testing.T) {
	scripted(t, quiet(t, ""), func(r *rig) {
		otherLog := new(memoryLog)
		r.check(r.capture.Add(r.spec(1, otherLog, "")))
		other := r.kernel.Open()[1]
		r.name("/m/a")
		for range 50 {
			r.Write("/m/a", 1, 1)
			other.Write("/m/a", 2, 10)
		}
		r.finish()
		r.equal("first task", r.log.written(), bytesByFile{"/m/a": 50})
		r.equal("second task, which never got the name", otherLog.written(), bytesByFile{"lost name": 1000})
	})
}

func TestTaskThatCannotBeAddedLeavesNothing(t *testing.T) {
	for _, method := range []string{"OpenTask", "Adopt"} {
		scripted(t, quiet(t, ""), func(r *rig) {
			failure, log, journal := errors.New("refused"), new(memoryLog), r.journal+".1"
			r.kernel.FailOnce(method, failure)
			r.equal(method+" fails", errors.Is(r.capture.Add(r.spec(1, log, journal)), failure), true)
			_, err := os.Stat(journal)
			r.equal("journal, log and tasks", []any{err == nil, log.checkpoint.Started, len(r.kernel.Open())}, []any{false, false, 1})

			r.check(r.capture.Add(r.spec(1, log, journal)))
			r.finish()
			r.equal("the second try has a footer", log.footer != nil, true)
		})
	}
}

func TestStepsOfAJobShareRings(t *testing.T) {
	scripted(t, quiet(t, ""), func(r *rig) {
		second, err := r.collector.Open(r.step)
		r.check(err)
		_, rings := r.kernel.Held()
		r.equal("sets of rings", rings, 1)
		_, err = second.Finish()
		r.check(err)

		r.kernel.FailOnce("OpenRings", unix.ENOMEM)
		_, err = r.collector.Open(collector.Step{Job: "2"})
		r.equal("another job needs its own", errors.Is(err, unix.ENOMEM), true)

		r.name("/m/a")
		r.Write("/m/a", 1, 1)
		r.finish()
		r.expectStory("write /m/a")
	})
}

func TestHungCallIsLoggedOnceAndCountedOnce(t *testing.T) {
	scripted(t, quiet(t, ""), func(r *rig) {
		r.name("/m/a")
		r.Block(r.Call(tracelog.OpWrite, "/m/a", 10))
		r.pass(9 * time.Second)
		r.expectStory()
		r.pass(2 * time.Second)
		r.expectStory("write /m/a in flight")
		r.pass(time.Minute)
		r.Unblock()
		r.finish()
		r.expectStory("write /m/a in flight", "write /m/a")
		r.equal("totals", r.log.written(), bytesByFile{"/m/a": 10})
	})
}

func TestMarksFollowWhatWasStillInTheRings(t *testing.T) {
	scripted(t, quiet(t, ""), func(r *rig) {
		r.name("/m/a")
		for _, kind := range []int64{tracelog.MarkPause, tracelog.MarkResume} {
			r.Write("/m/a", 2, 1)
			reached, err := r.capture.Control(collector.AllTasks, kind, "")
			r.check(err)
			r.equal("tasks reached", reached, 1)
		}
		r.Write("/m/a", 1, 1)
		r.equal("losses", r.finish(), tracelog.Losses{})
		r.expectStory("write /m/a x2", "mark x2", "write /m/a")
		r.equal("totals", r.log.written(), bytesByFile{"/m/a": 5})
	})
}

func TestFlightRecorderIsWrittenOnlyOnTrouble(t *testing.T) {
	for name, c := range map[string]struct {
		errno unix.Errno
		exit  tracelog.Exit
		story []string
	}{
		"no trouble":     {errno: unix.ENOENT},
		"a full disk":    {errno: unix.ENOSPC, story: []string{"write /m/a x2", "read /m/a"}},
		"a failing exit": {exit: tracelog.Exit{Code: 1}, story: []string{"write /m/a", "read /m/a", "write /m/a"}},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, quiet(t, "last=3"), func(r *rig) {
				r.name("/m/a")
				r.Write("/m/a", 100, 1)
				read := r.Call(tracelog.OpRead, "/m/a", 0)
				read.Errno = tracelog.Errno(c.errno)
				r.Do(read)
				r.Write("/m/a", 1, 1)
				r.capture.Exited(0, c.exit)
				r.equal("losses", r.finish(), tracelog.Losses{})
				r.expectStory(c.story...)
				r.equal("totals", r.log.written(), bytesByFile{"/m/a": 101})
			})
		})
	}
}

func TestRepeatedErrorIsReportedOnceAnIntervalAndNoneIsLeftOut(t *testing.T) {
	step := quiet(t, "")
	step.Notices = collector.Notices{Threshold: collector.SeverityWarning, Interval: time.Minute}
	scripted(t, step, func(r *rig) {
		r.name("/m/a")
		for range 90 {
			for _, errno := range []unix.Errno{unix.ENOSPC, unix.ENOENT} { // the second is below the threshold
				e := r.Call(tracelog.OpWrite, "/m/a", 0)
				e.Errno = tracelog.Errno(errno)
				r.Do(e)
			}
			r.pass(time.Second)
		}
		r.finish()
		var counts []int64
		for _, e := range r.log.events {
			if e.Op == tracelog.OpNotice {
				counts = append(counts, e.Arg)
			}
		}
		r.equal("occurrences in each notice", counts, []int64{1, 60, 29})
	})
}
