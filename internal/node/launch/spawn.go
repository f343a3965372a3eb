package launch

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// execution holds everything that the child needs, prepared in advance: between fork and exec it may not call Go's runtime.
type execution struct {
	inheritance
	program, shell       *byte
	argv, shellArgv, env []*byte
	failure              uintptr // a pipe to which the child writes errno if the exec fails
}

// spawn starts a program as a shell would. Package os would not pass on which signals are ignored and blocked.
func spawn(in inheritance, program string, argv []string) (*os.Process, error) {
	e := &execution{inheritance: in}
	var errs [5]error
	e.program, errs[0] = syscall.BytePtrFromString(program)
	e.shell, errs[1] = syscall.BytePtrFromString("/bin/sh")
	e.argv, errs[2] = syscall.SlicePtrFromStrings(argv)
	e.shellArgv, errs[3] = syscall.SlicePtrFromStrings(append([]string{"sh", program}, argv[1:]...))
	e.env, errs[4] = syscall.SlicePtrFromStrings(os.Environ())
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	failures, failure, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer failures.Close()
	e.failure = failure.Fd()

	// Block every signal around the fork, so that none of Go's handlers runs in the child.
	runtime.LockOSThread()
	all, before := unix.Sigset_t{}, unix.Sigset_t{}
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before)
	pid, errno := e.fork()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
	runtime.UnlockOSThread()
	if _ = failure.Close(); errno != 0 {
		return nil, errno
	}

	child, err := os.FindProcess(int(pid))
	if said, _ := io.ReadAll(failures); err == nil && len(said) == 4 {
		_, _ = child.Wait()
		return nil, syscall.Errno(binary.NativeEndian.Uint32(said))
	}
	return child, err
}

// fork returns only in the parent.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (e *execution) fork() (uintptr, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(syscall.SYS_CLONE, uintptr(syscall.SIGCHLD), 0, 0, 0, 0, 0)
	if pid != 0 || errno != 0 {
		return pid, errno
	}
	for signal := 1; signal <= lastSignal; signal++ {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&e.actions[signal])), 0, maskSize, 0, 0)
	}
	_, _, _ = syscall.RawSyscall6(syscall.SYS_PRLIMIT64, 0, syscall.RLIMIT_NOFILE, uintptr(unsafe.Pointer(&e.fileLimit)), 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&e.mask)), 0, maskSize, 0, 0)
	env := unsafe.Pointer(&e.env[0])
	_, _, errno = syscall.RawSyscall(syscall.SYS_EXECVE, uintptr(unsafe.Pointer(e.program)), uintptr(unsafe.Pointer(&e.argv[0])), uintptr(env))
	if errno == syscall.ENOEXEC { // a script without "#!"
		_, _, errno = syscall.RawSyscall(syscall.SYS_EXECVE, uintptr(unsafe.Pointer(e.shell)), uintptr(unsafe.Pointer(&e.shellArgv[0])), uintptr(env))
	}
	cause := uint32(errno)
	_, _, _ = syscall.RawSyscall(syscall.SYS_WRITE, e.failure, uintptr(unsafe.Pointer(&cause)), unsafe.Sizeof(cause))
	for {
		_, _, _ = syscall.RawSyscall(syscall.SYS_EXIT_GROUP, statusCannotRun, 0, 0)
	}
}
