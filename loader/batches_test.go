// This test loads programs, so it needs root. The race detector's run of the unit tests does not have it.

//go:build linux && !race

package loader

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// writeCounter counts the events that are writes.
type writeCounter struct {
	discard
	writes int
}

func (c *writeCounter) Events(events []Event) {
	for _, e := range events {
		if e.Op == tracelog.OpWrite {
			c.writes++
		}
	}
}

// Two steps can end at the same moment, and then flush one processor's batch from there and from another processor.
func TestFlushesAtTheSameTimeDeliverEachEventOnce(t *testing.T) {
	const rounds, writes = 2000, 24 // fewer than fill a batch
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	tracer, err := Load(Config{Disable: OptionalProbes()})
	check(err)
	defer tracer.Close()
	sink := new(writeCounter)
	rings, err := tracer.OpenRings(1, 32<<20, func() Sink { return sink }) // room for every event
	check(err)
	defer rings.Close()
	task, err := tracer.OpenTask(TaskSettings{Rings: rings})
	check(err)

	// dd makes one write for each byte that it is given.
	dd := exec.Command("dd", "bs=1", "of="+t.TempDir()+"/out")
	input, err := dd.StdinPipe()
	check(err)
	defer input.Close()
	check(dd.Start())
	process, err := os.Open(fmt.Sprint("/proc/", dd.Process.Pid))
	check(err)
	defer process.Close()
	var allowed unix.CPUSet
	check(unix.SchedGetaffinity(0, &allowed))
	here, there := firstAndLast(&allowed)
	check(errors.Join(task.Adopt(process, Now), unix.SchedSetaffinity(dd.Process.Pid, here)))

	flush := func() error { return tracer.flushBatches(func(int) bool { return true }) }
	var round atomic.Int64
	var group errgroup.Group
	goOn := func(cpu *unix.CPUSet, run func() error) {
		group.Go(func() error {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			return errors.Join(unix.SchedSetaffinity(0, cpu), run(), unix.SchedSetaffinity(0, &allowed))
		})
	}
	goOn(here, func() (err error) {
		defer round.Store(-1)
		for i := range rounds {
			_, writeErr := input.Write(make([]byte, writes))
			_, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // to dd
			round.Add(1)
			// The other flush takes an unknown time to arrive, so each round waits a little longer for it.
			for start := time.Now(); time.Since(start) < time.Duration(i%200)*100*time.Nanosecond; {
				continue
			}
			err = errors.Join(err, writeErr, flush())
		}
		return err
	})
	goOn(there, func() (err error) {
		for done := int64(0); done >= 0; {
			if now := round.Load(); now != done {
				done, err = now, errors.Join(err, flush())
			}
		}
		return err
	})
	check(errors.Join(group.Wait(), input.Close(), dd.Wait(), tracer.CloseTasks(task), rings.Drain()))
	if sink.writes != rounds*writes {
		t.Errorf("%d writes gave %d events", rounds*writes, sink.writes)
	}
}

func firstAndLast(cpus *unix.CPUSet) (first, last *unix.CPUSet) {
	for cpu, left := 0, cpus.Count(); left > 0; cpu++ {
		if cpus.IsSet(cpu) {
			last = new(unix.CPUSet)
			last.Set(cpu)
			first, left = cmp.Or(first, last), left-1
		}
	}
	return first, last
}
