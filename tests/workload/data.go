//go:build linux

package main

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func init() {
	register("write", "FILE COUNT SIZE", "create FILE: one open, COUNT writes of SIZE bytes, one close", func(args []string) {
		writeFile(args[0], unix.O_TRUNC, number(args[1]), number(args[2]))
	})
	register("append", "FILE COUNT SIZE", "the same under O_APPEND", func(args []string) {
		writeFile(args[0], unix.O_APPEND, number(args[1]), number(args[2]))
	})
	register("read", "FILE COUNT SIZE", "one open, COUNT reads of SIZE bytes in sequence, one close", func(args []string) {
		fd := open(args[0], unix.O_RDONLY)
		repeat(unix.Read, fd, number(args[1]), number(args[2]))
		check(unix.Close(fd))
	})
	register("reread", "FILE COUNT SIZE", "the same with pread64, always at offset 0", func(args []string) {
		fd := open(args[0], unix.O_RDONLY)
		repeat(preadStart, fd, number(args[1]), number(args[2]))
		check(unix.Close(fd))
	})
	register("read-fd", "FD COUNT SIZE", "COUNT reads of SIZE bytes from an inherited descriptor", func(args []string) {
		repeat(unix.Read, number(args[0]), number(args[1]), number(args[2]))
	})
	register("write-fd", "FD COUNT SIZE", "COUNT writes of SIZE bytes to an inherited descriptor", func(args []string) {
		repeat(unix.Write, number(args[0]), number(args[1]), number(args[2]))
	})
	register("pwrite-append", "FILE OFFSET SIZE", "one pwrite64 under O_APPEND, where Linux ignores OFFSET", func(args []string) {
		fd := open(args[0], unix.O_WRONLY|unix.O_APPEND)
		must(unix.Pwrite(fd, make([]byte, number(args[2])), int64(number(args[1]))))
		check(unix.Close(fd))
	})
	register("pipe", "SIZE", "pass SIZE bytes through a pipe: one write, one read", func(args []string) {
		var ends [2]int
		check(unix.Pipe(ends[:]))
		passThrough(ends, number(args[0]))
	})
	register("socket", "SIZE", "the same through a pair of sockets", func(args []string) {
		passThrough(must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)), number(args[0]))
	})
}

func open(path string, flags int) int {
	fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0o644)
	if err != nil {
		fail("open %s: %v", path, err)
	}
	return fd
}

func writeFile(path string, flags, count, size int) {
	fd := open(path, unix.O_WRONLY|unix.O_CREAT|flags)
	repeat(unix.Write, fd, count, size)
	check(unix.Close(fd))
}

// repeat insists on whole transfers, so that success means exactly count*size bytes.
func repeat(transfer func(int, []byte) (int, error), fd, count, size int) {
	buffer := make([]byte, size)
	for range count {
		if n := must(transfer(fd, buffer)); n != size {
			fail("descriptor %d moved %d bytes, not %d", fd, n, size)
		}
	}
}

// preadStart goes round Go's scheduler, so that calls follow each other as closely as in C.
func preadStart(fd int, buffer []byte) (int, error) {
	n, _, errno := unix.RawSyscall6(unix.SYS_PREAD64, uintptr(fd), uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), 0, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func passThrough(ends [2]int, size int) {
	repeat(unix.Write, ends[1], 1, size)
	repeat(unix.Read, ends[0], 1, size)
	check(unix.Close(ends[0]))
	check(unix.Close(ends[1]))
}
