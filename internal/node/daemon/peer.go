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

// withSocket calls use with the connection's descriptor.
func withSocket(conn *net.UnixConn, use func(socket int) error) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) { err = use(int(fd)) })
	return errors.Join(controlErr, err)
}

// connectedProcess opens the process that made a connection, or returns one that is not alive. The socket outlives the
// process, and its id may be another's by now.
func connectedProcess(conn *net.UnixConn, pid int) process {
	p, err := openProcess(pid)
	if err == nil && withSocket(conn, checkHoldsItsID) != nil {
		_ = p.Close()
		return process{}
	}
	return p
}

// checkHoldsItsID fails if a socket's peer has been reaped. Before Linux 6.5 the kernel cannot say, and the process that
// has the id when the connection is accepted is assumed to be the peer.
func checkHoldsItsID(socket int) error {
	pidfd, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_PEERPIDFD)
	if errors.Is(err, unix.ENOPROTOOPT) {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(pidfd)
	if err := unix.PidfdSendSignal(pidfd, 0, nil, 0); !errors.Is(err, unix.EPERM) {
		return err
	}
	return nil
}

// checkWaiting fails if the client has closed the connection. A launcher that gives up lets its task start, so tracing
// from "the next exec" could miss all of it, and the log would show no I/O.
func checkWaiting(socket int) error {
	fds := []unix.PollFd{{Fd: int32(socket)}}
	_, _ = unix.Poll(fds, 0) // with no timeout, it reports a hang-up even if a signal is pending
	if fds[0].Revents&unix.POLLHUP != 0 {
		return errors.New("the client stopped waiting before its task could be traced")
	}
	return nil
}

// Self returns the peer of a request that this process makes of its own daemon.
func Self() (Peer, error) {
	groups, err := os.Getgroups()
	return Peer{PID: os.Getpid(), User: writer.User{UID: os.Geteuid(), GID: os.Getegid(), Groups: groups}}, err
}

func peerOf(conn *net.UnixConn) (peer Peer, err error) {
	err = withSocket(conn, func(socket int) error {
		cred, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
		if err == nil {
			peer = Peer{PID: int(cred.Pid), User: writer.User{UID: int(cred.Uid), GID: int(cred.Gid)}}
			peer.Groups, err = peerGroups(uintptr(socket))
		}
		return err
	})
	return peer, err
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
