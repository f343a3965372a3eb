package launch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// find looks a command up as a shell would, and on failure returns the exit status that a shell would.
func find(name string) (program string, status int, err error) {
	program, err = exec.LookPath(name)
	switch {
	case err == nil || errors.Is(err, exec.ErrDot):
		return program, 0, nil
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		return "", statusNotFound, fmt.Errorf("%s: command not found", name)
	default:
		return "", statusCannotRun, fmt.Errorf("%s: %w", name, errors.Unwrap(err))
	}
}

var forwarded = []os.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGABRT, unix.SIGXCPU,
}

// supervise runs the command in this process's group and with its descriptors, so that a terminal and a shell treat
// the two as one job, and passes on the signals that are sent to this process alone.
func supervise(in inheritance, program string, argv []string) (syscall.WaitStatus, error) {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, forwarded...)
	child, err := spawn(in, program, argv)
	if err != nil {
		return statusCannotRun << 8, fmt.Errorf("%s: %w", argv[0], err)
	}
	// Signals are still caught after the command has ended, so that none kills this process before the log is complete.
	go func() {
		for s := range signals {
			if fromKeyboard := (s == unix.SIGINT || s == unix.SIGQUIT) && inForeground(); !fromKeyboard {
				_ = child.Signal(s)
			}
		}
	}()
	state, err := child.Wait()
	if err != nil {
		return statusCannotTrace << 8, err
	}
	status, _ := state.Sys().(syscall.WaitStatus)
	return status, nil
}

// inForeground reports whether the terminal sends its signals to this process's group, and so to the command too.
func inForeground() bool {
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(terminal)
	group, err := unix.IoctlGetUint32(terminal, unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

// dieOf kills this process with a signal, without a core dump. It uses raw system calls, because Go's runtime would catch
// most signals.
func dieOf(s syscall.Signal) {
	runtime.LockOSThread()
	var defaultAction action
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(s), uintptr(unsafe.Pointer(&defaultAction)), 0, maskSize, 0, 0)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), s)
}
