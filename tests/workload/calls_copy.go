//go:build linux

package main

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

func init() {
	callSets["copies"] = copyCalls
	callSets["refused-reflinks"] = refusedReflinks
	register("reflinks", "DIR", `as "calls", where the file system can share extents`, func(args []string) {
		reflinks(args[0])
		printEvents(expected)
	})
	register("copy", "FROM TO", "copy a file as Go's library does", func(args []string) {
		from, to := must(os.Open(args[0])), must(os.Create(args[1]))
		must(io.Copy(to, from))
		check(from.Close())
		check(to.Close())
	})
}

func newPipe() (name string, out, in int) {
	var ends [2]int
	var stat unix.Stat_t
	check(unix.Pipe(ends[:]))
	check(unix.Fstat(ends[0], &stat))
	return fmt.Sprintf("pipe:[%d]", stat.Ino), ends[0], ends[1]
}

func splice(from int, fromOffset *int64, to int, toOffset *int64, size int) (int, error) {
	moved, err := unix.Splice(from, fromOffset, to, toOffset, size, 0)
	return int(moved), err
}

func copyCalls(dir string) {
	source, target := dir+"/source", dir+"/target"
	from, to := create(source, 1000), create(target, 0)
	pipe, out, in := newPipe()
	at := func(offset int64) *int64 { return &offset }
	across := func(call string) *event { return expect("copy", call, source).to(target) }

	seek(source, from, 10, io.SeekStart, 10)
	across("copy_file_range").whole(10, 20).landsAt(0).returns(unix.CopyFileRange(from, nil, to, nil, 20, 0))
	across("copy_file_range").whole(100, 21).landsAt(20).returns(unix.CopyFileRange(from, at(100), to, nil, 21, 0))
	across("copy_file_range").whole(30, 22).landsAt(500).returns(unix.CopyFileRange(from, nil, to, at(500), 22, 0))
	across("copy_file_range").at(990).size(64).moves(10).landsAt(7).returns(unix.CopyFileRange(from, at(990), to, at(7), 64, 0))
	across("copy_file_range").at(1000).size(64).moves(0).landsAt(8).returns(unix.CopyFileRange(from, at(1000), to, at(8), 64, 0))

	across("sendfile").whole(52, 23).landsAt(41).returns(unix.Sendfile(to, from, nil, 23))
	across("sendfile").whole(200, 24).landsAt(64).returns(unix.Sendfile(to, from, at(200), 24))

	expect("copy", "splice", source).to(pipe).whole(75, 25).returns(splice(from, nil, in, nil, 25))
	expect("copy", "splice", source).to(pipe).whole(300, 26).returns(splice(from, at(300), in, nil, 26))
	expect("copy", "sendfile", source).to(pipe).whole(100, 27).returns(unix.Sendfile(in, from, nil, 27))
	expect("copy", "splice", pipe).to(target).size(30).moves(30).landsAt(88).returns(splice(out, nil, to, nil, 30))
	expect("copy", "splice", pipe).to(target).size(99).moves(48).landsAt(600).returns(splice(out, nil, to, at(600), 99))

	// Between two pipes no file is involved.
	_, _, other := newPipe()
	must(unix.Write(in, make([]byte, 5)))
	must(splice(out, nil, other, nil, 5))

	expect("write", "pwrite64", source).whole(far, 100).returns(unix.Pwrite(from, make([]byte, 100), far))
	across("copy_file_range").whole(far+1, 31).landsAt(2 * far).returns(unix.CopyFileRange(from, at(far+1), to, at(2*far), 31, 0))
	across("sendfile").whole(far+2, 32).landsAt(118).returns(unix.Sendfile(to, from, at(far+2), 32))
	expect("copy", "splice", source).to(pipe).whole(far+3, 33).returns(splice(from, at(far+3), in, nil, 33))
	expect("copy", "splice", pipe).to(target).size(33).moves(33).landsAt(far + 4).returns(splice(out, nil, to, at(far+4), 33))
	expect("copy", "copy_file_range", source).to(source).whole(0, 34).landsAt(400).returns(unix.CopyFileRange(from, at(0), from, at(400), 34, 0))
}

func cloneRange(from, to int, offset, size, landing uint64) error {
	return unix.IoctlFileCloneRange(to, &unix.FileCloneRange{Src_fd: int64(from), Src_offset: offset, Src_length: size, Dest_offset: landing})
}

// Every file system refuses a target that is not open for writing.
func refusedReflinks(dir string) {
	source, target := dir+"/source", dir+"/target"
	from := create(source, 8192)
	create(target, 0)
	to := expect("open", "openat", target).returns(unix.Openat(cwd, target, unix.O_RDONLY, 0))
	refused := func(call string) *event { return expect("copy", call, source).to(target).fails(unix.EBADF) }

	refused("ioctl").at(0).size(8192).landsAt(0).done(unix.IoctlFileClone(to, from))
	refused("ioctl").at(4096).size(4096).landsAt(12288).done(cloneRange(from, to, 4096, 4096, 12288))
	refused("copy_file_range").at(0).size(5).landsAt(0).returns(unix.CopyFileRange(from, nil, to, nil, 5, 0))
}

func reflinks(dir string) {
	const block, size = 1 << 16, 4<<16 + 100
	source, whole, part := dir+"/source", dir+"/whole", dir+"/part"
	from, first, second := create(source, size), create(whole, 0), create(part, 0)
	clone := func(target string) *event { return expect("copy", "ioctl", source).to(target) }

	clone(whole).whole(0, size).landsAt(0).done(unix.IoctlFileClone(first, from))
	clone(part).whole(block, 2*block).landsAt(3 * block).done(cloneRange(from, second, block, 2*block, 3*block))
	// A length of zero means the rest of the source.
	clone(part).whole(3*block, block+100).landsAt(5 << 32).done(cloneRange(from, second, 3*block, 0, 5<<32))
}
