//go:build linux

package slurm_test

import (
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/faults"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func expectNodesInService(t *testing.T) {
	t.Helper()
	expect(t, "nodes out of service", lab.Admin(t, "sinfo", "--noheader", "--list-reasons"), "")
}

// mountLogs mounts on the session's folder "logs", inside the cluster. The script knows it as $1.
func (s session) mountLogs(script string, fuse *faults.FUSE) {
	s.Helper()
	cmd := lab.Command(s, "/", "sh", "-c", script, "sh", s.path("logs"))
	cmd.SysProcAttr.Credential = nil
	if fuse != nil {
		fuse.Lend(cmd)
	}
	lab.Start(s, cmd).Succeed(s)
	s.Cleanup(func() { lab.Admin(s, "umount", "-n", "--lazy", "--no-canonicalize", s.path("logs")) })
	if fuse != nil {
		fuse.Serve(s)
		s.Cleanup(fuse.Abort)
	}
}

func onFUSE(answer syscall.Errno) func(session) {
	return func(s session) { s.mountLogs(faults.MountScript, faults.NewFUSE(s, answer)) }
}

// awaitWriter returns the id, inside the cluster, of the process that has a log open in the session's folder "logs".
func (s session) awaitWriter() string {
	var found string
	harness.Await(s, "the writer", func() bool {
		found = lab.Admin(s, "sh", "-c", `find /proc/[0-9]*/fd -lname "$0/*.iot" 2>/dev/null || true`, s.path("logs"))
		return found != ""
	})
	return strings.Split(found, "/")[2]
}

// signalWriter has the user signal the writer.
func signalWriter(signal string) func(session) {
	return func(s session) { s.run("kill -" + signal + " " + s.awaitWriter()) }
}

// All cases run at once, since several wait until the daemon gives up on their writer.
func TestLogsCannotBeWritten(t *testing.T) {
	const hangs = "its file system hangs, or it was stopped"
	cases := []struct {
		name, flags, cause string
		batch              bool
		before, during     func(session)

		session
		job  string
		srun *harness.Process
	}{
		{name: "hung", cause: hangs, before: onFUSE(faults.Hang)},
		{name: "hung under sbatch", cause: hangs, before: onFUSE(faults.Hang), batch: true},
		// srun waits for whoever holds a task's output.
		{name: "hung with live lines", flags: ",stdout", cause: hangs, before: onFUSE(faults.Hang)},
		{name: "writer stopped", cause: hangs, during: signalWriter("STOP")},
		{name: "writer killed", cause: "their writer was killed by SIGKILL", during: signalWriter("KILL")},
		{name: "unwritable", cause: "permission denied", before: func(s session) { s.run("chmod 555 logs") }},
		{name: "unwritable under sbatch", cause: "permission denied", before: func(s session) { s.run("chmod 555 logs") }, batch: true},
		{name: "full", cause: "no space left on device", before: func(s session) { s.mountLogs(`mount -n -t tmpfs -o size=8k tmpfs "$1"`, nil) }},
		{name: "over quota", cause: "disk quota exceeded", before: onFUSE(syscall.EDQUOT)},
	}
	beside := login(t)
	neighbor := beside.start(`srun -N2 -n2 --iotrace sh -c 'touch ready$SLURM_PROCID; $W await go; exec "$@"' sh ` + writeByRank("out"))
	harness.AwaitFile(t, beside.path("ready1"))

	const work = "$W touch ready + await go + reread data 20000 100 + exit 7"
	for i := range cases {
		c := &cases[i]
		c.session = loginWithData(t)
		if c.run("mkdir logs"); c.before != nil {
			c.before(c.session)
		}
		options := "--iotrace=dir=logs" + c.flags + " -N1 -w " + []string{"n1", "n2"}[i%2]
		if c.batch {
			c.job = c.submit(options+" -o output", "exec "+work)
		} else {
			c.srun = c.start("srun -n2 " + options + " " + work)
		}
		if harness.AwaitFile(t, c.path("ready")); c.during != nil {
			c.during(c.session)
		}
		harness.MakeFile(t, c.dir, "go", 0)
	}
	harness.MakeFile(t, beside.dir, "go", 0)
	neighbor.Succeed(t)
	beside.expectTasks(beside.jobOf(), ranks("0", "out", "n1", "n2")...)

	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := session{t, c.dir, lab}
			if c.batch {
				s.finish(c.job, "FAILED")
				if job := s.run("scontrol show job " + c.job).Stdout; !strings.Contains(job, " ExitCode=7:0") {
					t.Errorf("want the exit code 7:\n%s", job)
				}
				expectOneNotice(t, s.read("output"), c.cause)
				return
			}
			result := c.srun.Wait(t)
			expect(t, "exit status", result.Status.ExitStatus(), 7)
			expectOneNotice(t, result.Stderr, c.cause)
			s.finish(s.jobOf(), "FAILED")
		})
	}
	expectNodesInService(t)
}

func TestDaemonKilledDuringAStep(t *testing.T) {
	s := login(t)
	t.Run("the step runs", func(t *testing.T) {
		srun := s.start("srun -w n1 -N1 -n4 --iotrace $W touch ready{SLURM_PROCID} + await go + write out{SLURM_PROCID} 3 100 + exit 7")
		for _, task := range "0123" {
			harness.AwaitFile(t, s.path("ready"+string(task)))
		}
		lab.KillDaemon(t)
		t.Cleanup(func() { lab.StartDaemon(t) })
		harness.MakeFile(t, s.dir, "go", 0)
		result := srun.Wait(t)
		expect(t, "exit status", result.Status.ExitStatus(), 7)
		expectOneNotice(t, result.Stderr, "logs may be incomplete on n1", "no answer from the daemon", "Connection refused")
		s.finish(s.jobOf(), "FAILED")
		expectNodesInService(t)
	})
	expectTracing(t)
}

// A script takes the daemon's place, to fail between two requests.
func TestOneMessageForAllTasks(t *testing.T) {
	stopDaemon(t)
	for cause, failure := range map[string][]string{"on n1: no answer": nil, "no capture": {"status=error", "message=no capture", ""}} {
		t.Run(cause, func(t *testing.T) {
			listen(t, func(conn net.Conn, op string) {
				if op == "step" || op == "task" {
					say(conn, "status=ok", "output=1", "")
				} else if failure != nil {
					say(conn, failure...)
				}
			})
			harness.Check(t, os.Chmod(lab.Socket, 0o666)) // tasks connect as the user
			s := login(t)
			expectOneNotice(t, s.run("srun -w n1 -N1 -n4 --iotrace true").Stderr, cause)
			s.finish(s.jobOf(), "COMPLETED")
		})
	}
}

func TestSlurmstepdKilled(t *testing.T) {
	s := loginWithData(t)
	srun := s.start(`exec srun -w n2 --iotrace sh -c 'echo $PPID >parent; exec $W reread data 10000 100 + touch ready + await go'`)
	harness.AwaitFile(t, s.path("ready"))
	job := s.jobOf()
	lab.Admin(t, "sh", "-c", `grep -q slurmstepd /proc/$0/comm && kill -KILL $0`, strings.TrimSpace(s.read("parent")))
	harness.MakeFile(t, s.dir, "go", 0)

	logs := harness.Logs(s.path("iotrace-" + job))
	harness.Await(t, "a finished log", func() bool {
		info, err := os.Stat(s.path("iotrace-" + job + "/0/iotrace-0@n2.iot"))
		return err == nil && info.Size() > 0 && logs.Report(t).Complete
	})
	expect(t, "read events", len(logs.Events(t).Under(s.path("data")).Op("read")), 10000)
	// Slurm may not have noticed.
	s.start("scancel " + job).Wait(t)
	_ = srun.Cmd.Process.Kill()
	harness.Await(t, "the end of the job", func() bool { return s.run("sleep 0.1; squeue -h -j "+job).Stdout == "" })
	expectNodesInService(t)
}

func TestBackgroundProcessDoesNotHoldUpTheStep(t *testing.T) {
	t.Parallel()
	s := loginWithData(t)
	// It ends by itself once the folder is gone, unless Slurm ends it with the step.
	result := s.run(`srun -w n1 --iotrace sh -c 'setsid sh -c "touch ready; while [ -e data ]; do sleep 1; done" </dev/null >/dev/null 2>&1 &
		exec $W await ready + reread data 100 100'`)
	dir := s.path("iotrace-" + s.jobOf())
	expect(t, "notices", notices(result.Stderr), []string{"logs are in " + dir})
	expect(t, "reads", harness.Logs(dir).CompleteReport(t).File(s.path("data")).Reads, 100)
}
