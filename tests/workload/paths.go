//go:build linux

package main

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

func init() {
	register("hold", "FILE FD", "open or create FILE, and keep it as FD: one open, one close", func(args []string) {
		hold(args[0], number(args[1]), 0)
	})
	register("hold-cloexec", "FILE FD", "the same, until the next exec", func(args []string) {
		hold(args[0], number(args[1]), unix.O_CLOEXEC)
	})
	register("flock-fd", "FD", "wait for an exclusive lock, in one call", func(args []string) {
		check(unix.Flock(number(args[0]), unix.LOCK_EX))
	})
	register("mkdir", "DIR", "one mkdirat", func(args []string) { check(unix.Mkdir(args[0], 0o755)) })
	register("chdir", "DIR", "one chdir", func(args []string) { check(unix.Chdir(args[0])) })
	register("rename", "FROM TO", "one renameat", func(args []string) { check(unix.Rename(args[0], args[1])) })
	register("unlink", "FILE", "one unlinkat", func(args []string) { check(unix.Unlink(args[0])) })
	register("stat", "FILE", "one newfstatat", func(args []string) { check(unix.Stat(args[0], new(unix.Stat_t))) })
	register("descend", "DEPTH NAME", "make the folder NAME and enter it, DEPTH times", func(args []string) {
		for range number(args[0]) {
			check(unix.Mkdir(args[1], 0o755))
			check(unix.Chdir(args[1]))
		}
	})
	register("open-untouched", "FILE OFFSET", "stat and open the path at OFFSET in FILE, each from a new mapping", openUntouched)

	registerEach("write-each", `"write" one byte to each file`, func(path string) { writeFile(path, unix.O_EXCL, 1, 1) })
	registerEach("churn", "the same, and unlink it", func(path string) {
		writeFile(path, unix.O_EXCL, 1, 1)
		check(unix.Unlink(path))
	})
	registerEach("probe", "fail to open each file", func(path string) {
		if _, err := unix.Open(path, unix.O_RDONLY, 0); !errors.Is(err, unix.ENOENT) {
			fail("open %s: %v, want ENOENT", path, err)
		}
	})
	registerEach("handle-each", "openat2, ftruncate, close, statx, renameat2 to NAME.new, unlinkat", func(path string) {
		fd := must(unix.Openat2(cwd, path, &unix.OpenHow{Flags: unix.O_WRONLY | unix.O_CREAT, Mode: 0o644}))
		check(unix.Ftruncate(fd, 10))
		check(unix.Close(fd))
		check(unix.Statx(cwd, path, 0, unix.STATX_SIZE, new(unix.Statx_t)))
		check(unix.Renameat2(cwd, path, cwd, path+".new", unix.RENAME_NOREPLACE))
		check(unix.Unlink(path + ".new"))
	})
}

// registerEach adds a step that visits PREFIX0, PREFIX1 and so on.
func registerEach(name, help string, visit func(path string)) {
	register(name, "PREFIX COUNT", help, func(args []string) {
		for i := range number(args[1]) {
			visit(args[0] + strconv.Itoa(i))
		}
	})
}

func hold(path string, as, flags int) {
	fd := open(path, unix.O_RDWR|unix.O_CREAT)
	check(unix.Dup3(fd, as, flags))
	check(unix.Close(fd))
}

func openUntouched(args []string) {
	fd, offset := open(args[0], unix.O_RDONLY), number(args[1])
	untouched := func() []byte {
		return must(unix.Mmap(fd, 0, offset+unix.PathMax, unix.PROT_READ, unix.MAP_PRIVATE))[offset:]
	}
	must(raw(unix.SYS_STATX, cwd, untouched(), 0, 0, memoryOf(new(unix.Statx_t))))
	must(raw(unix.SYS_OPENAT, cwd, untouched(), unix.O_RDONLY))
}
