//go:build linux

package main

import (
	"errors"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

var aioSets = map[string]func(c aioContext, file string){
	"buffered": aioBufferedCalls,
	"append":   aioAppendCalls,
	"direct":   aioDirectCalls,
	"refused":  aioRefusedCalls,
	"reused":   aioReusedCalls,
}

func init() {
	register("aio", "SET DIR", `as "calls", through libaio; it prints only the requests' events`, func(args []string) {
		set := aioSets[args[0]]
		if set == nil {
			fail("no set %q", args[0])
		}
		set(newAIO(), args[1]+"/file")
		printEvents(expected)
	})
}

// From linux/aio_abi.h.
const aioRead, aioWrite, aioFsync, aioFdatasync, aioReadv, aioWritev = 0, 1, 2, 3, 7, 8

type iocb struct {
	data          uint64
	_             [2]uint32
	opcode, _     uint16
	fd            uint32
	address, size uint64
	offset        int64
	_             [2]uint64
}

type ioEvent struct {
	data, _   uint64
	result, _ int64
}

// aioRing is what an aio_context_t points to. Its events follow it.
type aioRing struct {
	_, length  uint32
	head, tail atomic.Uint32
	_          [4]uint32
}

type aioContext struct{ ring *aioRing }

func newAIO() (c aioContext) {
	must(raw(unix.SYS_IO_SETUP, 128, memoryOf(&c.ring)))
	return c
}

func (c aioContext) id() int { return int(uintptr(unsafe.Pointer(c.ring))) }

func (c aioContext) submit(requests ...*iocb) (int, error) {
	var list []byte
	for _, request := range requests {
		list = append(list, memoryOf(new(pin(memoryOf(request))))...)
	}
	return raw(unix.SYS_IO_SUBMIT, c.id(), len(requests), list)
}

func (c aioContext) reap(count int) []ioEvent {
	events := make([]ioEvent, count)
	for rest := events; len(rest) > 0; {
		room := unsafe.Slice((*byte)(unsafe.Pointer(&rest[0])), unsafe.Sizeof(rest[0]))
		if n, err := raw(unix.SYS_IO_GETEVENTS, c.id(), 1, len(rest), room); !errors.Is(err, unix.EINTR) {
			rest = rest[must(n, err):]
		}
	}
	return events
}

// reapFromRing takes a result with no system call, as fio's userspace_reap does.
func (c aioContext) reapFromRing() ioEvent {
	head := c.ring.head.Load()
	for c.ring.tail.Load() == head {
		time.Sleep(time.Millisecond)
	}
	event := unsafe.Slice((*ioEvent)(unsafe.Add(unsafe.Pointer(c.ring), unsafe.Sizeof(*c.ring))), c.ring.length)[head]
	c.ring.head.Store((head + 1) % c.ring.length)
	return event
}

// aioCall is a request and the event that it must give. The kernel must not accept one without an event.
type aioCall struct {
	want *event
	*iocb
}

func (c aioContext) run(calls ...aioCall) {
	var requests []*iocb
	accepted := 0
	for i, call := range calls {
		call.data = uint64(i)
		requests = append(requests, call.iocb)
		if call.want != nil {
			accepted++
		}
	}
	if n := must(c.submit(requests...)); n != accepted {
		fail("io_submit took %d requests, not %d", n, accepted)
	}
	for _, event := range c.reap(accepted) {
		settle(calls[event.data].want, event.result)
	}
}

func viaAIO(op, path string) *event { return expect(op, "libaio", path) }

func transferIOCB(opcode uint16, fd int, offset int64, size int) *iocb {
	return &iocb{opcode: opcode, fd: uint32(fd), offset: offset, address: addressOfBuffer(size), size: uint64(size)}
}

func vectorIOCB(opcode uint16, fd int, offset int64, sizes ...int) *iocb {
	return &iocb{opcode: opcode, fd: uint32(fd), offset: offset, address: addressOfVector(sizes...), size: uint64(len(sizes))}
}

func aioBufferedCalls(c aioContext, file string) {
	fd := openSized(file, 0, unix.O_RDWR)
	c.run(aioCall{viaAIO("write", file).whole(100, 900), transferIOCB(aioWrite, fd, 100, 900)},
		aioCall{viaAIO("write", file).whole(1000, 60), vectorIOCB(aioWritev, fd, 1000, 10, 20, 30)})
	c.run(aioCall{viaAIO("read", file).whole(7, 500), transferIOCB(aioRead, fd, 7, 500)},
		aioCall{viaAIO("read", file).whole(9, 30), vectorIOCB(aioReadv, fd, 9, 10, 20)},
		aioCall{viaAIO("read", file).at(1000).size(500).moves(60), transferIOCB(aioRead, fd, 1000, 500)})
	c.run(aioCall{viaAIO("sync", file), &iocb{opcode: aioFsync, fd: uint32(fd)}},
		aioCall{viaAIO("sync", file), &iocb{opcode: aioFdatasync, fd: uint32(fd)}})
}

func aioAppendCalls(c aioContext, file string) {
	c.run(aioCall{viaAIO("write", file).whole(1000, 5), transferIOCB(aioWrite, openSized(file, 1000, unix.O_WRONLY|unix.O_APPEND), 0, 5)})
}

func aioDirectCalls(c aioContext, file string) {
	const block, count = 4096, 32
	fd := openSized(file, block*count, unix.O_RDWR|unix.O_DIRECT)
	for opcode, op := range []string{aioRead: "read", aioWrite: "write"} {
		var batch []aioCall
		for i := range int64(count) {
			batch = append(batch, aioCall{viaAIO(op, file).whole(i*block, block), transferIOCB(uint16(opcode), fd, i*block, block)})
		}
		c.run(batch...)
	}
	c.run(aioCall{viaAIO("read", file).whole(block, 3*block), vectorIOCB(aioReadv, fd, block, block, 2*block)})
	c.run(aioCall{viaAIO("read", file).at(1).size(block).fails(unix.EINVAL), transferIOCB(aioRead, fd, 1, block)})
}

// The kernel stops at a request that it refuses, and tells why only if that is the first.
func aioRefusedCalls(c aioContext, file string) {
	fd := openSized(file, 1000, unix.O_RDONLY)
	refused, untried := transferIOCB(aioWrite, fd, 20, 10), transferIOCB(aioRead, fd, 30, 10)
	c.run(aioCall{viaAIO("read", file).whole(0, 10), transferIOCB(aioRead, fd, 0, 10)},
		aioCall{viaAIO("read", file).whole(10, 10), transferIOCB(aioRead, fd, 10, 10)},
		aioCall{nil, refused}, aioCall{nil, untried})
	viaAIO("write", file).at(20).size(10).fails(unix.EBADF).returns(c.submit(refused, untried))
	c.run(aioCall{viaAIO("read", file).whole(30, 10), untried})
}

// The kernel copies an iocb, so a program may fill it in again before the request ends.
func aioReusedCalls(c aioContext, file string) {
	const block, count = 4096, 20
	request := transferIOCB(aioRead, openSized(file, block*count, unix.O_RDONLY|unix.O_DIRECT), 0, block)
	var want []*event
	for i := range int64(count) {
		request.offset = i * block
		want = append(want, viaAIO("read", file).whole(request.offset, block))
		must(c.submit(request))
	}
	for i, event := range c.reap(count) {
		settle(want[i], event.result)
	}
}
