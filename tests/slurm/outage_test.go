//go:build linux

package slurm_test

import (
	"slices"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func stopDaemon(t *testing.T) {
	lab.StopDaemon(t)
	t.Cleanup(func() { lab.StartDaemon(t) })
}

// expectTracing checks that the daemon serves a new job.
func expectTracing(t *testing.T) {
	t.Helper()
	s := login(t)
	s.run("srun -N2 -n2 --iotrace " + writeByRank("out"))
	s.expectTasks(s.jobOf(), ranks("0", "out", "n1", "n2")...)
}

func TestNoDaemon(t *testing.T) {
	t.Run("jobs run", func(t *testing.T) {
		stopDaemon(t)
		s := login(t)
		result := s.run("srun -N2 --ntasks-per-node=2 --iotrace " + writeByRank("out"))
		cause := ": no answer from the daemon at " + lab.Socket + ": No such file or directory"
		expect(t, "notices, one a node", slices.Sorted(slices.Values(notices(result.Stderr))),
			[]string{"warning: not tracing on n1" + cause, "warning: not tracing on n2" + cause})

		s.finish(s.submit("--iotrace -w n2 -o output", "$W touch ran"), "COMPLETED")
		expectOneNotice(t, s.read("output"), "not tracing on n2")
		s.expectFiles("job.sh", "out0", "out1", "out2", "out3", "output", "ran")
	})
	expectTracing(t)
}

func TestFrozenDaemon(t *testing.T) {
	t.Run("before the step", func(t *testing.T) {
		lab.SetTimeout(t, "")
		lab.FreezeDaemon(t)
		result := login(t).run("srun -w n1 -N1 -n4 --iotrace $W say ran")
		expect(t, "standard output", result.Stdout, "ran\nran\nran\nran\n")
		expectOneNotice(t, result.Stderr, "not tracing on n1", "timed out")
	})

	s := login(t)
	t.Run("during the step", func(t *testing.T) {
		lab.SetTimeout(t, "8")
		srun := s.start("srun -w n2 -N1 -n4 --iotrace $W say ready + await go + write out{SLURM_PROCID} 3 100")
		srun.AwaitOutput(t, "ready")
		lab.FreezeDaemon(t)
		harness.MakeFile(t, s.dir, "go", 0)
		expectOneNotice(t, srun.Succeed(t).Stderr, "logs may be incomplete on n2", "timed out")
	})
	// Once it thaws, it finishes the logs of the step that gave up on it.
	logs := harness.Logs(s.path("iotrace-" + s.jobOf()))
	expectTracing(t)
	harness.Await(t, "finished logs", func() bool { return logs.Report(t).Complete })
	expect(t, "bytes written", logs.Report(t).File(s.path("out3")).BytesWritten, 300)
}
