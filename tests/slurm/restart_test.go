//go:build linux

package slurm_test

import (
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// Task 0 ends while there is no daemon, and task 1 after the next has come.
func TestStepOutlastsItsDaemon(t *testing.T) {
	s := login(t)
	srun := s.start(`srun -w n1 -N1 -n2 --iotrace sh -c 'exec $W say ready + await go$SLURM_PROCID + write out$SLURM_PROCID $((SLURM_PROCID + 1)) 1000'`)
	srun.AwaitOutput(t, "ready\nready")
	lab.StopDaemon(t)
	harness.MakeFile(t, s.dir, "go0", 0)
	harness.Await(t, "the warning", func() bool { return len(notices(srun.Stderr())) > 0 })
	lab.StartDaemon(t)
	harness.MakeFile(t, s.dir, "go1", 0)

	if said := notices(srun.Succeed(t).Stderr); len(said) != 2 || said[1] != "logs are in "+s.path("iotrace-"+s.jobOf()) {
		t.Errorf("want the warning, and where the logs are; got %q", said)
	}
	s.expectTasks(s.jobOf(), ranks("0", "out", "n1", "n1")...)
}
