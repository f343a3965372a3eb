package daemon

import (
	"errors"
	"net"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/writer"
)

// Peer is who sent a request, as the kernel tells it.
type Peer struct {
	PID int
	writer.User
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
