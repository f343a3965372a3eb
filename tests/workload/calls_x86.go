//go:build linux && (386 || amd64)

package main

import "golang.org/x/sys/unix"

func init() { callSets["x86"] = x86Calls }

func x86Calls(dir string) {
	file := dir + "/file"
	fd := create(file, 10)

	expect("utimes", "utime", file).returns(raw(unix.SYS_UTIME, "file", 0))
	expect("advise", "fadvise64", file).at(far).size(9).returns(raw(unix.SYS_FADVISE64, fd, far, 9, unix.FADV_NORMAL))
	if !is32Bit {
		return
	}
	const oldStat, oldFstat, oldLstat = 18, 28, 84
	// These fail where the inode number takes more than 16 bits, so they are given what is missing.
	expect("stat", "stat", dir+"/missing").fails(unix.ENOENT).returns(raw(oldStat, "missing", 0))
	expect("stat", "lstat", dir+"/missing").fails(unix.ENOENT).returns(raw(oldLstat, "missing", 0))
	expect("stat", "fstat", "").fails(unix.EBADF).returns(raw(oldFstat, 999, 0))

	// The old mmap takes its arguments from memory.
	arguments := &[6]uint32{0, 8192, unix.PROT_READ, unix.MAP_SHARED, uint32(fd), 4096}
	expect("mmap", "mmap", file).at(4096).size(8192).returns(raw(unix.SYS_MMAP, memoryOf(arguments)))
}
