//go:build linux && guest

// Package systemd installs, upgrades and removes the .deb. It takes over its machine, so it runs only in a guest.
package systemd

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf/link"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	user    = 1234
	config  = "/etc/iotrace/config.toml"
	pins    = "/sys/fs/bpf/iotrace"
	metrics = "127.0.0.1:9467"
)

func TestMain(m *testing.M) { harness.Main(m) }

func start(t *testing.T, line string) *harness.Process {
	t.Helper()
	return harness.Start(t, exec.Command("sh", "-ec", line))
}

func sh(t *testing.T, line string) string {
	t.Helper()
	return strings.TrimSpace(start(t, line).Succeed(t).Stdout)
}

func property(t *testing.T, name string) string {
	t.Helper()
	return sh(t, "systemctl show --value -p "+name+" iotrace")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, os.ErrNotExist)
}

// serving asks once: a unit that has started must answer.
func serving(t *testing.T, version string) {
	t.Helper()
	status, err := control.Call(control.DefaultSocket, control.Request("status"))
	harness.Check(t, err)
	if status.Get("version") != version || status.Get("survives_restart") != "true" {
		t.Fatalf("want version %s and pins, got %v", version, status)
	}
}

type job struct {
	*harness.Process
	dir   string
	input io.Writer
}

// trace runs the workload as an ordinary user, in a folder closed to others, until it says "ready".
func trace(t *testing.T, steps string) job {
	t.Helper()
	dir := harness.TempDir(t)
	harness.Check(t, errors.Join(os.Chown(dir, user, user), os.Chmod(dir, 0o700)))
	cmd := exec.Command("/usr/bin/iotrace", append([]string{"run", "-o", "logs", "--", harness.Workload(t)}, strings.Fields(steps)...)...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	input, err := cmd.StdinPipe()
	harness.Check(t, err)
	j := job{harness.Start(t, cmd), dir, input}
	j.AwaitOutput(t, "ready")
	return j
}

func (j job) release(t *testing.T) {
	t.Helper()
	_, err := io.WriteString(j.input, "\n")
	harness.Check(t, err)
}

// The stages share one test because each daemon is slow to start here.
func TestLifeOfThePackage(t *testing.T) {
	defer func() {
		if t.Failed() {
			t.Log(sh(t, "journalctl --no-pager -u iotrace"))
		}
	}()
	for _, stage := range []struct {
		name string
		run  func(*testing.T)
	}{{"install", install}, {"watchdog", watchdog}, {"upgrade", upgrade}, {"step", step}, {"crash", crash}, {"remove", remove}} {
		if !t.Run(stage.name, stage.run) {
			return
		}
	}
}

func install(t *testing.T) {
	sh(t, "dpkg -i /packages/iotrace_1.0.0_amd64.deb")
	if state := property(t, "ActiveState"); state != "inactive" {
		t.Errorf("installing left the unit %s", state)
	}
	// Large rings are slow to clear here, and the watchdog is slow to watch.
	sh(t, `sed -i 's/^#ring_size.*/ring_size = "4MiB"/; s/^#slow.*/slow = "1h"/' `+config+`
		sed -i 's/^#always_on.*/always_on = true/; s/^#listen.*/listen = "`+metrics+`"/' `+config+`
		mkdir /etc/systemd/system/iotrace.service.d
		printf '[Service]\nWatchdogSec=30\n' >/etc/systemd/system/iotrace.service.d/test.conf
		systemctl enable --now iotrace`)
	serving(t, "1.0.0")
}

func watchdog(t *testing.T) {
	first := property(t, "WatchdogTimestampMonotonic")
	harness.Await(t, "the watchdog to be fed", func() bool {
		time.Sleep(time.Second)
		return property(t, "WatchdogTimestampMonotonic") != first
	})
	if restarts := property(t, "NRestarts"); restarts != "0" || property(t, "ActiveState") != "active" {
		t.Errorf("the daemon did not stay up; it was restarted %s times", restarts)
	}
}

func upgrade(t *testing.T) {
	j := trace(t, "write before 300 10 + say ready + gate + write during 200 10 + say down + gate + write after 100 10")
	dpkg := start(t, "dpkg -i /packages/iotrace_1.0.1_amd64.deb")
	harness.Await(t, "the old daemon to stop", func() bool { return !exists(control.DefaultSocket) || dpkg.Ended() })
	j.release(t)
	j.AwaitOutput(t, "down")
	dpkg.Succeed(t)
	serving(t, "1.0.1")
	j.release(t)
	j.Succeed(t)

	logs := harness.Logs(j.dir + "/logs")
	report, writes := logs.CompleteReport(t), logs.Events(t).Op("write")
	for name, count := range map[string]int64{"before": 300, "during": 200, "after": 100} {
		path := j.dir + "/" + name
		if got, events := report.File(path), len(writes.Under(path)); got.BytesWritten != 10*count || int64(events) != count {
			t.Errorf("want %d writes of 10 bytes, got %d events and %+v", count, events, got)
		}
	}
	if owner := sh(t, "stat -c %u:%a "+logs.Only(t)); owner != "1234:600" {
		t.Errorf("the log's owner and mode are %s", owner)
	}
	sh(t, `grep -qx 'ring_size = "4MiB"' `+config)
	// The unit's restrictions must cost the daemon neither its priority nor a probe.
	journal := sh(t, "journalctl --sync; journalctl -u iotrace")
	if !strings.Contains(journal, "capture resumed") || strings.Contains(journal, "level=WARN") ||
		strings.Contains(journal, "level=ERROR") || strings.Contains(journal, "not permitted") {
		t.Errorf("want a resumed capture, and no complaint")
	}
}

// step stands in for slurmstepd, to try under the unit what only Slurm's jobs use.
func step(t *testing.T) {
	dir, daemon := harness.TempDir(t), &harness.Tracer{Socket: control.DefaultSocket}
	harness.Check(t, errors.Join(os.Chown(dir, user, user), os.Chmod(dir, 0o700)))
	cmd := exec.Command("sh", "-c", `echo forked; read -r _; exec "$0" write out 7 100 + say ready + gate`, harness.Workload(t))
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	input, err := cmd.StdinPipe()
	harness.Check(t, err)
	j := job{harness.Start(t, cmd), dir, input}
	j.AwaitOutput(t, "forked")
	daemon.RequestOK(t, "op=step", "job=77", "step=0", fmt.Sprint("uid=", user), fmt.Sprint("gid=", user), "host=n1", "cwd="+dir)
	daemon.RequestOK(t, "op=task", "task=0", fmt.Sprint("pid=", cmd.Process.Pid))
	j.release(t)
	j.AwaitOutput(t, "ready")

	written := regexp.MustCompile(`(?m)^iotrace_job_bytes_total\{.*job_id="77".*\} 700$`)
	harness.Await(t, "the job's bytes in the metrics", func() bool {
		time.Sleep(time.Second)
		reply, err := http.Get("http://" + metrics + "/metrics")
		harness.Check(t, err)
		defer reply.Body.Close()
		page, err := io.ReadAll(reply.Body)
		harness.Check(t, err)
		return written.Match(page)
	})
	j.release(t)
	j.Succeed(t)
	daemon.RequestOK(t, "op=exit", "task=0", "status=0")

	const site = "/var/log/iotrace/77"
	harness.Await(t, "the site's log", func() bool {
		paths, _ := filepath.Glob(site + "/*/*.iot")
		if len(paths) == 0 {
			return false
		}
		log, err := tracelog.Open(paths[0])
		return err == nil && log.Footer() != nil
	})
	for logs, owner := range map[harness.Logs]string{harness.Logs(dir + "/iotrace-77"): "1234:600", site: "0:600"} {
		if got := logs.CompleteReport(t).File(dir + "/out"); got.Writes != 7 || sh(t, "stat -c %u:%a "+logs.Only(t)) != owner {
			t.Errorf("want 7 writes in a log of %s, got %+v in %s", owner, got, logs)
		}
	}
}

func crash(t *testing.T) {
	j := trace(t, "say ready + gate + write after 100 10")
	sh(t, "kill -KILL "+property(t, "MainPID"))
	harness.Await(t, "the next daemon", func() bool {
		time.Sleep(time.Second)
		return property(t, "NRestarts") == "1" && property(t, "ActiveState") == "active"
	})
	j.release(t)
	j.Succeed(t)
	if writes := harness.Logs(j.dir + "/logs").Events(t).Op("write").Under(j.dir + "/after"); len(writes) != 100 {
		t.Errorf("the next daemon recorded %d of 100 writes", len(writes))
	}
}

func remove(t *testing.T) {
	j := trace(t, "write file 10 10 + say ready + gate")
	links, daemon := harness.PinnedLinks(t, pins), property(t, "MainPID")
	sh(t, "dpkg -r iotrace")
	harness.AwaitDetached(t, links)
	if all := new(link.Iterator); all.Next() || all.Err() != nil {
		t.Errorf("link %d is still attached (%v)", all.ID, all.Err())
	}
	for _, path := range []string{
		pins, "/proc/" + daemon, "/run/iotrace", "/usr/bin/iotrace", "/etc/systemd/system/multi-user.target.wants/iotrace.service",
	} {
		if exists(path) {
			t.Errorf("%s is left", path)
		}
	}
	j.release(t)
	j.Succeed(t)

	sh(t, "test -f "+config+"; dpkg --purge iotrace; test ! -e /etc/iotrace")
}
