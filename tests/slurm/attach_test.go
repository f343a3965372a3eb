//go:build linux

package slurm_test

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func iotrace(t harness.T, command string) string {
	return harness.Iotrace(t) + " " + command + " --socket " + lab.Socket + " "
}

func awaitMessage(t *testing.T, p *harness.Process, text string) {
	t.Helper()
	harness.Await(t, text, func() bool { return p.Ended() || strings.Contains(p.Stderr(), text) })
	if !strings.Contains(p.Stderr(), text) {
		t.Fatalf("want %q, got %q", text, p.Stderr())
	}
}

// The work is done by children that began, and opened their files, before anything was traced.
func TestAttachTracesARunningJobUntilInterrupted(t *testing.T) {
	t.Parallel()
	s := login(t)
	srun := s.start(`srun -N2 -n2 sh -c '$W hold out$SLURM_PROCID 9 + write-fd 9 5 1000 + say ready + await go +\
		write-fd 9 $((SLURM_PROCID + 1)) 1000 + say done + await end + write-fd 9 7 1000; true'`)
	srun.AwaitOutput(t, "ready\nready")
	job := s.jobOf()
	attach := s.start("exec " + iotrace(t, "attach") + job)
	awaitMessage(t, attach, "on n1")
	awaitMessage(t, attach, "on n2")

	if second := s.start(iotrace(t, "attach") + job).Wait(t); second.Status == 0 || !strings.Contains(second.Stderr, "already attached") {
		t.Errorf("a second attach: %+v", second)
	}
	stranger := lab.Command(t, "/", "sh", "-c", iotrace(t, "attach")+job)
	stranger.SysProcAttr.Credential = &syscall.Credential{Uid: lab.User.UID + 7, Gid: lab.User.GID}
	if result := lab.Start(t, stranger).Wait(t); result.Status == 0 || !strings.Contains(result.Stderr, "no step of job") {
		t.Errorf("another user's attach: %+v", result)
	}

	harness.MakeFile(t, s.dir, "go", 0)
	srun.AwaitOutput(t, "done\ndone")
	harness.Check(t, attach.Cmd.Process.Signal(syscall.SIGINT))
	if said := attach.Succeed(t).Stderr; !strings.HasSuffix(said, "logs are in "+s.path("iotrace-"+job)+"\n") {
		t.Errorf("attach said %q", said)
	}
	harness.MakeFile(t, s.dir, "end", 0)
	expect(t, "what the job heard", notices(srun.Succeed(t).Stderr), nil)
	s.expectTasks(job, ranks("0", "out", "n1", "n2")...)
}

func TestAttachShowsWhatAJobIsStuckIn(t *testing.T) {
	t.Parallel()
	s := login(t)
	holder, err := os.Open(harness.MakeFile(t, s.dir, "lock", 0))
	harness.Check(t, err)
	defer holder.Close()
	harness.Check(t, unix.Flock(int(holder.Fd()), unix.LOCK_EX))
	job := s.submit("-w n1", "mkfifo fifo", "cat fifo &", "$W wait-for-lock lock", "echo >fifo")
	harness.Await(t, "both calls", func() bool {
		s.start("rm -rf stuck; " + iotrace(t, "attach") + job + ".batch --duration 100ms -o stuck").Wait(t)
		_, err := os.Stat(s.path("stuck"))
		return err == nil && strings.Count(harness.Logs(s.path("stuck")).Read(t, "cat", "--op", "lock,open").Stdout, "in_flight") == 2
	})
	stuck := map[string]string{}
	for line := range strings.Lines(harness.Logs(s.path("stuck")).Read(t, "cat", "--format", "jsonl", "--op", "lock,open").Stdout) {
		var e struct {
			Call, Path string
			InFlight   bool `json:"in_flight"`
		}
		// An early attach also sees the opens with which the programs start.
		if harness.Check(t, json.Unmarshal([]byte(line), &e)); e.InFlight {
			stuck[e.Call] = e.Path
		}
	}
	expect(t, "calls in flight", stuck, map[string]string{"flock": s.path("lock"), "openat": s.path("fifo")})
	harness.Check(t, holder.Close())
	s.finish(job, "COMPLETED")
}

func TestRootAttachesToLaterStepsUntilTheJobEnds(t *testing.T) {
	t.Parallel()
	s := login(t)
	job := s.submit("-w n2", "$W touch ready + await go", "srun $W await go2 + write out0 1 1000")
	harness.AwaitFile(t, s.path("ready"))
	cmd := lab.Command(t, s.dir, "sh", "-c", iotrace(t, "attach")+job)
	cmd.SysProcAttr.Credential = nil
	attach := lab.Start(t, cmd)
	awaitMessage(t, attach, job+".batch")
	harness.MakeFile(t, s.dir, "go", 0)
	awaitMessage(t, attach, job+".0")
	harness.MakeFile(t, s.dir, "go2", 0)
	attach.Succeed(t)
	logs := harness.Logs(s.path("iotrace-" + job))
	expect(t, "logs", len(logs.Paths(t)), 2)
	expect(t, "bytes written", logs.CompleteReport(t).File(s.path("out0")).BytesWritten, 1000)
}

func TestAttachFromAStepOfTheJobEndsWithTheOthers(t *testing.T) {
	t.Parallel()
	s := login(t)
	s.run(`salloc -w n1 sh -c 'srun --overlap $W touch ready + await go + write out0 1 1000 &
		$W await ready; srun --overlap ` + iotrace(t, "attach") + `$SLURM_JOB_ID 2>said &
		until grep -qs tracing said; do sleep 0.1; done; touch go; wait'`)
	s.expectTasks(s.jobOf(), ranks("0", "out", "n1")...)
}

func TestRunTakesItsIDsFromSlurm(t *testing.T) {
	t.Parallel()
	s := login(t)
	result := s.run("srun -N2 --ntasks-per-node=2 " + iotrace(t, "run") + "-- " + writeByRank("out"))
	s.expectTasks(s.jobOf(), ranks("0", "out", "n1", "n1", "n2", "n2")...)
	expect(t, "notices", len(notices(result.Stderr)), 1)

	s = login(t)
	job := s.submit("-w n2", iotrace(t, "run")+"-- $W write out0 1 1000")
	s.finish(job, "COMPLETED")
	s.expectTasks(job, ranks("batch", "out", "n2")...)
}
