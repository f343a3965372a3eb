//go:build linux

package slurm_test

import (
	"syscall"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// readThenSleep stops at the point where a test ends it.
const readThenSleep = "$W reread data 10000 100 + touch ready + sleep"

// stubborn outlasts the SIGTERM that Slurm sends first.
const stubborn = `sh -c 'trap "" TERM; $W reread data 10000 100; touch ready; exec sleep 600'`

func TestTimeLimit(t *testing.T) {
	t.Parallel()
	s := loginWithData(t)
	job := s.submit("--iotrace -w n1 --time=5", "exec "+readThenSleep)
	harness.AwaitFile(t, s.path("ready"))
	// The shortest limit is a minute, but the end can be moved. Slurm looks for such jobs every 30 s.
	lab.Admin(t, "scontrol", "update", "job="+job, "EndTime=now+2")
	s.finish(job, "TIMEOUT")
	s.expectEnded("iotrace-"+job+"/batch/iotrace-0@n1.iot", syscall.SIGTERM)
}

func TestScancel(t *testing.T) {
	t.Parallel()
	s := loginWithData(t)
	job := s.submit("--iotrace -w n1", "exec "+readThenSleep)
	harness.AwaitFile(t, s.path("ready"))
	s.run("scancel " + job)
	s.finish(job, "CANCELLED")
	s.expectEnded("iotrace-"+job+"/batch/iotrace-0@n1.iot", syscall.SIGTERM)
}

func TestScancelOfATaskThatMustBeKilled(t *testing.T) {
	t.Parallel()
	s := loginWithData(t)
	srun := s.start("exec srun --iotrace -w n2 " + stubborn)
	harness.AwaitFile(t, s.path("ready"))
	job := s.jobOf()
	s.run("scancel " + job)
	// srun may give up on such a task before Slurm has killed it.
	srun.Wait(t)
	s.finish(job, "CANCELLED")
	s.expectEnded("iotrace-"+job+"/0/iotrace-0@n2.iot", syscall.SIGKILL)
}

func TestTaskIsKilled(t *testing.T) {
	t.Parallel()
	s := loginWithData(t)
	s.start("srun --iotrace -w n2 $W reread data 10000 100 + kill 9").Wait(t)
	s.expectEnded("iotrace-"+s.jobOf()+"/0/iotrace-0@n2.iot", syscall.SIGKILL)
}

func TestProgramCannotStart(t *testing.T) {
	t.Parallel()
	s := login(t)
	result := s.start("srun --iotrace -w n1 ./missing").Wait(t)
	_, footer := readLog(t, s.path("iotrace-"+s.jobOf()+"/0/iotrace-0@n1.iot"))
	expect(t, "the end", footer.Exit, &tracelog.Exit{Code: result.Status.ExitStatus()})
}

func TestRequeueKeepsTheFirstLog(t *testing.T) {
	t.Parallel()
	s := loginWithData(t)
	job := s.submit("--iotrace -w n1 --requeue", "[ -e ready ] || exec "+readThenSleep, "$W reread data 5 100")
	harness.AwaitFile(t, s.path("ready"))
	s.requeue(job)

	dir := "iotrace-" + job
	s.expectLogs(dir, "batch/iotrace-0@n1.iot", "batch/iotrace-0@n1.1.iot")
	s.expectEnded(dir+"/batch/iotrace-0@n1.iot", syscall.SIGTERM)
	second := harness.Logs(s.path(dir + "/batch/iotrace-0@n1.1.iot")).CompleteReport(t)
	expect(t, "reads of the second run", second.File(s.path("data")).Reads, 5)
}

// requeue has a running job begin again, and waits until that attempt has succeeded.
func (s session) requeue(job string) {
	s.Helper()
	s.run("scontrol requeue " + job)
	harness.Await(s, "the requeued job", func() bool { return s.run("sleep 0.1; squeue -h -o %T -j "+job).Stdout == "PENDING\n" })
	// Slurm would hold it for two minutes. A node refuses a job in the second in which it ended it.
	lab.Admin(s, "scontrol", "update", "job="+job, "StartTime=now+2")
	s.finish(job, "COMPLETED")
}

func loginWithData(t *testing.T) session {
	s := login(t)
	harness.MakeFile(t, s.dir, "data", 100)
	return s
}

// expectEnded checks that a finished log holds all 10,000 reads, and names the signal.
func (s session) expectEnded(name string, signal syscall.Signal) {
	s.Helper()
	log := harness.Logs(s.path(name))
	expect(s, "bytes read", log.CompleteReport(s).File(s.path("data")).BytesRead, 10000*100)
	expect(s, "read events", len(log.Events(s).Under(s.path("data")).Op("read")), 10000)
	_, footer := readLog(s.T, s.path(name))
	expect(s, "the end", footer.Exit, &tracelog.Exit{Signal: int(signal)})
}
