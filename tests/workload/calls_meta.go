//go:build linux

package main

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

func init() {
	callSets["attributes"] = attributeCalls
	callSets["xattrs"] = xattrCalls
	callSets["symlinks"] = symlinkCalls
	callSets["locks"] = lockCalls
	callSets["advice"] = adviceCalls
	callSets["mappings"] = mappingCalls
	callSets["closes"] = closingCalls
	callSets["seccomp-denied"] = deniedCalls
}

func attributeCalls(dir string) {
	sub, file := dir+"/sub", dir+"/sub/file"
	folder := makeFolder(sub)
	fd := create(file, 0)
	var statfs unix.Statfs_t

	expect("chmod", "fchmod", file).done(unix.Fchmod(fd, 0o600))
	expect("chmod", "fchmodat", file).returns(raw(unix.SYS_FCHMODAT, folder, "file", 0o640))
	expect("chmod", "fchmodat2", file).optional().returns(raw(unix.SYS_FCHMODAT2, folder, "file", 0o644, 0))
	expect("chown", "fchown", file).done(unix.Fchown(fd, 0, 0))
	expect("chown", "fchownat", file).done(unix.Fchownat(folder, "file", 0, 0, 0))
	expect("chown", "fchownat", file).done(unix.Fchownat(fd, "", 0, 0, unix.AT_EMPTY_PATH))
	expect("utimes", "utimensat", file).returns(raw(unix.SYS_UTIMENSAT, folder, "file", 0, 0))
	expect("utimes", "utimensat", file).returns(raw(unix.SYS_UTIMENSAT, fd, 0, 0, 0)) // futimens
	expect("statfs", "statfs", file).done(unix.Statfs("sub/file", &statfs))
	expect("statfs", "fstatfs", file).done(unix.Fstatfs(fd, &statfs))
	expect("mknod", "mknodat", sub+"/fifo").done(unix.Mknodat(folder, "fifo", unix.S_IFIFO|0o600, 0))
	expect("chmod", "fchmodat", sub+"/missing").fails(unix.ENOENT).returns(raw(unix.SYS_FCHMODAT, folder, "missing", 0))
	expect("chdir", "chdir", file).fails(unix.ENOTDIR).done(unix.Chdir("sub/file"))
}

func xattrCalls(dir string) {
	const name = "trusted.iotrace" // tmpfs takes user.* only since Linux 6.6
	sub, file := dir+"/sub", dir+"/sub/file"
	folder := makeFolder(sub)
	fd := create(file, 0)
	value, list := []byte("value"), make([]byte, 256)
	xattr := func(call string) *event { return expect("xattr", call, file) }

	xattr("setxattr").done(unix.Setxattr("sub/file", name, value, 0))
	xattr("getxattr").returns(unix.Getxattr("sub/file", name, value))
	xattr("listxattr").returns(unix.Listxattr("sub/file", list))
	xattr("removexattr").done(unix.Removexattr("sub/file", name))

	xattr("lsetxattr").done(unix.Lsetxattr(file, name, value, 0))
	xattr("lgetxattr").returns(unix.Lgetxattr(file, name, value))
	xattr("llistxattr").returns(unix.Llistxattr(file, list))
	xattr("lremovexattr").done(unix.Lremovexattr(file, name))

	xattr("fsetxattr").done(unix.Fsetxattr(fd, name, value, 0))
	xattr("fgetxattr").returns(unix.Fgetxattr(fd, name, value))
	xattr("flistxattr").returns(unix.Flistxattr(fd, list))
	xattr("fremovexattr").done(unix.Fremovexattr(fd, name))
	xattr("fgetxattr").fails(unix.ENODATA).returns(unix.Fgetxattr(fd, name, value))

	args := memoryOf(&struct {
		value       uint64
		size, flags uint32
	}{value: uint64(pin(value)), size: uint32(len(value))})
	xattr("setxattrat").optional().returns(raw(unix.SYS_SETXATTRAT, folder, "file", 0, name, args, len(args)))
	xattr("getxattrat").optional().returns(raw(unix.SYS_GETXATTRAT, fd, "", unix.AT_EMPTY_PATH, name, args, len(args)))
	xattr("listxattrat").optional().returns(raw(unix.SYS_LISTXATTRAT, folder, "file", 0, list, len(list)))
	xattr("removexattrat").optional().returns(raw(unix.SYS_REMOVEXATTRAT, folder, "file", 0, name))
}

// A link's relative target starts from the link's folder, wherever the caller is.
func symlinkCalls(dir string) {
	sub, file := dir+"/sub", dir+"/sub/file"
	folder := makeFolder(sub)
	create(file, 0)
	symlink := func(link, target string) *event { return expect("symlink", "symlinkat", link).to(target) }

	symlink(dir+"/absolute", file).done(unix.Symlinkat(file, cwd, "absolute"))
	symlink(sub+"/beside", file).done(unix.Symlinkat("file", folder, "beside"))
	symlink(sub+"/from-above", file).done(unix.Symlinkat("file", cwd, "sub/from-above"))
	symlink(sub+"/by-full-path", file).done(unix.Symlinkat("file", cwd, sub+"/by-full-path"))
	// The link's folder could itself be a link, so ".." stays.
	symlink(sub+"/dangling", sub+"/../missing").done(unix.Symlinkat("../missing", folder, "dangling"))
	symlink(sub+"/beside", file).fails(unix.EEXIST).done(unix.Symlinkat("file", folder, "beside"))

	expect("readlink", "readlinkat", sub+"/beside").returns(unix.Readlinkat(folder, "beside", make([]byte, 64)))
	expect("readlink", "readlinkat", file).fails(unix.EINVAL).returns(unix.Readlinkat(folder, "file", make([]byte, 64)))
	expect("open", "openat", file).returns(unix.Openat(folder, "beside", unix.O_RDONLY, 0))
}

func lockCalls(dir string) {
	file := dir + "/file"
	fd := create(file, 0)
	rival := expect("open", "openat", file).returns(unix.Openat(cwd, file, unix.O_RDWR, 0))
	lock := func(fd, command int, kind int16, start, length int64) error {
		return unix.FcntlFlock(uintptr(fd), command, &unix.Flock_t{Type: kind, Whence: io.SeekStart, Start: start, Len: length})
	}
	fcntl := func() *event { return expect("lock", "fcntl", file) }

	expect("lock", "flock", file).done(unix.Flock(fd, unix.LOCK_EX))
	expect("lock", "flock", file).fails(unix.EAGAIN).done(unix.Flock(rival, unix.LOCK_SH|unix.LOCK_NB))
	expect("lock", "flock", file).done(unix.Flock(fd, unix.LOCK_UN))

	fcntl().at(10).size(20).done(lock(fd, unix.F_SETLK, unix.F_WRLCK, 10, 20))
	fcntl().at(far).size(far + 1).done(lock(fd, unix.F_SETLKW, unix.F_RDLCK, far, far+1))
	fcntl().at(11).size(2).done(lock(fd, unix.F_GETLK, unix.F_WRLCK, 11, 2))
	fcntl().at(12).size(3).fails(unix.EAGAIN).done(lock(rival, unix.F_OFD_SETLK, unix.F_WRLCK, 12, 3))
	fcntl().at(13).size(4).done(lock(rival, unix.F_OFD_GETLK, unix.F_WRLCK, 13, 4))
	fcntl().at(100).size(5).done(lock(rival, unix.F_OFD_SETLKW, unix.F_WRLCK, 100, 5))
	fcntl().at(7).done(lock(fd, unix.F_SETLK, unix.F_UNLCK, 7, 0)) // to the end of the file

	// Other commands are no I/O.
	must(unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0))
	must(unix.FcntlInt(uintptr(fd), unix.F_SETFD, unix.FD_CLOEXEC))
}

func ioctlCalls(dir string) {
	file, sub := dir+"/file", dir+"/sub"
	fd, folder := create(file, 10), makeFolder(sub)
	_, pipe, _ := newPipe()

	expect("ioctl", "ioctl", file).returns(unix.IoctlGetInt(fd, unix.TIOCINQ))
	expect("ioctl", "ioctl", sub).fails(unix.ENOTTY).returns(unix.IoctlGetInt(folder, unix.TIOCGPGRP))
	must(unix.IoctlGetInt(pipe, unix.TIOCINQ)) // a pipe is no file
}

func adviceCalls(dir string) {
	file := dir + "/file"
	fd := create(file, 10)

	expect("advise", "fadvise64", file).at(1).size(2).done(unix.Fadvise(fd, 1, 2, unix.FADV_SEQUENTIAL))
	expect("advise", "fadvise64", file).at(far).size(far + 1).done(unix.Fadvise(fd, far, far+1, unix.FADV_DONTNEED))
	expect("advise", "readahead", file).at(far).size(4096).returns(raw(unix.SYS_READAHEAD, fd, far, 4096))
}

func mappingCalls(dir string) {
	file, page := dir+"/file", int64(os.Getpagesize())
	fd := create(file, 0)
	call := "mmap"
	if is32Bit {
		call = "mmap2"
	}

	for _, offset := range []int64{0, far / page * page} {
		memory, err := unix.Mmap(fd, offset, int(4*page), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		expect("mmap", call, file).at(offset).size(4 * page).done(err)
		expect("sync", "msync", file).at(offset + page).size(2 * page).done(unix.Msync(memory[page:3*page], unix.MS_SYNC))
	}
	_, err := unix.Mmap(fd, 0, int(page), unix.PROT_READ, 0)
	expect("mmap", call, file).at(0).size(page).fails(unix.EINVAL).done(err)

	// Memory of no file is no I/O, whatever descriptor comes with it.
	memory := must(unix.Mmap(fd, 0, int(page), unix.PROT_READ, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS))
	check(unix.Msync(memory, unix.MS_SYNC))
}

func closingCalls(dir string) {
	const unused = 200
	kept, replaced := create(dir+"/kept", 0), create(dir+"/replaced", 0)

	check(unix.Dup3(kept, unused, 0))
	expect("close", "dup3", dir+"/replaced").done(unix.Dup3(kept, replaced, 0))
	expect("write", "write", dir+"/kept").whole(0, 3).returns(unix.Write(replaced, make([]byte, 3)))
	if unix.Dup3(unused+1, replaced, 0) == nil { // fails, and so closes nothing
		fail("descriptor %d is open", unused+1)
	}

	// The range spans two words of the kernel's bitmap, and has a neighbour on each side.
	for name, fd := range []int{59, 60, 63, 64, 70, 71} {
		check(unix.Dup3(create(dir+"/"+string(rune('a'+name)), 0), fd, 0))
	}
	check(unix.CloseRange(59, 71, unix.CLOSE_RANGE_CLOEXEC))
	for _, name := range []string{"b", "c", "d", "e"} {
		expect("close", "close_range", dir+"/"+name)
	}
	check(unix.CloseRange(60, 70, 0))
	for _, name := range []string{"a", "f", "kept"} {
		expect("close", "close_range", dir+"/"+name)
	}
	must(raw(unix.SYS_CLOSE_RANGE, 59, -1, 0))
}

// A denied call has an exit but no entry. It must not pass for a second end of the call before it.
func deniedCalls(dir string) {
	file := dir + "/file"
	fd := create(file, 10)
	deny(unix.SYS_PWRITE64)
	denied := func() {
		if _, err := unix.Pwrite(fd, make([]byte, 99), 99); !errors.Is(err, unix.EPERM) {
			fail("the denied call gave %v", err)
		}
	}

	denied()
	expect("read", "read", file).whole(0, 4).returns(unix.Read(fd, make([]byte, 4)))
	denied()
	denied()
	expect("write", "write", file).whole(4, 5).returns(unix.Write(fd, make([]byte, 5)))
}

func deny(number uint32) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	check(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	must(raw(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, memoryOf(program)))
}
