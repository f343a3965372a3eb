//go:build linux

package main

import (
	"strings"

	"golang.org/x/sys/unix"
)

// readWays each read count pieces of size bytes in sequence, and insist on whole transfers.
var readWays = map[string]func(fd, count, size int){
	"pread": func(fd, count, size int) {
		buffer := alignedBuffer(size)
		for i := range count {
			wantWhole(int64(must(unix.Pread(fd, buffer, int64(i*size)))), size)
		}
	},
	"uring": func(fd, count, size int) {
		r := newURing(4, 0)
		for i := range count {
			wantWhole(int64(r.one(nil, transferSQE(uringRead, fd, int64(i*size), size))), size)
		}
	},
	// A short read would break the chain, and post a completion.
	"uring-skip": func(fd, count, size int) {
		r := newURing(4, 0)
		for i := range count {
			r.submit(transferSQE(uringRead, fd, int64(i*size), size).with(sqeSkipSuccess|sqeLink), sqe{opcode: uringNop, userData: 1})
			if completion := r.reap(); completion != (cqe{userData: 1}) {
				fail("got the completion %+v", completion)
			}
		}
	},
	// The completion queue holds eight.
	"uring-overflow": func(fd, count, size int) {
		r := newURing(4, 0)
		for i := range count {
			r.submit(transferSQE(uringRead, fd, int64(i*size), size))
		}
		for range count {
			wantWhole(int64(r.reap().result), size)
		}
	},
	// Each read is submitted, but held back until there is standard input.
	"uring-gated": func(fd, count, size int) {
		r := newURing(4, 0)
		for i := range count {
			r.submit(sqe{opcode: uringPoll, opFlags: unix.POLLIN, flags: sqeLink}, transferSQE(uringRead, fd, int64(i*size), size))
			runSteps([]string{"say", "ready"})
			r.reap()
			wantWhole(int64(r.reap().result), size)
		}
	},
	"aio": func(fd, count, size int) {
		c := newAIO()
		for i := range count {
			must(c.submit(transferIOCB(aioRead, fd, int64(i*size), size)))
			wantWhole(c.reap(1)[0].result, size)
		}
	},
	"aio-ring": func(fd, count, size int) {
		c, request := newAIO(), transferIOCB(aioRead, fd, 0, size)
		for i := range count {
			request.offset = int64(i * size)
			must(c.submit(request))
			wantWhole(c.reapFromRing().result, size)
		}
	},
}

func init() {
	register("read-by", "WAY[,direct] FILE COUNT SIZE", `as "read", by pread, uring[-skip|-overflow|-gated] or aio[-ring]`, func(args []string) {
		way, direct := strings.CutSuffix(args[0], ",direct")
		if readWays[way] == nil {
			fail("no way %q", way)
		}
		flags := unix.O_RDONLY
		if direct {
			flags |= unix.O_DIRECT
		}
		fd := open(args[1], flags)
		readWays[way](fd, number(args[2]), number(args[3]))
		check(unix.Close(fd))
	})
	register("wait-for-lock", "FILE", `open FILE, "say ready", and wait for an exclusive flock`, func(args []string) {
		fd := open(args[0], unix.O_RDONLY)
		runSteps([]string{"say", "ready"})
		check(unix.Flock(fd, unix.LOCK_EX))
	})
}

func wantWhole(result int64, size int) {
	if result != int64(size) {
		fail("a read of %d bytes gave %d", size, result)
	}
}
