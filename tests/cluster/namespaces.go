//go:build linux

package cluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// namespaces are held open by their init process. When it ends, the kernel kills everything in them.
type namespaces struct {
	init     *harness.Process
	lifeline *os.File // init ends when this closes, as it does however this process dies
	cpus     unix.CPUSet
}

func newNamespaces(t harness.T, oneCPU bool) *namespaces {
	t.Helper()
	stdin, lifeline, err := os.Pipe()
	harness.Check(t, err)
	defer stdin.Close()
	// Ignoring SIGCHLD has the kernel reap the orphans that init inherits, such as every slurmstepd.
	cmd := exec.Command("env", "--ignore-signal=CHLD", "cat")
	cmd.Stdin = stdin
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid:       true,
		Cloneflags:   unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		Unshareflags: unix.CLONE_NEWNS, // Go then makes every mount private
	}
	n := &namespaces{lifeline: lifeline, cpus: allowedCPUs(t, oneCPU)}
	n.init = n.startAfter(t, cmd, func() error { return nil })
	t.Cleanup(n.destroy)
	return n
}

// allowedCPUs returns those of this process, or only the first of them.
func allowedCPUs(t harness.T, onlyFirst bool) unix.CPUSet {
	t.Helper()
	var cpus unix.CPUSet
	harness.Check(t, unix.SchedGetaffinity(os.Getpid(), &cpus))
	if onlyFirst {
		first := 0
		for !cpus.IsSet(first) {
			first++
		}
		cpus.Zero()
		cpus.Set(first)
	}
	return cpus
}

func (n *namespaces) destroy() { n.lifeline.Close() }

// start starts cmd inside. It is a child of this process, so signals and its wait status need no go-between.
func (n *namespaces) start(t harness.T, cmd *exec.Cmd) *harness.Process {
	t.Helper()
	return n.startAfter(t, cmd, n.enter)
}

// startAfter starts cmd on the cluster's CPUs, from a thread that prepare may change for good.
func (n *namespaces) startAfter(t harness.T, cmd *exec.Cmd, prepare func() error) *harness.Process {
	t.Helper()
	var process *harness.Process
	relay := &relay{T: t}
	onSpareThread(func() {
		harness.Check(relay, unix.SchedSetaffinity(0, &n.cpus))
		harness.Check(relay, prepare())
		process = harness.Start(relay, cmd)
	})
	if process == nil {
		t.Fatalf("starting %v in the cluster: %s", cmd.Args, relay.failure)
	}
	return process
}

// enter moves the calling thread inside for good.
func (n *namespaces) enter() error {
	if n.init.Ended() {
		return fmt.Errorf("its init is gone: %s", n.init.Stderr())
	}
	// A thread that shares its root with others may not change its mount namespace.
	if err := unix.Unshare(unix.CLONE_FS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	// RHEL 8 cannot enter several at once. The mounts come last, since they hide this /proc.
	for _, kind := range []string{"pid", "net", "uts", "ipc", "mnt"} {
		namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/%s", n.init.Cmd.Process.Pid, kind))
		if err == nil {
			err = errors.Join(os.NewSyscallError("setns", unix.Setns(int(namespace.Fd()), 0)), namespace.Close())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// onSpareThread runs f on a thread that ends with it.
func onSpareThread(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			f()
			return
		}
		// The main thread cannot end, and /proc/self follows it.
		defer runtime.UnlockOSThread()
		onSpareThread(f)
	}()
	<-done
}

// relay carries a fatal failure back to the test's goroutine, the only one that may report it.
type relay struct {
	harness.T
	failure string
}

func (r *relay) Fatalf(format string, args ...any) {
	r.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}
