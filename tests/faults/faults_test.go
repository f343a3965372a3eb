//go:build linux

package faults

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const user = 42100

// job is an ordinary user's `iotrace run`.
type job struct {
	*harness.Process
	dir   string
	logs  harness.Logs
	input io.Writer
}

// start runs a shell line, which knows the workload as $W. With a FUSE, that holds the logs.
func start(t *testing.T, tracer *harness.Tracer, fuse *FUSE, flags, line string) job {
	t.Helper()
	dir := harness.TempDir(t)
	harness.MakeFile(t, dir, "data", 1)
	cmd, logs := tracer.Prepare(t, dir, flags, "sh", "-c", line)
	harness.Check(t, os.Chown(dir, user, user))
	harness.Check(t, os.Chown(string(logs), user, user))
	script := fmt.Sprintf(`shift; echo mounted; exec setpriv --reuid=%d --regid=%[1]d --clear-groups "$@"`, user)
	if fuse != nil {
		fuse.Lend(cmd)
		script = MountScript + " || exit; " + script
	}
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", script, "sh", string(logs)}, cmd.Args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	cmd.Env = append(cmd.Env, "W="+harness.Workload(t))
	input, err := cmd.StdinPipe()
	harness.Check(t, err)
	j := job{harness.Start(t, cmd), dir, logs, input}
	j.AwaitOutput(t, "mounted")
	if fuse != nil {
		fuse.Serve(t)
		t.Cleanup(fuse.Abort)
	}
	return j
}

func (j job) release(t *testing.T) {
	t.Helper()
	_, err := io.WriteString(j.input, "\n")
	harness.Check(t, err)
}

func (j job) expectEnd(t *testing.T, status int, cause string) {
	t.Helper()
	result := j.Wait(t)
	if result.Status.ExitStatus() != status || strings.Count(result.Stderr, "\n") != 1 || !strings.Contains(result.Stderr, cause) {
		t.Errorf("want status %d and one line with %q, got %v and\n%s", status, cause, j.Cmd.ProcessState, result.Stderr)
	}
}

func TestDaemonKilled(t *testing.T) {
	tracer := harness.StartDaemon(t, "")
	j := start(t, tracer, nil, "", "exec $W say ready + gate + reread data 1000 1 + exit 7")
	j.AwaitOutput(t, "ready")
	tracer.Stop(t, syscall.SIGKILL)
	j.release(t)
	j.expectEnd(t, 7, "the log may be unfinished: no daemon answers")
}

func TestBackgroundProcess(t *testing.T) {
	j := start(t, harness.StartDaemon(t, ""), nil, "", "$W await end + touch ended >/dev/null 2>&1 & exec $W reread data 100 1 + exit 7")
	defer func() {
		harness.MakeFile(t, j.dir, "end", 0)
		harness.AwaitFile(t, j.dir+"/ended")
	}()
	j.expectEnd(t, 7, "the log is in")
	if got := j.logs.CompleteReport(t).File(j.dir + "/data").Reads; got != 100 {
		t.Errorf("%d of 100 reads", got)
	}
}

func TestFloodCostsAQuietJobNothing(t *testing.T) {
	const readsInRound, writes = 100000, 40
	tracer := harness.StartDaemon(t, "rings = 1\nring_size = '64KiB'")
	quiet := start(t, tracer, nil, "", fmt.Sprintf(
		"exec $W say ready + gate + write first %d 10 + say first + gate + write second %[1]d 10 + say second + gate", writes))
	quiet.AwaitOutput(t, "ready")
	flood := start(t, tracer, nil, "", fmt.Sprintf("until [ -e end ]; do $W reread data %d 1 + say round; done", readsInRound))
	rounds := func() int { return strings.Count(flood.Stdout(), "round") }
	writeInFlood := func(name string) {
		before := rounds()
		harness.Await(t, "a whole round of the flood", func() bool { return rounds() >= before+2 })
		quiet.release(t)
		quiet.AwaitOutput(t, name)
	}
	writeInFlood("first")
	// With nobody to read it, the flood's ring is certain to be full.
	thaw := tracer.Daemon.Freeze(t)
	writeInFlood("second")
	thaw()
	quiet.release(t)
	quiet.expectEnd(t, 0, "the log is in")
	harness.MakeFile(t, flood.dir, "end", 0)
	flood.Succeed(t)

	report := flood.logs.Report(t)
	if got, want := report.File(flood.dir+"/data").Reads, int64(rounds()*readsInRound); got != want || report.LostEvents == 0 {
		t.Errorf("the flood counts %d of %d reads, and lost %d events", got, want, report.LostEvents)
	}
	if lost := quiet.logs.CompleteReport(t).LostEvents; lost != 0 {
		t.Errorf("the quiet job lost %d events", lost)
	}
	for _, name := range []string{"first", "second"} {
		if got := len(quiet.logs.Events(t).Op("write").Under(quiet.dir + "/" + name)); got != writes {
			t.Errorf("%s has %d of %d write events", name, got, writes)
		}
	}
}

func glob(t *testing.T, tracer *harness.Tracer, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(fmt.Sprintf("/proc/%d/%s", tracer.Daemon.Cmd.Process.Pid, pattern))
	harness.Check(t, err)
	return paths
}

func TestWriterStuckForEver(t *testing.T) {
	tracer := harness.StartDaemon(t, "")
	// A job that stays keeps the programs attached, so the daemon's descriptors can be compared.
	start(t, tracer, nil, "", "exec $W say ready + sleep").AwaitOutput(t, "ready")
	descriptors := len(glob(t, tracer, "fd/*"))

	stuck, freed := NewFUSE(t, Hang), NewFUSE(t, Hang)
	// This is more than the pipe to the writer takes.
	const line = "exec $W reread data 300000 1 + exit 7"
	for _, j := range []job{start(t, tracer, stuck, "", line), start(t, tracer, freed, "", line)} {
		j.expectEnd(t, 7, "its file system hangs")
	}
	if got := len(tracer.Writers(t)); got != 3 {
		t.Fatalf("the daemon has %d writers, want one at work and two that outlast SIGKILL", got)
	}
	freed.Abort()
	harness.Await(t, "a writer to be reaped", func() bool { return len(tracer.Writers(t)) == 2 })
	harness.Await(t, "the descriptors to be closed", func() bool { return len(glob(t, tracer, "fd/*")) <= descriptors })

	// Only its two goroutines refer to a writer's queue once the capture has ended. SIGQUIT lists all that there are.
	daemon := tracer.Daemon
	tracer.Daemon = nil
	harness.Check(t, daemon.Cmd.Process.Signal(syscall.SIGQUIT))
	stacks := daemon.Wait(t).Stderr
	if got := strings.Count(stacks, "created by github.com/hpc-iotrace/iotrace/internal/node/writer."); got != 2 {
		t.Errorf("%d goroutines serve writers, want the two of the one at work:\n%s", got, stacks)
	}
}
