package daemon

import (
	"errors"
	"os"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/fakekernel"
	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestAStepEndsWithItsLastTask(t *testing.T) {
	r := newRig(t, "")
	r.must(r.step(""))
	first, second := r.task(0), r.task(1)
	first.Write("/data/f", 3, 10)
	second.Write("/data/f", 2, 10)
	second.Drop("/data/f", 5, 10, fakekernel.LeftInKernel)

	r.equal("the folder in the first reply", r.exit(0).Get("dir"), "")
	last := r.must(r.ask(0, "exit task=1 status=%d", 3<<8))
	r.equal("the folder in the last reply", last.Get("dir"), r.dir+"/logs")
	r.equal("its message", last.Get("message"), "n1: 5 events were lost; the totals still count them")
	r.expectLog("logs/0/0*", writes{events: 3, bytes: 30, finished: true})
	log := r.expectLog("logs/0/1*", writes{events: 2, lost: 5, bytes: 70, finished: true})
	r.equal("the exit", *log.Footer().Exit, tracelog.Exit{Code: 3})
	r.refused(r.ask(0, "exit task=1 status=0"), "no capture")
}

func TestOnlyRootRegistersStepsAndTasks(t *testing.T) {
	r := newRig(t, "")
	r.refused(r.ask(r.uid, "step job=7 step=0 host=n1 cwd=/ uid=0 gid=0"), "only root")
	r.must(r.step(""))
	r.refused(r.ask(r.uid, "task task=0 pid=%d", r.process()), "only root")
	r.refused(r.ask(r.uid, "exit task=0 status=0"), "no capture")
	r.refused(r.step(""), "already owns a capture")
}

func TestAStepWithoutRingsLeavesNothingBehind(t *testing.T) {
	r := newRig(t, "")
	r.kernel.FailOnce("OpenRings", errors.New("no memory for rings"))
	r.refused(r.step(""), "no memory for rings")
	r.equal("saved state", r.glob("socket.state/*"), []string(nil))
	r.equal("accounts", len(r.daemon.limits.accounts), 0)
	r.must(r.step(""))
}

// The limit has room for one task's flight recorder, so a charge that was not undone would refuse the second try.
func TestATaskThatCannotBeTracedIsRolledBack(t *testing.T) {
	for _, method := range []string{"OpenTask", "Adopt"} {
		t.Run(method, func(t *testing.T) {
			r := newRig(t, "rings = 1\nring_size = \"32m\"\nlimits.memory = \"128m\"")
			r.must(r.step("last=100000"))
			r.kernel.FailOnce(method, errors.New("the table is full"))
			r.refused(r.ask(0, "task task=0 pid=%d", r.process()), "the table is full")
			r.equal("tasks in the kernel", len(r.kernel.Open()), 0)
			r.equal("saved state of the task", r.glob("socket.state/*/0.*"), []string(nil))

			r.task(0).Write("/data/f", 4, 10)
			r.refused(r.ask(0, "task task=1 pid=%d", r.process()), "limits.memory")
			r.exit(0)
			r.expectLog("logs/0/*", writes{bytes: 40, finished: true})
		})
	}
}

func TestAStepDoesNotWaitForATaskThatWasRefused(t *testing.T) {
	r := newRig(t, "")
	r.must(r.step(""))
	r.task(0)
	r.kernel.FailOnce("Adopt", errors.New("the table is full"))
	r.refused(r.ask(0, "task task=1 pid=%d", r.process()), "the table is full")
	r.refused(r.ask(0, "task task=0 pid=%d", r.process()), "already registered")
	r.equal("the folder in the reply", r.exit(0).Get("dir"), r.dir+"/logs")
}

func TestOnlyItsUserAndRootControlAJob(t *testing.T) {
	r := newRig(t, "")
	r.must(r.step(""))
	task := r.task(0)
	r.refused(r.ask(r.uid+1, "ctl action=pause job=7"), "no such task")
	task.Write("/data/f", 1, 10)
	r.must(r.ask(r.uid, "ctl action=pause job=7"))
	task.Write("/data/f", 10, 10)
	r.must(r.ask(0, "ctl action=resume job=7"))
	task.Write("/data/f", 2, 10)
	r.exit(0)
	r.expectLog("logs/0/*", writes{events: 3, bytes: 130, finished: true})
}

func TestTheWriterEnforcesTheCapAndTellsTheKernel(t *testing.T) {
	for _, format := range []string{"binary", "text", "jsonl"} {
		t.Run(format, func(t *testing.T) {
			const limit, totalsAndFooter = 64 << 10, 8 << 10
			r := newRig(t, "")
			r.must(r.step("max=64k,format=" + format))
			task, calls := r.task(0), int64(0)
			harness.Await(t, "the kernel to stop sending events", func() bool {
				for range 1000 {
					calls++
					e := task.Call(tracelog.OpWrite, "/data/f", 1)
					e.Offset = calls * calls * calls % 1_000_003 // so that the binary format cannot compress it away
					task.Do(e)
				}
				task.Drain()
				return !task.SendsEvents(fakekernel.ID("/data/f"))
			})
			r.exit(0)
			path := r.glob("logs/0/*")[0]
			info, err := os.Stat(path)
			harness.Check(t, err)
			if info.Size() < limit*3/4 || info.Size() > limit+totalsAndFooter {
				t.Errorf("the log has %d bytes", info.Size())
			}
			events, _ := harness.CountWrites(t, harness.OpenLog(t, path))
			r.expectLog("logs/0/*", writes{events: events, bytes: calls, finished: true})
		})
	}
}
