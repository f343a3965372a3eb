//go:build linux && (386 || arm)

package main

import (
	"io"

	"golang.org/x/sys/unix"
)

// A 32-bit ABI has several numbers for some calls. These are the ones that Go's wrappers do not use.
func init() { callSets["narrow"] = narrowCalls }

func narrowCalls(dir string) {
	const narrowSetLock = 6 // F_SETLK, where Go has F_SETLK64
	file, target := dir+"/file", dir+"/target"
	fd, to := create(file, 100), create(target, 0)
	buffer := make([]byte, 256)

	expect("seek", "lseek", file).at(90).returns(raw(unix.SYS_LSEEK, fd, -10, io.SeekEnd))
	expect("truncate", "truncate", file).size(80).returns(raw(unix.SYS_TRUNCATE, file, 80))
	expect("truncate", "ftruncate", file).size(70).returns(raw(unix.SYS_FTRUNCATE, fd, 70))
	expect("stat", "stat", file).returns(raw(unix.SYS_STAT64, file, buffer))
	expect("stat", "lstat", file).returns(raw(unix.SYS_LSTAT64, file, buffer))
	expect("stat", "fstat", file).returns(raw(unix.SYS_FSTAT, fd, buffer))
	expect("statfs", "statfs", file).returns(raw(unix.SYS_STATFS, file, buffer))
	expect("statfs", "fstatfs", file).returns(raw(unix.SYS_FSTATFS, fd, buffer))
	expect("chown", "chown", file).returns(raw(unix.SYS_CHOWN32, file, 0, 0))
	expect("chown", "lchown", file).returns(raw(unix.SYS_LCHOWN32, file, 0, 0))
	expect("chown", "fchown", file).optional().returns(raw(unix.SYS_FCHOWN, fd, 0, 0))
	expect("utimes", "utimensat", file).returns(raw(unix.SYS_UTIMENSAT_TIME64, cwd, file, 0, 0))

	offset := &[2]int32{5, -1} // the second is no part of it
	expect("copy", "sendfile", file).to(target).whole(5, 6).landsAt(0).returns(raw(unix.SYS_SENDFILE, to, fd, memoryOf(offset), 6))

	lock := &struct {
		kind, whence       int16
		start, length, pid int32
	}{kind: unix.F_WRLCK, start: 7, length: 8, pid: -1}
	expect("lock", "fcntl", file).at(7).size(8).returns(raw(unix.SYS_FCNTL, fd, narrowSetLock, memoryOf(lock)))
	expect("lock", "fcntl", file).at(7).size(8).returns(raw(unix.SYS_FCNTL64, fd, narrowSetLock, memoryOf(lock)))
}
