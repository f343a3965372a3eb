//go:build linux

package security

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// privateSyslog gives the test's own mount namespace a /dev of its own, and listens at /dev/log there.
func privateSyslog(t *testing.T) net.PacketConn {
	t.Helper()
	dev := harness.TempDir(t)
	harness.Check(t, unix.Mount("tmpfs", dev, "tmpfs", 0, "mode=755"))
	harness.Check(t, unix.Mount("/dev/null", harness.MakeFile(t, dev, "null", 0), "", unix.MS_BIND, ""))
	syslog, err := net.ListenPacket("unixgram", dev+"/log")
	harness.Check(t, err)
	t.Cleanup(func() { syslog.Close() })
	harness.Check(t, unix.Mount(dev, "/dev", "", unix.MS_MOVE, ""))
	harness.Check(t, syslog.SetDeadline(time.Now().Add(harness.Timeout)))
	return syslog
}

func TestUsersTextForgesNoLines(t *testing.T) {
	if !inside(t, "--mount", "--propagation=private") {
		return
	}
	const forged = "x\nFORGED\r\x1b[2J\u0085\u2028\u202eFORGED"
	syslog := privateSyslog(t)
	tracer, dir := harness.StartDaemon(t, smallRings+"notices.to = ['daemon', 'syslog']"), dirOf(t, alice)
	owner, job := startClient(t, tracer, root), startClient(t, tracer, alice)
	for _, request := range [][]string{
		{"op=" + forged}, {forged}, {"op=ctl", "action=" + forged}, {"op=ctl", "action=mark", "job=" + forged}, run(dir, "flags="+forged),
	} {
		refused(t, job.ask(request...), "")
	}
	granted(t, owner.ask(step(alice, 5, dir, "job_name="+forged, "user="+forged, "host="+forged, `flags=skip="/`+forged+`"`)...))
	granted(t, owner.ask(task(0, job.pid())...))
	granted(t, job.ask("op=ctl", "action=mark", "job=5", "text="+forged))
	job.ask("exec", harness.Workload(t), "touch", closedDir(t)+"/"+forged)
	job.Wait(t)
	granted(t, owner.ask("op=exit", "task=0", "status=0"))

	var lines []string
	for message := make([]byte, 1<<16); len(lines) == 0 || !strings.Contains(lines[len(lines)-1], "errno=EACCES"); {
		n, _, err := syslog.ReadFrom(message)
		harness.Check(t, err)
		lines = append(lines, strings.TrimSuffix(string(message[:n]), "\n"))
	}
	equal(t, "host and path in the notice", strings.Count(lines[len(lines)-1], `x\nFORGED`), 2)
	harness.Await(t, "the notice", func() bool { return strings.Contains(tracer.Daemon.Stderr(), "errno=EACCES") })
	for line := range strings.Lines(daemonLog(t, tracer)) {
		if lines = append(lines, strings.TrimSuffix(line, "\n")); !strings.HasPrefix(line, "time=") {
			t.Errorf("the daemon's log has the line %q", line)
		}
	}
	for _, line := range lines {
		if strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("a control character got into %q", line)
		}
	}
}

// linesOf counts the lines that hold a text.
func linesOf(log, text string) (count int) {
	for line := range strings.Lines(log) {
		if strings.Contains(line, text) {
			count++
		}
	}
	return count
}

func TestRefusalsCannotFloodTheLog(t *testing.T) {
	tracer := harness.StartDaemon(t, "limits.log_lines = 5")
	for range 200 {
		refused(t, exchange(t, dial(t, tracer, alice), "op="+strings.Repeat("x", 20_000)), "unknown request")
	}
	refused(t, exchange(t, dial(t, tracer, bob), "op=x"), "unknown request")

	log := daemonLog(t, tracer)
	minutes := linesOf(log, "leaving out this user's lines")
	if lines := linesOf(log, fmt.Sprint("uid=", alice)); minutes == 0 || lines > 6*minutes+5 || len(log) > 20_000 {
		t.Errorf("%d lines of alice's, and %d bytes in all:\n%.3000s", lines, len(log), log)
	}
	equal(t, "lines of bob's", linesOf(log, fmt.Sprint("uid=", bob)), 1)
}

func TestCapturesAndNoticesCannotFloodTheLog(t *testing.T) {
	tracer := harness.StartDaemon(t, smallRings+"limits.log_lines = 2\nnotices.threshold = 'info'")
	for _, uid := range []int{alice, alice, alice, alice, alice, alice, alice, alice, root} {
		dir := dirOf(t, uid)
		harness.Start(t, as(uid, tracer.Command(t, dir, "--", harness.Workload(t), "probe", fmt.Sprint("by", uid, "-"), "1"))).Succeed(t)
		if len(harness.Logs(dir).Events(t).Op("notice")) == 0 {
			t.Errorf("the task's log lacks the notice")
		}
	}
	harness.Await(t, "root's notice", func() bool { return strings.Contains(tracer.Daemon.Stderr(), "by0-") })

	log := daemonLog(t, tracer)
	minutes := linesOf(log, "leaving out this user's lines")
	const roots = 4 // its capture's two lines, and its notice when first seen and summed
	if lines := linesOf(log, " job=") - roots; minutes == 0 || lines > 2*minutes+2 {
		t.Errorf("%d lines of alice's:\n%s", lines, log)
	}
}
