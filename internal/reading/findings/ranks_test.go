package findings

import (
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// queue reads 1,024 pieces in that time, with that many requests in progress at once.
func (k *task) queue(depth int, took time.Duration, offset func(i int) int, size int) {
	each := took * time.Duration(depth) / 1024
	for i := range 1024 {
		e := k.read(offset(i), size)
		e.Start, e.Duration = int64(each)*int64(i/depth), each
	}
}

func inOrder(i int) int { return i << 16 }

func TestStakesAreElapsedTime(t *testing.T) {
	at(t, expect(t, "a deep queue", judgeJob(t, 2, func(k *task, _ int) {
		k.wall = 2 * time.Second
		k.queue(32, 700*ms, func(i int) int { return (i + 9) * (i + 9) * 4096 }, 4096)
	}), "random-access")[0], "/s/f", 700*ms)
}

func TestADeepQueueIsNoStraggler(t *testing.T) {
	for _, hidden := range []func(int, *tracelog.Event) bool{nil, hideAll} {
		for _, f := range judgeJob(t, 4, func(k *task, n int) {
			k.hidden, k.wall = hidden, 3*time.Second
			k.queue([]int{256, 1, 1, 1}[n], []time.Duration{200 * ms, 900 * ms, 900 * ms, 900 * ms}[n], inOrder, 1<<16)
		}) {
			if f.ID == straggler {
				t.Errorf("%+v", f)
			}
		}
	}
	f := expect(t, "slow, however deep", judgeJob(t, 4, func(k *task, n int) {
		k.queue(256, []time.Duration{3 * time.Second, 900 * ms, 900 * ms, 900 * ms}[n], inOrder, 1<<16)
	}), straggler)[0]
	at(t, f, "/s/f", 2100*ms)
}

func TestNobodyWaitsForARankThatEndsFirst(t *testing.T) {
	expect(t, "slow but early", judgeJob(t, 4, func(k *task, n int) {
		if e := k.read(0, mib); n == 0 {
			e.Duration = 900 * ms
		} else {
			e.Start = int64(2 * time.Second)
		}
	}))
}

func TestALockGivesOneFinding(t *testing.T) {
	says(t, expect(t, "one rank waits", judgeJob(t, 4, func(k *task, n int) {
		k.do(tracelog.OpLock, "/s/lock").Duration += time.Duration(n/3) * 2 * time.Second
	}), straggler)[0], "waiting for locks", "Hold the lock")
}

func TestAggregatorsAreNotBlamed(t *testing.T) {
	run := func(ranks int, open func(k *task, n int), stack *tracelog.Stack) []analysis.Finding {
		return judgeJob(t, ranks, func(k *task, n int) {
			k.load("libmpi.so.12")
			k.move(tracelog.OpRead, "/s/input", 0, 100000)
			if open(k, n); n%4 == 0 {
				e := k.write(n<<30, 64*mib)
				e.Duration, e.Stack = 900*ms, stack
			}
			k.do(tracelog.OpSync, "/s/f").Duration = 10 * ms
		})
	}
	posix := func(k *task, _ int) { k.do(tracelog.OpOpen, "/s/f") }
	romio := func(k *task, n int) {
		if k.do(tracelog.OpStatfs, "/s/f"); n%4 == 0 {
			posix(k, n)
		}
	}
	hints := func(k *task, n int) {
		if posix(k, n); n == 0 {
			k.do(tracelog.OpOpen, "/etc/romio-hints").Errno = enoent
		}
	}
	expect(t, "one aggregator", run(4, romio, nil))
	expect(t, "one on each node", run(16, romio, nil))
	expect(t, "without statfs", run(4, hints, nil))
	says(t, expect(t, "no MPI-IO", run(4, posix, nil), loneRank)[0], "collective MPI-IO")
	expect(t, "not collective", run(4, romio, &tracelog.Stack{Frames: []tracelog.StackFrame{{Function: "PMPI_File_write_at"}}}), loneRank)
	says(t, expect(t, "no MPI", judgeJob(t, 4, func(k *task, n int) { k.write(0, n/3*64*mib) }), loneRank)[0], "!MPI")
}
