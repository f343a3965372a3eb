//go:build linux

package capture

import (
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// writesByThread is the sink of one ring.
type writesByThread map[int32]int

func (writesByThread) Name(*loader.Name)   {}
func (writesByThread) Stack(*loader.Stack) {}
func (writesByThread) Tally(*loader.Tally) {}

func (w writesByThread) Events(events []loader.Event) {
	for _, e := range events {
		if e.Op == tracelog.OpWrite {
			w[e.TID]++
		}
	}
}

func TestThreadsOfOneTaskSpreadOverAllRings(t *testing.T) {
	const ringCount, threads, writes = 8, 64, 100
	harness.RequireRoot(t)
	tracer, err := loader.Load(loader.Config{})
	harness.Check(t, err)
	defer tracer.Close()
	var sinks []writesByThread
	rings, err := tracer.OpenRings(ringCount, 1<<20, func() loader.Sink {
		sinks = append(sinks, writesByThread{})
		return sinks[len(sinks)-1]
	})
	harness.Check(t, err)
	task, err := tracer.OpenTask(loader.TaskSettings{Rings: rings})
	harness.Check(t, err)

	cmd := exec.Command(harness.Workload(t), "gated-threads", strconv.Itoa(threads), harness.TempDir(t)+"/", strconv.Itoa(writes), "1")
	gate, err := cmd.StdinPipe()
	harness.Check(t, err)
	workload := harness.Start(t, cmd)
	workload.AwaitOutput(t, "ready")
	process, err := os.Open("/proc/" + strconv.Itoa(cmd.Process.Pid))
	harness.Check(t, err)
	defer process.Close()
	harness.Check(t, task.Adopt(process, loader.Now))
	_, err = gate.Write([]byte{0})
	harness.Check(t, err)
	workload.Succeed(t)
	harness.Check(t, tracer.CloseTasks(task))
	harness.Check(t, rings.Drain())
	harness.Check(t, rings.Close())

	seen := 0
	for ring, sink := range sinks {
		// Go's own threads take turns too, so the shares are only about equal.
		if len(sink) == 0 || len(sink) > 2*threads/ringCount {
			t.Errorf("ring %d of %d serves %d of %d threads", ring, ringCount, len(sink), threads)
		}
		for tid, count := range sink {
			if seen++; count != writes {
				t.Errorf("ring %d has %d of thread %d's %d writes", ring, count, tid, writes)
			}
		}
	}
	if seen != threads {
		t.Errorf("saw %d of %d threads", seen, threads)
	}
}
