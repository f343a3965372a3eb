//go:build linux

package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Process is a started command. It is killed, if need be, when its test ends.
type Process struct {
	Cmd            *exec.Cmd
	stdout, stderr syncBuffer
	done           chan struct{}
}

// Result is how a process ended.
type Result struct {
	Status         syscall.WaitStatus
	Stdout, Stderr string
}

// Start starts cmd, keeping whichever of its outputs is not yet connected.
func Start(t T, cmd *exec.Cmd) *Process {
	t.Helper()
	p, err := start(t, cmd)
	Check(t, err)
	return p
}

func start(owner T, cmd *exec.Cmd) (*Process, error) {
	p := &Process{Cmd: cmd, done: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	// A background child may keep the outputs open.
	cmd.WaitDelay = 2 * time.Second
	if err := Launch(cmd); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // the status is in cmd.ProcessState
		close(p.done)
	}()
	owner.Cleanup(p.stop)
	return p, nil
}

// stop asks first, so that iotrace can pass the signal on and leave nothing behind.
func (p *Process) stop() {
	_ = p.Cmd.Process.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(Timeout / 10):
		_ = p.Cmd.Process.Kill()
		<-p.done
	}
}

// Freeze stops the process, and returns once none of its threads runs. It continues at thaw, or when the test ends.
func (p *Process) Freeze(t T) (thaw func()) {
	t.Helper()
	process := p.Cmd.Process
	thaw = sync.OnceFunc(func() { Check(t, process.Signal(syscall.SIGCONT)) })
	t.Cleanup(thaw)
	Check(t, process.Signal(syscall.SIGSTOP))
	Await(t, "the process to stop", func() bool {
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", process.Pid))
		Check(t, err)
		return !slices.ContainsFunc(threads, func(thread string) bool {
			status, _ := os.ReadFile(thread)
			return !strings.Contains(string(status), "State:\tT")
		})
	})
	return thaw
}

// Ended reports whether the process is gone.
func (p *Process) Ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Stdout returns what the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has printed so far on standard error.
func (p *Process) Stderr() string { return p.stderr.String() }

// AwaitOutput waits until the process has printed text.
func (p *Process) AwaitOutput(t T, text string) {
	t.Helper()
	Await(t, "the output "+text, func() bool { return p.Ended() || strings.Contains(p.Stdout(), text) })
	if !strings.Contains(p.Stdout(), text) {
		t.Fatalf("%v ended without printing %q: %v\n%s", p.Cmd.Args, text, p.Cmd.ProcessState, p.Stderr())
	}
}

// Wait waits for the process to end, however it does.
func (p *Process) Wait(t T) Result {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(Timeout):
		t.Fatalf("%v still runs after %v\n%s", p.Cmd.Args, Timeout, p.Stderr())
	}
	return Result{p.Cmd.ProcessState.Sys().(syscall.WaitStatus), p.Stdout(), p.Stderr()}
}

// Succeed waits for the process to end with status 0.
func (p *Process) Succeed(t T) Result {
	t.Helper()
	result := p.Wait(t)
	if result.Status != 0 {
		t.Fatalf("%v: %v\n%s", p.Cmd.Args, p.Cmd.ProcessState, result.Stderr)
	}
	return result
}

// Environ returns this process's environment without the settings that would steer iotrace.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "IOTRACE") || strings.HasPrefix(entry, "SLURM_")
	})
}

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
