//go:build linux

package main

import (
	"os"
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These steps set what a program inherits. Follow them with "exec" or "child".
func init() {
	register("signals", "IGNORED BLOCKED", "ignore and block the signals in two hexadecimal masks", func(args []string) {
		const maskSize, ignore = 8, 1
		ignored, blocked := must(strconv.ParseUint(args[0], 16, 64)), must(strconv.ParseUint(args[1], 16, 64))
		for signal := uintptr(1); signal <= 64; signal++ {
			if ignored>>(signal-1)&1 != 0 {
				// The kernel refuses only SIGKILL and SIGSTOP.
				_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&[8]uintptr{ignore})), 0, maskSize, 0, 0)
			}
		}
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&blocked)), 0, maskSize, 0, 0)
	})
	register("confine", "", "lower some limits and the priority, and change the umask", func([]string) {
		for resource, soft := range map[int]uint64{unix.RLIMIT_NOFILE: 333, unix.RLIMIT_MEMLOCK: 4096, unix.RLIMIT_CORE: 0} {
			var limit unix.Rlimit
			check(unix.Getrlimit(resource, &limit))
			limit.Cur = soft
			check(unix.Setrlimit(resource, &limit))
		}
		check(unix.Setpriority(unix.PRIO_PROCESS, 0, 7))
		unix.Umask(0o027)
	})
	register("shift-clock", "SECONDS", "give children a time namespace whose monotonic clock is that far ahead", func(args []string) {
		check(unix.Unshare(unix.CLONE_NEWTIME))
		check(os.WriteFile("/proc/self/timens_offsets", []byte(strconv.Itoa(unix.CLOCK_MONOTONIC)+" "+args[0]+" 0\n"), 0))
	})
	register("device", "PATH", "make a device like /dev/null", func(args []string) {
		check(unix.Mknod(args[0], unix.S_IFCHR|0o666, int(unix.Mkdev(1, 3))))
	})
	register("ioctl", "PATH REQUEST", "one open, one ioctl that may fail, one close", func(args []string) {
		fd, answer := open(args[0], unix.O_RDONLY), make([]byte, 4096)
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(fd), uintptr(number(args[1])), uintptr(unsafe.Pointer(&answer[0])))
		runtime.KeepAlive(answer)
		check(unix.Close(fd))
	})
}
