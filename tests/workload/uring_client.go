//go:build linux

package main

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// From linux/io_uring.h.
const (
	uringNop, uringReadv, uringWritev, uringFsync, uringReadFixed, uringWriteFixed = 0, 1, 2, 3, 4, 5
	uringPoll, uringSyncRange, uringFallocate, uringOpenat, uringClose, uringStatx = 6, 8, 17, 18, 19, 21
	uringRead, uringWrite, uringFadvise, uringOpenat2, uringSplice, uringRename    = 22, 23, 24, 28, 30, 35
	uringUnlink, uringMkdir, uringSymlink, uringLink                               = 36, 37, 38, 39

	sqeFixedFile, sqeLink, sqeAsync, sqeSkipSuccess = 1 << 0, 1 << 2, 1 << 4, 1 << 6

	uringSetupSQPoll                         = 1 << 1
	uringEnterGetEvents, uringEnterWakeUp    = 1 << 0, 1 << 1
	uringRegisterBuffers, uringRegisterFiles = 0, 2
	uringEntriesOffset                       = 0x10000000
)

type sqe struct {
	opcode, flags uint8
	_             uint16
	fd            int32
	offset        int64 // or a second address
	address       uint64
	length        uint32
	opFlags       uint32
	userData      uint64
	_             [2]uint16
	slot          int32 // a fixed file's index plus one, or a splice's source
	_             [2]uint64
}

type cqe struct {
	userData uint64
	result   int32
	_        uint32
}

type uringParams struct {
	sqEntries, cqEntries, flags, _, idleMilliseconds uint32
	_                                                [5]uint32
	sq                                               struct{ _, tail, _, _, _, _, array, _, _, _ uint32 }
	cq                                               struct{ head, tail, _, _, _, entries, _, _, _, _ uint32 }
}

// uring is the least client that serves one thread.
type uring struct {
	uringParams
	fd       int
	rings    []byte
	entries  []sqe
	sqeFlags uint8 // added to every request
}

func newURing(entries int, flags uint32) *uring {
	r := &uring{uringParams: uringParams{flags: flags, idleMilliseconds: 10}}
	r.fd = must(raw(unix.SYS_IO_URING_SETUP, entries, memoryOf(&r.uringParams)))
	share := func(offset int64, size uint32) []byte {
		return must(unix.Mmap(r.fd, offset, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED))
	}
	r.rings = share(0, r.sq.array+4*r.sqEntries)
	r.entries = unsafe.Slice((*sqe)(unsafe.Pointer(&share(uringEntriesOffset, r.sqEntries*uint32(unsafe.Sizeof(sqe{})))[0])), r.sqEntries)
	for i := range r.sqEntries {
		r.word(r.sq.array + 4*i).Store(i)
	}
	return r
}

func (r *uring) word(offset uint32) *atomic.Uint32 {
	return (*atomic.Uint32)(unsafe.Pointer(&r.rings[offset]))
}

func (r *uring) register(opcode int, list []byte, count int) {
	must(raw(unix.SYS_IO_URING_REGISTER, r.fd, opcode, list, count))
}

func (r *uring) submit(requests ...sqe) {
	tail := r.word(r.sq.tail).Load()
	for _, request := range requests {
		request.flags |= r.sqeFlags
		r.entries[tail%r.sqEntries] = request
		tail++
	}
	r.word(r.sq.tail).Store(tail)
	if taken := must(raw(unix.SYS_IO_URING_ENTER, r.fd, len(requests), 0, uringEnterWakeUp)); taken != len(requests) {
		fail("io_uring took %d of %d requests", taken, len(requests))
	}
}

func (r *uring) reap() cqe {
	head := r.word(r.cq.head).Load()
	for r.word(r.cq.tail).Load() == head {
		if _, err := raw(unix.SYS_IO_URING_ENTER, r.fd, 0, 1, uringEnterGetEvents); !errors.Is(err, unix.EINTR) {
			check(err)
		}
	}
	completion := *(*cqe)(unsafe.Pointer(&r.rings[r.cq.entries+head%r.cqEntries*uint32(unsafe.Sizeof(cqe{}))]))
	r.word(r.cq.head).Store(head + 1)
	return completion
}

// uringCall is a request and the event that it must give. One without an event must just succeed.
type uringCall struct {
	want *event
	sqe
}

// run submits the calls together, holds each result against its event, and returns the last call's.
func (r *uring) run(calls ...uringCall) (last int) {
	var requests []sqe
	for i, call := range calls {
		call.userData = uint64(i)
		requests = append(requests, call.sqe)
	}
	r.submit(requests...)
	for range calls {
		completion := r.reap()
		result := settle(calls[completion.userData].want, int64(completion.result))
		if int(completion.userData) == len(calls)-1 {
			last = result
		}
	}
	return last
}

// settle takes a result as the kernel posts it, with errors negative.
func settle(want *event, result int64) int {
	var err error
	if result < 0 {
		err = unix.Errno(-result)
	}
	if want == nil {
		return must(int(result), err)
	}
	return want.returns(int(result), err)
}

func addressOfText(text string) uint64 { return uint64(pin(append([]byte(text), 0))) }

// alignedBuffer suits O_DIRECT, and never moves.
func alignedBuffer(size int) []byte {
	return must(unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS))
}

func addressOfBuffer(size int) uint64 { return uint64(pin(alignedBuffer(size))) }

func addressOfVector(sizes ...int) uint64 {
	var list []byte
	for _, size := range sizes {
		list = append(list, iovecOf(alignedBuffer(size))...)
	}
	return uint64(pin(list))
}

func iovecOf(buffer []byte) []byte {
	iovec := &unix.Iovec{Base: &buffer[0]}
	iovec.SetLen(len(buffer))
	return memoryOf(iovec)
}
