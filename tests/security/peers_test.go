//go:build linux

package security

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestOnlyRootRegistersStepsAndTasks(t *testing.T) {
	tracer, dir := harness.Shared(t), dirOf(t, alice)
	c, other := startClient(t, tracer, alice), startClient(t, tracer, bob)
	for _, uid := range []int{root, alice, bob} {
		refused(t, c.ask(step(uid, 1, dir)...), "only root")
	}
	// Owning a capture gives no such right, and neither do fields that name someone else.
	granted(t, c.ask(run(dir, "uid=0", "gid=0", fmt.Sprint("pid=", other.pid()))...))
	refused(t, c.ask(task(1, other.pid())...), "only root")
	refused(t, c.ask("op=exit", "task=1", "status=0"), "no task 1")
	granted(t, c.ask("op=end"))

	header := harness.OpenLog(t, harness.Logs(dir).Only(t)).Header()
	equal(t, "user and job", []any{header.UID, header.Job}, []any{alice, fmt.Sprint(c.pid())})
}

func TestRunNeedsAProcessThatIsWhollyTheUsers(t *testing.T) {
	refused(t, exchange(t, dial(t, harness.Shared(t), alice), run(dirOf(t, alice))...), "only your own processes")
}

func TestOthersCannotTouchACapture(t *testing.T) {
	tracer, dir := harness.Shared(t), dirOf(t, alice)
	owner, victim := startClient(t, tracer, root), startClient(t, tracer, alice)
	granted(t, owner.ask(step(alice, 77, dir, "flags=class=all")...))
	granted(t, owner.ask(task(0, victim.pid())...))

	stranger, sibling := startClient(t, tracer, bob), startClient(t, tracer, alice)
	for _, c := range []*client{stranger, sibling} {
		claim := []string{"job=77", "step=0", "task=0", "status=9", "callback=forged:1", fmt.Sprint("pid=", owner.pid())}
		refused(t, c.ask(append(claim, "op=exit")...), "no capture")
		refused(t, c.ask(append(claim, "op=output")...), "no capture")
		equal(t, "folder told by end", c.ask(append(claim, "op=end")...).Get("dir"), "")
	}
	for _, action := range []string{"pause", "resume", "mark", "dump"} {
		for _, job := range []string{"77", "78"} { // one that runs, and one that does not
			refused(t, stranger.ask("op=ctl", "action="+action, "job="+job), `no such task of job "`+job+`" is being traced for you`)
		}
	}
	granted(t, victim.ask("op=output", "task=0"))
	refused(t, victim.ask("op=output", "task=0"), "no capture")
	victim.ask("exec", harness.Workload(t), "write", dir+"/file", "3", "10")
	victim.Succeed(t)
	granted(t, owner.ask("op=exit", "task=0", "status=0"))

	logs := harness.Logs(dir + "/iotrace-77")
	events := logs.Events(t)
	equal(t, "bytes written", events.Under(dir+"/file").Op("write").Bytes(), 30)
	equal(t, "marks and callbacks", len(events.Op("mark"))+len(events.Op("lifecycle")), 0)
	logs.CompleteReport(t)
}

func TestReusedProcessIDHandsOverNothing(t *testing.T) {
	if !inside(t, "--pid", "--fork", "--kill-child", "--mount-proc") {
		return
	}
	tracer := harness.StartDaemon(t, smallRings)
	for _, c := range []struct {
		name        string
		first, heir int
		acceptLate  bool
	}{
		{"another user's", alice, bob, false}, {"root's", alice, root, false}, {"the same user's", alice, alice, false},
		{"another user's, before accept", alice, bob, true}, {"the same user's, before accept", alice, alice, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
			harness.Check(t, err)
			socket, dir := os.NewFile(uintptr(fd), "socket"), dirOf(t, c.first)
			thaw := func() {}
			if c.acceptLate {
				thaw = tracer.Daemon.Freeze(t)
			}
			first := startClient(t, tracer, c.first, func(cmd *exec.Cmd) { cmd.ExtraFiles = []*os.File{socket} })
			first.ask("connect")
			pidfd, pidfdErr := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PEERPIDFD)
			if pidfdErr == nil {
				defer unix.Close(pidfd)
			}
			if !c.acceptLate {
				awaitOpenProcess(t, tracer.Daemon.Cmd.Process.Pid, first.pid())
			}
			first.quit()
			startWithID(t, tracer, c.heir, first.pid())
			thaw()

			reply, cause := exchange(t, socket, run(dir)...), "process that connected is gone"
			if c.acceptLate && errors.Is(pidfdErr, unix.ENOPROTOOPT) {
				if cause = "only your own processes"; c.heir == c.first {
					granted(t, reply) // the stated limit of older kernels
					return
				}
			}
			refused(t, reply, cause)
			equal(t, "logs", harness.Logs(dir).Paths(t), nil)
		})
	}
}

func awaitOpenProcess(t *testing.T, daemon, pid int) {
	t.Helper()
	harness.Await(t, "the daemon to accept", func() bool {
		descriptors, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", daemon))
		harness.Check(t, err)
		return slices.ContainsFunc(descriptors, func(link string) bool {
			target, _ := os.Readlink(link)
			return target == fmt.Sprint("/proc/", pid)
		})
	})
}

// startWithID sets the next id of the test's own PID namespace. A new thread may take it first.
func startWithID(t *testing.T, tracer *harness.Tracer, uid, pid int) {
	t.Helper()
	for range 20 {
		harness.Check(t, os.WriteFile("/proc/sys/kernel/ns_last_pid", fmt.Append(nil, pid-1), 0))
		c := startClient(t, tracer, uid)
		if c.pid() == pid {
			return
		}
		c.quit()
	}
	t.Fatalf("no process got the id %d", pid)
}
