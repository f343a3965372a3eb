//go:build linux

package doctor_test

import (
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestUserThroughDaemon(t *testing.T) {
	tracer := harness.Shared(t)
	before := tracer.RequestOK(t, "op=status")["captures"]
	cmd := asUser(command(t, tracer, "json"))
	cmd.Env = append(cmd.Env, "IOTRACE=no-such-flag")
	r := examine(t, cmd, "")
	release, err := os.ReadFile("/proc/sys/kernel/osrelease")
	harness.Check(t, err)
	r.expect("kernel", "ok", strings.TrimSpace(string(release)))
	r.expect("privileges", "ok", "needs none")
	r.expect("daemon", "ok", tracer.Socket)
	r.expect("tracepoints", "ok")
	r.expect("slurm", "note")
	r.expect("trace", "ok", "through the daemon", "totals and events")

	logs, _ := tracer.Trace(t, "/", "", "true")
	probes := harness.OpenLog(t, logs.Only(t)).Header().Probes
	has := func(either ...string) bool {
		return slices.ContainsFunc(either, func(probe string) bool { return slices.Contains(probes, probe) })
	}
	faults := has("filemap", "fentry-faults")
	for name, whole := range map[string]bool{
		"io_uring": has("io_uring"),
		"filemap":  faults,
		"fentry":   faults && has("fentry-aio") && has("exec-closes", "fentry-exec-closes"),
	} {
		if whole {
			r.expect(name, "ok")
		} else {
			r.expect(name, "warning", "not seen", "does not load (")
		}
	}
	harness.Await(t, "the end of doctor's capture", func() bool {
		return slices.Compare(tracer.RequestOK(t, "op=status")["captures"], before) <= 0
	})
}

func TestRootWithoutDaemon(t *testing.T) {
	r := examine(t, command(t, harness.Embedded(t, `disable = ["io_uring"]`), "json"), "")
	r.expect("privileges", "ok")
	r.expect("daemon", "warning", "only root can trace")
	r.expect("tracepoints", "ok")
	r.expect("io_uring", "warning", "io_uring is disabled")
	r.expect("trace", "ok", "without a daemon", "totals and events")
}

func TestUserWithoutDaemon(t *testing.T) {
	tracer := harness.Embedded(t, "")
	r := examine(t, asUser(command(t, tracer, "json")), "privileges daemon")
	r.expect("privileges", "failed", "CAP_BPF", "sudo")
	r.expect("daemon", "failed", tracer.Socket, "systemctl")
	r.expect("trace", "note")

	text := harness.Start(t, asUser(command(t, tracer, "text"))).Wait(t)
	if !regexp.MustCompile(`(?m)^ok +btf .*\nFAILED +privileges .*\n +to fix: .*sudo\n`).MatchString(text.Stdout) || text.Status.ExitStatus() != 1 {
		t.Errorf("status %d:\n%s", text.Status.ExitStatus(), text.Stdout)
	}
}

func TestNoBTFAndNoCgroups(t *testing.T) {
	hide := withMounts("mount -n -t tmpfs tmpfs /sys/kernel/btf; mount -n -t tmpfs tmpfs /sys/fs/cgroup")
	r := examine(t, command(t, harness.Embedded(t, ""), "json", hide...), "btf")
	r.expect("btf", "failed", "CONFIG_DEBUG_INFO_BTF")
	r.expect("cgroups", "note", "none")
	r.expect("trace", "note")
}

func TestCgroupMode(t *testing.T) {
	mounts, err := os.ReadFile("/proc/self/mounts")
	harness.Check(t, err)
	has := func(kind string) bool { return regexp.MustCompile(` /sys/fs/cgroup\S* ` + kind + ` `).Match(mounts) }
	mode := map[[2]bool]string{{true, false}: "v1", {false, true}: "v2", {true, true}: "hybrid"}[[2]bool{has("cgroup"), has("cgroup2")}]
	examine(t, asUser(command(t, harness.Embedded(t, ""), "json")), "privileges daemon").expect("cgroups", "ok", mode)
}

func TestOldKernel(t *testing.T) {
	r := examine(t, asUser(command(t, harness.Embedded(t, ""), "json", "setarch", "--uname-2.6")), "privileges daemon")
	r.expect("kernel", "warning", "Linux 2.6.", "5.14")
}

func TestBadConfig(t *testing.T) {
	for text, want := range map[string]string{
		"rings = 2\nringz = 2\n": `config.toml:2: unknown setting "ringz"`,
		`disable = ["uring"]`:    `"uring"`,
	} {
		tracer := harness.Embedded(t, text)
		tracer.Socket = harness.Shared(t).Socket
		examine(t, command(t, tracer, "json"), "config").expect("config", "failed", want)
	}
}

func TestDisabledProbesThenFrozenDaemon(t *testing.T) {
	tracer := harness.StartDaemon(t, `disable = ["io_uring", "filemap", "fentry-faults", "fentry-aio"]`)
	r := examine(t, asUser(command(t, tracer, "json")), "")
	r.expect("io_uring", "warning", "not seen", "io_uring is disabled")
	r.expect("filemap", "warning", "page faults", "filemap is disabled")
	r.expect("fentry", "warning", "libaio", "fentry-aio is disabled", "fentry-faults is disabled")

	tracer.Daemon.Freeze(t)
	r = examine(t, asUser(command(t, tracer, "json")), "privileges daemon")
	r.expect("daemon", "failed", "silent", "restart")
	r.expect("trace", "note", "silent")
}

// No second release is at hand, so a stand-in gives its answers. It also claims to trace, and writes no log.
func TestOtherDaemon(t *testing.T) {
	tracer := harness.Embedded(t, "")
	listener, err := net.Listen("unix", tracer.Socket)
	harness.Check(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = control.Read(conn)
			_ = control.Write(conn, control.OK().Add("version", "0.0.1").Add("survives_restart", "false").
				Add("probe", "syscalls", "fentry-faults", "fentry-aio", "exec-closes").Add("missing", "io_uring:too old"))
			conn.Close()
		}
	}()
	r := examine(t, command(t, tracer, "json"), "trace")
	r.expect("daemon", "warning", "version 0.0.1", "would not survive a restart", "pin_dir")
	r.expect("io_uring", "warning", "too old", "Linux 6.0")
	r.expect("filemap", "ok", "not needed")
	r.expect("fentry", "ok", "exec-closes stands in")
	r.expect("trace", "failed", "no log")
}

func TestUserLearnsNoCounts(t *testing.T) {
	const ask = `import socket, sys
s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]); s.sendall(b"op=status\0\0")
print(*sorted({f.split("=")[0] for f in s.makefile().read().split("\0")} - {"", "missing"}))`
	cmd := asUser(exec.Command("/usr/bin/python3", "-c", ask, harness.Shared(t).Socket))
	if keys := harness.Start(t, cmd).Succeed(t).Stdout; keys != "probe status survives_restart version\n" {
		t.Errorf("a user is told %s", keys)
	}
}
