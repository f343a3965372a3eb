//go:build linux

package main

import (
	"io"
	"maps"
	"slices"

	"golang.org/x/sys/unix"
)

// callSets each get an empty folder, which is also the working directory.
var callSets = map[string]func(dir string){
	"open":     openCalls,
	"data":     dataCalls,
	"far":      farCalls,
	"sync":     syncCalls,
	"inspect":  inspectCalls,
	"names":    nameCalls,
	"failures": failingCalls,
	"ioctls":   ioctlCalls,
}

func init() {
	register("call-sets", "", `list the sets of "calls" on this ABI`, func([]string) {
		for _, name := range slices.Sorted(maps.Keys(callSets)) {
			runSteps([]string{"say", name})
		}
	})
	register("calls", "SET DIR", "make a set of calls in the empty DIR, and print the events to expect", func(args []string) {
		set, ok := callSets[args[0]]
		if !ok {
			fail("no set of calls %q", args[0])
		}
		expect("chdir", "chdir", args[1]).done(unix.Chdir(args[1]))
		set(args[1])
		printEvents(expected)
	})
}

const (
	cwd       = unix.AT_FDCWD
	far int64 = 5<<32 + 3 // takes two registers on a 32-bit ABI
)

// create makes a file of size bytes, and returns its descriptor at offset 0.
func create(path string, size int64) int {
	fd := expect("open", "openat", path).returns(unix.Openat(cwd, path, unix.O_RDWR|unix.O_CREAT, 0o644))
	if size > 0 {
		expect("write", "pwrite64", path).whole(0, size).returns(unix.Pwrite(fd, make([]byte, size), 0))
	}
	return fd
}

func makeFolder(path string) int {
	expect("mkdir", "mkdirat", path).done(unix.Mkdirat(cwd, path, 0o755))
	return expect("open", "openat", path).returns(unix.Openat(cwd, path, unix.O_DIRECTORY, 0))
}

func vector(sizes ...int) [][]byte {
	var buffers [][]byte
	for _, size := range sizes {
		buffers = append(buffers, make([]byte, size))
	}
	return buffers
}

func openCalls(dir string) {
	sub, file := dir+"/sub", dir+"/sub/file"
	folder := makeFolder(sub)
	closing := func(fd int) { expect("close", "close", file).done(unix.Close(fd)) }

	closing(create(file, 0))
	closing(expect("open", "openat", file).returns(unix.Openat(cwd, "sub/file", unix.O_RDONLY, 0)))
	closing(expect("open", "openat", file).returns(unix.Openat(folder, "file", unix.O_RDONLY, 0)))
	closing(expect("open", "openat", file).returns(unix.Openat(folder, "../sub/./file", unix.O_RDONLY, 0)))
	closing(expect("open", "openat2", file).returns(unix.Openat2(folder, "file", &unix.OpenHow{})))

	handle, _, err := unix.NameToHandleAt(folder, "file", 0)
	check(err)
	closing(expect("open", "open_by_handle_at", file).returns(unix.OpenByHandleAt(folder, handle, unix.O_RDONLY)))
	expect("close", "close", sub).done(unix.Close(folder))
}

func dataCalls(dir string) {
	const currentPosition = -1
	file := dir + "/file"
	fd := create(file, 0)

	expect("write", "write", file).whole(0, 100).returns(unix.Write(fd, make([]byte, 100)))
	expect("write", "writev", file).whole(100, 60).returns(unix.Writev(fd, vector(10, 20, 30)))
	expect("write", "pwrite64", file).whole(500, 7).returns(unix.Pwrite(fd, make([]byte, 7), 500))
	expect("write", "pwritev", file).whole(600, 11).returns(unix.Pwritev(fd, vector(5, 6), 600))
	expect("write", "pwritev2", file).whole(987, 13).returns(unix.Pwritev2(fd, vector(6, 7), 987, 0))
	expect("write", "pwritev2", file).whole(160, 9).returns(unix.Pwritev2(fd, vector(4, 5), currentPosition, 0))

	seek(file, fd, 10, io.SeekStart, 10)
	expect("read", "read", file).whole(10, 40).returns(unix.Read(fd, make([]byte, 40)))
	expect("read", "readv", file).whole(50, 6).returns(unix.Readv(fd, vector(1, 2, 3)))
	expect("read", "pread64", file).whole(300, 17).returns(unix.Pread(fd, make([]byte, 17), 300))
	expect("read", "preadv", file).whole(400, 19).returns(unix.Preadv(fd, vector(9, 10), 400))
	expect("read", "preadv2", file).whole(700, 23).returns(unix.Preadv2(fd, vector(11, 12), 700, 0))
	expect("read", "preadv2", file).whole(56, 29).returns(unix.Preadv2(fd, vector(14, 15), currentPosition, 0))

	seek(file, fd, 15, io.SeekCurrent, 100)
	seek(file, fd, -30, io.SeekEnd, 970)
	expect("read", "read", file).at(970).size(64).moves(30).returns(unix.Read(fd, make([]byte, 64)))
	expect("read", "read", file).at(1000).size(64).moves(0).returns(unix.Read(fd, make([]byte, 64)))

	// A duplicate shares the position, and an appending write ignores it.
	duplicate := must(unix.Dup(fd))
	seek(file, fd, 5, io.SeekStart, 5)
	expect("read", "read", file).whole(5, 3).returns(unix.Read(duplicate, make([]byte, 3)))
	expect("write", "pwritev2", file).whole(1000, 8).returns(unix.Pwritev2(fd, vector(8), 0, unix.RWF_APPEND))

	const mostVectors = 1024
	many := vector(slices.Repeat([]int{2}, mostVectors)...)
	expect("write", "pwritev", file).whole(0, 2*mostVectors).returns(unix.Pwritev(fd, many, 0))

	expect("truncate", "ftruncate", file).size(77).done(unix.Ftruncate(fd, 77))
	expect("truncate", "truncate", file).size(0).done(unix.Truncate("file", 0))
	expect("fallocate", "fallocate", file).at(4096).size(8192).done(unix.Fallocate(fd, 0, 4096, 8192))
}

func seek(path string, fd int, offset int64, whence int, want int64) {
	got, err := unix.Seek(fd, offset, whence)
	expect("seek", "lseek", path).at(want).done(err)
	if got != want {
		fail("lseek reached %d, not %d", got, want)
	}
}

// farCalls use offsets beyond 4 GiB, in a sparse file.
func farCalls(dir string) {
	file := dir + "/file"
	fd := create(file, 0)

	expect("truncate", "truncate", file).size(far).done(unix.Truncate(file, far))
	expect("truncate", "ftruncate", file).size(far + 100).done(unix.Ftruncate(fd, far+100))
	expect("write", "pwrite64", file).whole(far+1, 4).returns(unix.Pwrite(fd, make([]byte, 4), far+1))
	expect("write", "pwritev", file).whole(far+2, 5).returns(unix.Pwritev(fd, vector(5), far+2))
	expect("read", "pread64", file).whole(far+3, 6).returns(unix.Pread(fd, make([]byte, 6), far+3))
	expect("read", "preadv2", file).whole(far+4, 7).returns(unix.Preadv2(fd, vector(7), far+4, 0))
	seek(file, fd, far+5, io.SeekStart, far+5)
	expect("read", "read", file).whole(far+5, 8).returns(unix.Read(fd, make([]byte, 8)))
	expect("fallocate", "fallocate", file).at(far + 6).size(9).done(unix.Fallocate(fd, 0, far+6, 9))
	expect("read", "preadv", file).whole(far+7, 10).returns(unix.Preadv(fd, vector(4, 6), far+7))
	expect("write", "pwritev2", file).whole(far+8, 11).returns(unix.Pwritev2(fd, vector(11), far+8, 0))
}

func syncCalls(dir string) {
	file := dir + "/file"
	fd := create(file, 10)

	expect("sync", "fsync", file).done(unix.Fsync(fd))
	expect("sync", "fdatasync", file).done(unix.Fdatasync(fd))
	expect("sync", "syncfs", file).done(unix.Syncfs(fd))
	expect("sync", "sync_file_range", file).at(far).size(far + 1).done(unix.SyncFileRange(fd, far, far+1, unix.SYNC_FILE_RANGE_WRITE))
	expect("sync", "sync", "").returns(raw(unix.SYS_SYNC))
}

func inspectCalls(dir string) {
	sub, file := dir+"/sub", dir+"/sub/file"
	folder := makeFolder(sub)
	fd := create(file, 0)
	var stat unix.Stat_t
	var statx unix.Statx_t

	expect("stat", "fstat", file).done(unix.Fstat(fd, &stat))
	expect("stat", "newfstatat", file).done(unix.Fstatat(cwd, file, &stat, 0))
	expect("stat", "newfstatat", file).done(unix.Fstatat(cwd, "sub/file", &stat, 0))
	expect("stat", "newfstatat", file).done(unix.Fstatat(folder, "./file", &stat, 0))
	expect("stat", "newfstatat", file).done(unix.Fstatat(folder, file, &stat, 0))
	expect("stat", "newfstatat", file).done(unix.Fstatat(fd, "", &stat, unix.AT_EMPTY_PATH))
	expect("stat", "statx", file).done(unix.Statx(folder, "file", 0, unix.STATX_SIZE, &statx))
	expect("stat", "statx", file).done(unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_SIZE, &statx))
	expect("access", "faccessat", file).returns(raw(unix.SYS_FACCESSAT, folder, "file", unix.R_OK))
	expect("access", "faccessat2", file).done(unix.Faccessat2(folder, "file", unix.W_OK, unix.AT_EACCESS))
	expect("readdir", "getdents64", sub).size(4096).lists(raw(unix.SYS_GETDENTS64, folder, make([]byte, 4096), 4096))
	expect("readdir", "getdents64", sub).size(512).moves(0).returns(raw(unix.SYS_GETDENTS64, folder, make([]byte, 512), 512))

	expect("chdir", "fchdir", sub).done(unix.Fchdir(folder))
	expect("stat", "newfstatat", file).done(unix.Fstatat(cwd, "file", &stat, 0))
}

func nameCalls(dir string) {
	from, to := makeFolder(dir+"/from"), makeFolder(dir+"/to")
	create(dir+"/from/a", 0)

	expect("link", "linkat", dir+"/from/a").to(dir + "/to/b").done(unix.Linkat(from, "a", to, "b", 0))
	expect("rename", "renameat", dir+"/to/b").to(dir + "/c").done(unix.Renameat(to, "b", cwd, "c"))
	expect("rename", "renameat2", dir+"/c").to(dir + "/to/d").done(unix.Renameat2(cwd, "c", to, "d", unix.RENAME_NOREPLACE))
	expect("unlink", "unlinkat", dir+"/to/d").done(unix.Unlinkat(to, "d", 0))
	expect("mkdir", "mkdirat", dir+"/to/e").done(unix.Mkdirat(to, "e", 0o755))
	expect("rmdir", "unlinkat", dir+"/to/e").done(unix.Unlinkat(to, "e", unix.AT_REMOVEDIR))
}

func failingCalls(dir string) {
	sub, file, missing := dir+"/sub", dir+"/file", dir+"/sub/missing"
	folder := makeFolder(sub)
	create(file, 10)
	fd := expect("open", "openat", file).returns(unix.Openat(cwd, file, unix.O_RDONLY, 0))
	var stat unix.Stat_t

	expect("open", "openat", missing).fails(unix.ENOENT).returns(unix.Openat(cwd, "sub/missing", unix.O_RDONLY, 0))
	expect("open", "openat", file).fails(unix.EEXIST).returns(unix.Openat(cwd, file, unix.O_CREAT|unix.O_EXCL, 0))
	expect("stat", "newfstatat", missing).fails(unix.ENOENT).done(unix.Fstatat(folder, "missing", &stat, 0))
	expect("stat", "newfstatat", file+"/below").fails(unix.ENOTDIR).done(unix.Fstatat(cwd, "file/below", &stat, 0))
	expect("write", "pwrite64", file).at(2).size(5).fails(unix.EBADF).returns(unix.Pwrite(fd, make([]byte, 5), 2))
	expect("read", "pread64", sub).at(0).size(5).fails(unix.EISDIR).returns(unix.Pread(folder, make([]byte, 5), 0))
	expect("seek", "lseek", file).fails(unix.EINVAL).returns(raw(unix.SYS_LSEEK, fd, -1, io.SeekStart))
	expect("truncate", "ftruncate", file).size(3).fails(unix.EINVAL).done(unix.Ftruncate(fd, 3))
	expect("mkdir", "mkdirat", sub).fails(unix.EEXIST).done(unix.Mkdirat(cwd, "sub", 0o755))
	expect("unlink", "unlinkat", sub).fails(unix.EISDIR).done(unix.Unlinkat(cwd, "sub", 0))
	expect("rename", "renameat", missing).to(file).fails(unix.ENOENT).done(unix.Renameat(folder, "missing", cwd, "file"))
	expect("exec", "execve", missing).fails(unix.ENOENT).returns(raw(unix.SYS_EXECVE, missing, 0, 0))
	expect("exec", "execveat", missing).fails(unix.ENOENT).returns(raw(unix.SYS_EXECVEAT, folder, "missing", 0, 0, 0))
}
