//go:build linux

package harness

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Tracer is a private socket and configuration, with or without a daemon behind them.
type Tracer struct {
	Socket, Config string
	Pins           string   // its pin_dir, where there is a daemon
	Daemon         *Process // nil when `iotrace run` is to use its embedded collector
}

// Embedded returns a tracer at whose socket nothing answers. config is the text of its configuration file.
func Embedded(t T, config string) *Tracer {
	t.Helper()
	tracer, err := newTracer(t, config)
	Check(t, err)
	return tracer
}

// StartDaemon starts a daemon that must stop cleanly when the test ends.
func StartDaemon(t T, config string) *Tracer {
	t.Helper()
	RequireRoot(t)
	tracer, err := startDaemon(t, config)
	Check(t, err)
	return tracer
}

// sharedDaemons maps a configuration to the function that returns its daemon.
var sharedDaemons sync.Map

// Shared returns the daemon that the tests of a package share. Unless emulated, it has the default configuration.
func Shared(t T) *Tracer {
	t.Helper()
	return SharedWith(t, "")
}

// SharedWith returns a daemon with that configuration, which the tests of a package share. Loading the BPF programs
// takes many seconds under emulation.
func SharedWith(t T, config string) *Tracer {
	t.Helper()
	RequireRoot(t)
	get, _ := sharedDaemons.LoadOrStore(config, sync.OnceValues(func() (*Tracer, error) { return startShared(config) }))
	tracer, err := get.(func() (*Tracer, error))()
	Check(t, err)
	// Otherwise `iotrace run` would quietly fall back to its embedded collector.
	if tracer.Daemon.Ended() {
		t.Fatalf("the shared daemon is gone:\n%s", tracer.Daemon.Stderr())
	}
	return tracer
}

func startShared(config string) (*Tracer, error) {
	tracer, err := startDaemon(&process, config)
	if err != nil || !Emulated || config != "" {
		return tracer, err
	}
	// Under emulation, attaching the programs would take most of each test's time. An idle traced process keeps them
	// attached.
	cmd, _ := tracer.Prepare(&process, "/", "", "sh", "-c", "echo traced; exec sleep 100000")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	Start(&process, cmd).AwaitOutput(&process, "traced")
	return tracer, nil
}

func newTracer(owner T, config string) (*Tracer, error) {
	dir, err := makeTempDir(owner)
	if err != nil {
		return nil, err
	}
	tracer := &Tracer{Socket: filepath.Join(dir, "control.sock"), Config: filepath.Join(dir, "config.toml")}
	if Emulated {
		// Under emulation any call may be slow, and its notice would be an event that no test expects.
		config = "notices.slow = '1h'\n" + config
		if !strings.Contains(config, "ring_size") {
			config = "ring_size = '4MiB'\n" + config // large rings are slow to clear
		}
	}
	return tracer, os.WriteFile(tracer.Config, []byte(config), 0o644)
}

func startDaemon(owner T, config string) (*Tracer, error) {
	pins, err := pinDir(owner)
	if err != nil {
		return nil, err
	}
	tracer, err := newTracer(owner, fmt.Sprintf("pin_dir = %q\n%s", pins, config))
	if err != nil {
		return nil, err
	}
	tracer.Pins = pins
	return tracer, tracer.start(owner)
}

// Stop ends the daemon with a signal.
func (tr *Tracer) Stop(t T, signal syscall.Signal) {
	t.Helper()
	Check(t, tr.Daemon.Cmd.Process.Signal(signal))
	tr.AwaitStop(t, signal)
}

// AwaitStop waits for a daemon that was sent a signal.
func (tr *Tracer) AwaitStop(t T, signal syscall.Signal) {
	t.Helper()
	if result := tr.Daemon.Wait(t); result.Status != 0 && signal != syscall.SIGKILL || strings.Contains(result.Stderr, "DATA RACE") {
		t.Errorf("daemon: %v\n%s", tr.Daemon.Cmd.ProcessState, result.Stderr)
	}
	tr.Daemon = nil
}

// Writers returns the ids of the daemon's child processes, which are its log writers.
func (tr *Tracer) Writers(t T) (pids []int) {
	t.Helper()
	paths, err := filepath.Glob("/proc/[0-9]*/status")
	Check(t, err)
	for _, path := range paths {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", tr.Daemon.Cmd.Process.Pid)) {
			pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			Check(t, err)
			pids = append(pids, pid)
		}
	}
	return pids
}

// Restart starts the next daemon after Stop.
func (tr *Tracer) Restart(t T) {
	t.Helper()
	Check(t, tr.start(t))
}

func (tr *Tracer) start(owner T) error {
	path, err := iotrace()
	if err != nil {
		return err
	}
	cmd := exec.Command(path, "daemon", "--socket", tr.Socket, "--config", tr.Config)
	cmd.Env = Environ()
	// A test binary that panics or times out runs no clean-up.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	daemon, err := start(owner, cmd)
	if err != nil {
		return err
	}
	tr.Daemon = daemon
	for deadline := time.Now().Add(Timeout); !answers(tr.Socket); time.Sleep(10 * time.Millisecond) {
		if daemon.Ended() || time.Now().After(deadline) {
			return fmt.Errorf("the daemon did not come up:\n%s", daemon.Stderr())
		}
	}
	owner.Cleanup(func() {
		daemon.stop()
		if tr.Daemon == daemon && !cmd.ProcessState.Success() {
			owner.Errorf("daemon: %v\n%s", cmd.ProcessState, daemon.Stderr())
		}
	})
	return nil
}

func answers(socket string) bool {
	conn, err := net.Dial("unix", socket)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// Command returns `iotrace run ARGS...`, to be started in dir.
func (tr *Tracer) Command(t T, dir string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Iotrace(t), append([]string{"run", "--socket", tr.Socket, "--config", tr.Config}, args...)...)
	cmd.Dir = dir
	cmd.Env = append(Environ(), "PWD="+dir) // or a shell would stat the test's own folder, wherever the checkout lies
	return cmd
}

// Prepare returns the command that traces argv in dir under the capture flags, and the new folder for its logs.
func (tr *Tracer) Prepare(t T, dir, flags string, argv ...string) (*exec.Cmd, Logs) {
	t.Helper()
	logs := TempDir(t)
	args := []string{"-o", logs}
	if flags != "" {
		args = append(args, "--flags", flags)
	}
	return tr.Command(t, dir, append(append(args, "--"), argv...)...), Logs(logs)
}

// Trace is Prepare, for a command that needs nothing more and must succeed.
func (tr *Tracer) Trace(t T, dir, flags string, argv ...string) (Logs, Result) {
	t.Helper()
	cmd, logs := tr.Prepare(t, dir, flags, argv...)
	return logs, Start(t, cmd).Succeed(t)
}
