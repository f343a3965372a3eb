package daemon

import (
	"errors"
	"net"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/node/writer"
)

// Peer is who sent a request, as the kernel tells it.
type Peer struct {
	PID int
	writer.User
	// Descriptors came with the request. They stay the caller's to close.
	Descriptors []int
	// present reports whether PID still means the process that connected. It is nil for the daemon's own requests.
	present func() bool
	// waiting fails once the peer has stopped waiting for the reply. It is nil for the daemon's own requests.
	waiting func() error
}

var errPeerGone = errors.New("the process that connected is gone, or outside the daemon's PID namespace")

func (p Peer) gone() bool { return p.present != nil && !p.present() }

// connectedProcess opens the process that made a connection. The socket outlives it, and its id may be another's by now.
func connectedProcess(conn *net.UnixConn, pid int) (process, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return process{}, err
	}
	p, err := openProcess(pid)
	if err != nil {
		return process{}, err
	}
	same := false
	if err := raw.Control(func(fd uintptr) { same = mayHoldItsID(int(fd)) }); err != nil || !same {
		return process{}, errors.Join(errPeerGone, err, p.Close())
	}
	return p, nil
}

// mayHoldItsID reports whether a socket's peer has not been reaped yet. Before Linux 6.5 the kernel cannot say, and the
// process that has the id when the connection is accepted is assumed to be the peer.
func mayHoldItsID(socket int) bool {
	pidfd, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_PEERPIDFD)
	if err != nil {
		return errors.Is(err, unix.ENOPROTOOPT)
	}
	defer unix.Close(pidfd)
	err = unix.PidfdSendSignal(pidfd, 0, nil, 0)
	return err == nil || errors.Is(err, unix.EPERM)
}

// checkWaiting fails if the client has closed the connection. A launcher that gives up lets its task start, so tracing
// from "the next exec" could miss all of it, and the log would show no I/O.
func checkWaiting(conn *net.UnixConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	fds := make([]unix.PollFd, 1)
	err = raw.Control(func(fd uintptr) {
		fds[0].Fd = int32(fd)
		_, _ = unix.Poll(fds, 0) // with no timeout, it reports a hang-up even if a signal is pending
	})
	if fds[0].Revents&unix.POLLHUP != 0 {
		return errors.New("the client stopped waiting before its task could be traced")
	}
	return err
}

// Self returns the peer of a request that this process makes of its own daemon.
func Self() (Peer, error) {
	groups, err := os.Getgroups()
	return Peer{PID: os.Getpid(), User: writer.User{UID: os.Geteuid(), GID: os.Getegid(), Groups: groups}}, err
}

func peerOf(conn *net.UnixConn) (peer Peer, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return peer, err
	}
	controlErr := raw.Control(func(fd uintptr) {
		var cred *unix.Ucred
		if cred, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			peer = Peer{PID: int(cred.Pid), User: writer.User{UID: int(cred.Uid), GID: int(cred.Gid)}}
			peer.Groups, err = peerGroups(fd)
		}
	})
	return peer, errors.Join(controlErr, err)
}

// maxDescriptors is as many as any request takes. The kernel closes the rest.
const maxDescriptors = 2

// descriptorReader reads a request, and the descriptors that come with its first byte.
type descriptorReader struct {
	conn        *net.UnixConn
	started     bool
	descriptors []int
}

func (r *descriptorReader) Read(p []byte) (int, error) {
	if r.started {
		return r.conn.Read(p)
	}
	r.started = true
	extra := make([]byte, unix.CmsgSpace(4*maxDescriptors))
	n, extraSize, _, _, err := r.conn.ReadMsgUnix(p, extra)
	if messages, _ := unix.ParseSocketControlMessage(extra[:extraSize]); len(messages) > 0 {
		r.descriptors, _ = unix.ParseUnixRights(&messages[0])
	}
	return max(n, 0), err
}

func (r *descriptorReader) close() {
	for _, fd := range r.descriptors {
		_ = unix.Close(fd)
	}
}

func peerGroups(fd uintptr) ([]int, error) {
	const idSize = 4
	for size := uint32(64 * idSize); ; {
		ids := make([]uint32, size/idSize)
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_PEERGROUPS,
			uintptr(unsafe.Pointer(&ids[0])), uintptr(unsafe.Pointer(&size)), 0)
		if errno == unix.ERANGE {
			continue // size now says how much it takes
		} else if errno != 0 {
			return nil, os.NewSyscallError("getsockopt", errno)
		}
		groups := make([]int, size/idSize)
		for i := range groups {
			groups[i] = int(ids[i])
		}
		return groups, nil
	}
}
