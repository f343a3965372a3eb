//go:build linux

package restart

import (
	"flag"
	"fmt"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

var kills = flag.Int("kills", 4, "how many moments of a capture's end to kill the daemon at")

func TestKillWhileACaptureEnds(t *testing.T) {
	const writes, ending = 500, 12 * time.Millisecond // about how long it takes
	tracer := harness.StartDaemon(t, config)
	for i := range *kills {
		delay := ending * time.Duration(i) / time.Duration(*kills)
		j := start(t, tracer, "class=data", fmt.Sprint("say ready + gate + write out ", writes, " 1"))
		j.release(t)
		time.Sleep(delay)
		tracer.Stop(t, syscall.SIGKILL)
		tracer.Restart(t)
		said := j.Succeed(t).Stderr
		leftNothing(t, tracer)

		log := harness.OpenLog(t, j.logs.Only(t))
		recorded, lost := harness.CountWrites(t, log)
		if recorded+lost != writes || log.Damage().Any() {
			t.Errorf("killed after %v: %d recorded and %d lost of %d; %v; the job heard %q", delay, recorded, lost, writes, log.Damage(), said)
		}
	}
}

// The first step of ending a capture is to stop its tasks in the kernel. Threads that exit after it stay in the table
// of threads, and must not keep the next daemon waiting for ever.
func TestKillJustAfterTheTasksWereStopped(t *testing.T) {
	tracer := harness.StartDaemon(t, config)
	j := start(t, tracer, "class=data", "write out 500 1 + say ready + gate")
	tracer.Stop(t, syscall.SIGKILL)

	paths, _ := filepath.Glob(tracer.Pins + "/*/*/maps/tasks")
	if len(paths) != 1 {
		t.Fatalf("want one table of tasks, found %q", paths)
	}
	tasks, err := ebpf.LoadPinnedMap(paths[0], nil)
	harness.Check(t, err)
	defer tasks.Close()
	for slot := range tasks.MaxEntries() {
		entry, err := tasks.LookupBytes(slot)
		harness.Check(t, err)
		clear(entry[:4]) // the field serial of struct task
		harness.Check(t, tasks.Put(slot, entry))
	}

	j.release(t)
	j.Succeed(t)
	tracer.Restart(t)
	leftNothing(t, tracer)
	log := harness.OpenLog(t, j.logs.Only(t))
	if recorded, lost := harness.CountWrites(t, log); recorded+lost != 500 || log.Footer() == nil {
		t.Errorf("%d recorded and %d lost of 500; the footer is %v", recorded, lost, log.Footer())
	}
}
