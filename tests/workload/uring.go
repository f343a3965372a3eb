//go:build linux

package main

import (
	"fmt"

	"golang.org/x/sys/unix"
)

var uringSets = map[string]func(r *uring, dir string){
	"data":     uringDataCalls,
	"position": uringPositionCalls,
	"paths":    uringPathCalls,
	"fixed":    uringFixedCalls,
	"chains":   uringChainCalls,
	"streams":  uringStreamCalls,
	"failures": uringFailingCalls,
}

func init() {
	register("uring", "SET plain|sqpoll|workers DIR", `as "calls", through io_uring; it prints only the requests' events`, func(args []string) {
		set := uringSets[args[0]]
		flags, known := map[string]uint32{"plain": 0, "sqpoll": uringSetupSQPoll, "workers": 0}[args[1]]
		if set == nil || !known {
			fail("no set %q or no mode %q", args[0], args[1])
		}
		check(unix.Chdir(args[2]))
		r := newURing(64, flags)
		if args[1] == "workers" {
			r.sqeFlags = sqeAsync
		}
		set(r, args[2])
		printEvents(expected)
	})
}

const currentPosition = -1

func viaURing(op, path string) *event { return expect(op, "io_uring", path) }

// openSized creates a file without announcing the calls.
func openSized(path string, size, flags int) int {
	writeFile(path, unix.O_TRUNC, min(size, 1), size)
	return open(path, flags)
}

func transferSQE(opcode uint8, fd int, offset int64, size int) sqe {
	return sqe{opcode: opcode, fd: int32(fd), offset: offset, address: addressOfBuffer(size), length: uint32(size)}
}

func vectorSQE(opcode uint8, fd int, offset int64, sizes ...int) sqe {
	return sqe{opcode: opcode, fd: int32(fd), offset: offset, address: addressOfVector(sizes...), length: uint32(len(sizes))}
}

func pathSQE(opcode uint8, folder int, path string, flags uint32) sqe {
	return sqe{opcode: opcode, fd: int32(folder), address: addressOfText(path), opFlags: flags}
}

func twoPathSQE(opcode uint8, folder int, path string, folder2 int, path2 string) sqe {
	s := pathSQE(opcode, folder, path, 0)
	s.length, s.offset = uint32(folder2), int64(addressOfText(path2))
	return s
}

func statxSQE(folder int, path string, flags uint32) sqe {
	s := pathSQE(uringStatx, folder, path, flags)
	s.length, s.offset = unix.STATX_SIZE, int64(addressOfBuffer(256))
	return s
}

func (s sqe) with(flags uint8) sqe   { s.flags |= flags; return s }
func (s sqe) inSlot(index int32) sqe { s.slot = index + 1; return s }

func (r *uring) one(want *event, request sqe) int { return r.run(uringCall{want, request}) }

func uringDataCalls(r *uring, dir string) {
	const far = 5 << 30
	file := dir + "/file"
	fd := openSized(file, 0, unix.O_RDWR)
	r.one(viaURing("write", file).whole(100, 900), transferSQE(uringWrite, fd, 100, 900))
	r.one(viaURing("write", file).whole(1000, 60), vectorSQE(uringWritev, fd, 1000, 10, 20, 30))
	r.one(viaURing("read", file).whole(7, 500), transferSQE(uringRead, fd, 7, 500))
	r.one(viaURing("read", file).whole(9, 55), vectorSQE(uringReadv, fd, 9, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10))
	r.one(viaURing("read", file).at(1000).size(500).moves(60), transferSQE(uringRead, fd, 1000, 500))
	r.one(viaURing("read", file).at(2000).size(5).moves(0), transferSQE(uringRead, fd, 2000, 5))
	var batch []uringCall
	for i := range 50 {
		batch = append(batch, uringCall{viaURing("read", file).whole(int64(10*i), int64(i+1)), transferSQE(uringRead, fd, int64(10*i), i+1)})
	}
	r.run(batch...)
	r.one(viaURing("sync", file), sqe{opcode: uringFsync, fd: int32(fd)})
	r.one(viaURing("sync", file).at(512).size(256), sqe{opcode: uringSyncRange, fd: int32(fd), offset: 512, length: 256})
	r.one(viaURing("fallocate", file).at(4096).size(8192), sqe{opcode: uringFallocate, fd: int32(fd), offset: 4096, address: 8192})
	r.one(viaURing("advise", file).at(4096).size(100), sqe{opcode: uringFadvise, fd: int32(fd), offset: 4096, length: 100, opFlags: unix.FADV_DONTNEED})
	r.one(viaURing("write", file).whole(far, 3), transferSQE(uringWrite, fd, far, 3))

	// This read must wait for storage, and so is tried twice.
	r.one(viaURing("sync", file), sqe{opcode: uringFsync, fd: int32(fd)})
	check(unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED))
	r.one(viaURing("read", file).whole(0, 1000), vectorSQE(uringReadv, fd, 0, 400, 600))
}

func uringPositionCalls(r *uring, dir string) {
	file := dir + "/file"
	fd := openSized(file, 1000, unix.O_RDWR)
	must(unix.Seek(fd, 100, 0))
	r.one(viaURing("read", file).whole(100, 10), transferSQE(uringRead, fd, currentPosition, 10))
	r.one(viaURing("write", file).whole(110, 20), transferSQE(uringWrite, fd, currentPosition, 20))
	r.run(uringCall{viaURing("read", file).whole(130, 30), vectorSQE(uringReadv, fd, currentPosition, 10, 20).with(sqeLink)},
		uringCall{viaURing("read", file).whole(160, 40), transferSQE(uringRead, fd, currentPosition, 40)})

	appending := open(file, unix.O_WRONLY|unix.O_APPEND)
	r.one(viaURing("write", file).whole(1000, 50), transferSQE(uringWrite, appending, 7, 50))
	r.run(uringCall{viaURing("write", file).whole(1050, 25), transferSQE(uringWrite, appending, currentPosition, 25).with(sqeLink)},
		uringCall{viaURing("write", file).whole(1075, 5), transferSQE(uringWrite, appending, 0, 5)})
	flagged := transferSQE(uringWrite, fd, 0, 9)
	flagged.opFlags = unix.RWF_APPEND
	r.one(viaURing("write", file).whole(1080, 9), flagged)
}

func uringPathCalls(r *uring, dir string) {
	sub := dir + "/sub"
	r.one(viaURing("mkdir", sub), pathSQE(uringMkdir, cwd, "sub", 0))
	folder := r.one(viaURing("open", sub), pathSQE(uringOpenat, cwd, sub, unix.O_DIRECTORY))
	fd := r.one(viaURing("open", sub+"/a"), pathSQE(uringOpenat, folder, "a", unix.O_RDWR|unix.O_CREAT))
	r.one(viaURing("stat", sub+"/a"), statxSQE(cwd, "sub/a", 0))
	r.one(viaURing("stat", sub+"/a"), statxSQE(fd, "", unix.AT_EMPTY_PATH))
	r.one(viaURing("rename", sub+"/a").to(dir+"/b"), twoPathSQE(uringRename, folder, "a", cwd, "b"))
	r.one(viaURing("write", dir+"/b").whole(0, 10), transferSQE(uringWrite, fd, 0, 10))
	r.one(viaURing("close", dir+"/b"), sqe{opcode: uringClose, fd: int32(fd)})
	r.one(viaURing("link", dir+"/b").to(sub+"/c"), twoPathSQE(uringLink, cwd, "b", folder, "c"))

	symlink := pathSQE(uringSymlink, cwd, "sub/c", 0)
	symlink.offset = int64(addressOfText("pointer"))
	r.one(viaURing("symlink", dir+"/pointer").to(sub+"/c"), symlink)
	how := memoryOf(&unix.OpenHow{})
	openat2 := pathSQE(uringOpenat2, cwd, "pointer", 0)
	openat2.offset, openat2.length = int64(pin(how)), uint32(len(how))
	r.one(viaURing("open", sub+"/c"), openat2)

	r.one(viaURing("unlink", sub+"/c"), pathSQE(uringUnlink, folder, "c", 0))
	r.one(viaURing("rmdir", sub), pathSQE(uringUnlink, cwd, "sub", unix.AT_REMOVEDIR))
}

func uringFixedCalls(r *uring, dir string) {
	const anySlot = -2
	first, second, third := dir+"/first", dir+"/second", dir+"/third"
	// Slots 0 to 2 would be the standard streams if taken for descriptors.
	slots := [4]int32{int32(openSized(first, 1000, unix.O_RDWR)), int32(openSized(second, 1000, unix.O_RDWR)), -1, -1}
	r.register(uringRegisterFiles, memoryOf(&slots), len(slots))
	check(unix.Close(int(slots[0])))
	buffer := alignedBuffer(4096)
	r.register(uringRegisterBuffers, iovecOf(buffer), 1)
	registered := func(opcode uint8, fd int32, offset int64, size uint32) sqe {
		return sqe{opcode: opcode, fd: fd, offset: offset, address: uint64(pin(buffer)), length: size}
	}

	r.one(viaURing("read", first).whole(10, 100), transferSQE(uringRead, 0, 10, 100).with(sqeFixedFile))
	r.one(viaURing("write", second).whole(20, 200), registered(uringWriteFixed, 1, 20, 200).with(sqeFixedFile))
	r.one(viaURing("read", second).whole(30, 300), registered(uringReadFixed, slots[1], 30, 300))
	r.one(viaURing("sync", first), sqe{opcode: uringFsync, flags: sqeFixedFile})
	slot := r.one(viaURing("open", third), pathSQE(uringOpenat, cwd, "third", unix.O_RDWR|unix.O_CREAT).inSlot(anySlot))
	r.one(viaURing("write", third).whole(0, 40), transferSQE(uringWrite, slot, 0, 40).with(sqeFixedFile))
	r.one(viaURing("open", third), pathSQE(uringOpenat, cwd, "third", 0).inSlot(0))
	r.one(viaURing("read", third).whole(5, 35), transferSQE(uringRead, 0, 5, 35).with(sqeFixedFile))
	r.one(viaURing("close", second), sqe{opcode: uringClose}.inSlot(1))
}

// When a chain is submitted, its slot is empty or still holds the file before.
func uringChainCalls(r *uring, dir string) {
	r.register(uringRegisterFiles, memoryOf(&[1]int32{-1}), 1)
	openAndRead := func(name string) []uringCall {
		writeFile(name, 0, 1, 1000)
		return []uringCall{
			{viaURing("open", dir+"/"+name), pathSQE(uringOpenat, cwd, name, 0).inSlot(0).with(sqeLink)},
			{viaURing("read", dir+"/"+name).whole(10, 100), transferSQE(uringRead, 0, 10, 100).with(sqeFixedFile | sqeLink)},
		}
	}
	r.run(openAndRead("first")...)
	r.run(openAndRead("second")...)
	r.run(append(openAndRead("third"), uringCall{viaURing("close", dir+"/third"), sqe{opcode: uringClose}.inSlot(0)})...)
	r.run(append(openAndRead("fourth"), uringCall{viaURing("close", dir+"/fourth"), sqe{opcode: uringClose}.inSlot(0)})...)
}

// Of these only the splices, which have a file at one end, give events.
func uringStreamCalls(r *uring, dir string) {
	var pipe [2]int
	check(unix.Pipe(pipe[:]))
	for _, ends := range [][2]int{pipe, must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0))} {
		r.run(uringCall{nil, transferSQE(uringRead, ends[0], 0, 77)}, uringCall{nil, transferSQE(uringWrite, ends[1], 0, 77)})
		r.run(uringCall{nil, transferSQE(uringWrite, ends[1], 0, 88).with(sqeLink)}, uringCall{nil, transferSQE(uringRead, ends[0], 0, 88)})
	}
	r.one(nil, sqe{opcode: uringNop})

	var status unix.Stat_t
	check(unix.Fstat(pipe[0], &status))
	source, target, pipeName := dir+"/source", dir+"/target", fmt.Sprintf("pipe:[%d]", status.Ino)
	r.one(viaURing("copy", source).to(pipeName).whole(100, 600), sqe{
		opcode: uringSplice, slot: int32(openSized(source, 1000, unix.O_RDONLY)), address: 100, fd: int32(pipe[1]), offset: currentPosition, length: 600,
	})
	r.one(viaURing("copy", pipeName).to(target).landsAt(50).size(600).moves(600), sqe{
		opcode: uringSplice, slot: int32(pipe[0]), address: ^uint64(0), fd: int32(openSized(target, 0, unix.O_WRONLY)), offset: 50, length: 600,
	})
}

func uringFailingCalls(r *uring, dir string) {
	file, missing := dir+"/file", dir+"/missing"
	fd := openSized(file, 1000, unix.O_RDONLY)
	r.one(viaURing("open", missing).fails(unix.ENOENT), pathSQE(uringOpenat, cwd, "missing", 0))
	r.one(viaURing("stat", missing).fails(unix.ENOENT), statxSQE(cwd, "missing", 0))
	r.one(viaURing("mkdir", file).fails(unix.EEXIST), pathSQE(uringMkdir, cwd, "file", 0))
	r.one(viaURing("rename", missing).to(file).fails(unix.ENOENT), twoPathSQE(uringRename, cwd, "missing", cwd, "file"))
	r.one(viaURing("write", file).at(3).size(10).fails(unix.EBADF), transferSQE(uringWrite, fd, 3, 10))
	r.one(viaURing("read", dir).at(0).size(10).fails(unix.EISDIR), transferSQE(uringRead, open(dir, unix.O_DIRECTORY), 0, 10))
	r.run(uringCall{viaURing("open", missing).fails(unix.ENOENT), pathSQE(uringOpenat, cwd, "missing", 0).with(sqeLink)},
		uringCall{viaURing("read", file).at(5).size(10).fails(unix.ECANCELED), transferSQE(uringRead, fd, 5, 10)})
	// A failure is posted even where success would not be.
	r.one(viaURing("write", file).at(4).size(10).fails(unix.EBADF), transferSQE(uringWrite, fd, 4, 10).with(sqeSkipSuccess))
}
