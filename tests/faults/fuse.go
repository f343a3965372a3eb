//go:build linux

// Package faults has a file system that fails on cue, and tests what a job and the daemon make of such failures.
package faults

import (
	"encoding/binary"
	"os"
	"os/exec"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// Hang is the answer that never comes. The kernel then keeps the caller, even after SIGKILL.
const Hang unix.Errno = 0

// MountScript mounts a FUSE at $1, in a shell that was given its Device as descriptor 3.
const MountScript = `mount -n -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0,allow_other faulty "$1" && exec 3<&-`

// FUSE lets anyone make folders and files, and fails every write.
type FUSE struct {
	Device  *os.File
	serving *os.File
	answer  unix.Errno
	written atomic.Bool
	nodes   uint64
}

// The requests of linux/fuse.h that need more than ENOSYS.
const (
	opLookup      = 1
	opForget      = 2
	opGetattr     = 3
	opMkdir       = 9
	opWrite       = 16
	opInit        = 26
	opCreate      = 35
	opInterrupt   = 36
	opBatchForget = 42
)

// NewFUSE returns a file system that gives writes this answer. Mount it in a private namespace, and then call Serve.
func NewFUSE(t harness.T, answer unix.Errno) *FUSE {
	t.Helper()
	fd, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	harness.Check(t, os.NewSyscallError("open /dev/fuse", err))
	f := &FUSE{Device: os.NewFile(uintptr(fd), "/dev/fuse"), answer: answer, nodes: 1}
	t.Cleanup(f.Abort)
	return f
}

// Lend gives a command the descriptor that MountScript needs.
func (f *FUSE) Lend(cmd *exec.Cmd) { cmd.ExtraFiles = []*os.File{f.Device} }

// Serve answers until Abort. The device can be polled only now that it is mounted.
func (f *FUSE) Serve(t harness.T) {
	t.Helper()
	fd, err := unix.FcntlInt(f.Device.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	harness.Check(t, err)
	harness.Check(t, unix.SetNonblock(fd, true))
	f.serving = os.NewFile(uintptr(fd), "/dev/fuse")
	go func() {
		request := make([]byte, 1<<16)
		for _, err := f.serving.Read(request); err == nil; _, err = f.serving.Read(request) {
			f.handle(request)
		}
	}()
}

// Written reports whether a write has arrived.
func (f *FUSE) Written() bool { return f.written.Load() }

// Abort fails all calls, those that hang too.
func (f *FUSE) Abort() { _, _ = f.Device.Close(), f.serving.Close() }

var native = binary.NativeEndian

func (f *FUSE) handle(request []byte) {
	var body []byte
	var errno unix.Errno
	switch native.Uint32(request[4:]) {
	case opInit:
		body = make([]byte, 64)
		native.PutUint32(body, 7)      // major
		native.PutUint32(body[4:], 26) // minor
	case opLookup:
		errno = unix.ENOENT // the kernel remembers what was made
	case opGetattr:
		node := native.Uint64(request[16:])
		body = append(make([]byte, 16), attributes(node)...)
	case opMkdir:
		body = f.entry(1)
	case opCreate:
		body = append(f.entry(0), make([]byte, 16)...)
	case opWrite:
		if f.written.Store(true); f.answer == Hang {
			return
		}
		errno = f.answer
	case opForget, opBatchForget, opInterrupt:
		return
	default:
		errno = unix.ENOSYS
	}
	reply := native.AppendUint32(native.AppendUint32(nil, uint32(16+len(body))), uint32(-int32(errno)))
	_, _ = f.serving.Write(append(append(reply, request[8:16]...), body...)) // the caller may be gone
}

// entry is the fuse_entry_out of a new node. Folders have odd numbers.
func (f *FUSE) entry(parity uint64) []byte {
	const validSeconds = 3600
	f.nodes++
	node := 2*f.nodes + parity
	entry := make([]byte, 40)
	native.PutUint64(entry, node)
	native.PutUint64(entry[16:], validSeconds)
	return append(entry, attributes(node)...)
}

// attributes is a node's fuse_attr.
func attributes(node uint64) []byte {
	attr := make([]byte, 88)
	native.PutUint64(attr, node)
	native.PutUint32(attr[60:], []uint32{unix.S_IFREG | 0o666, unix.S_IFDIR | 0o777}[node%2])
	native.PutUint32(attr[64:], 1) // links
	return attr
}
