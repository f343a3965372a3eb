package writer

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Lookups have a socket of their own, so that they neither wait for the logs nor hold them up. A question is a path.
// Its answer is a byte for the kind of file, and then the text of a link.

// LookUp implements collector.LookUp, with the rights and the root folder of the writer.
func (p *Process) LookUp(path string) (kind tracelog.FileKind, target string, err error) {
	if path == "" || len(path) >= unix.PathMax {
		return tracelog.KindUnknown, "", nil
	}
	if _, err := p.lookups.WriteString(path); err != nil {
		return 0, "", err
	}
	var answer [1 + unix.PathMax]byte
	size, err := p.lookups.Read(answer[:])
	if err != nil {
		return 0, "", err
	}
	return tracelog.FileKind(answer[0]), string(answer[1:size]), nil
}

// answerLookups runs in the writer until the daemon closes the socket.
func answerLookups(socket io.ReadWriter) {
	var question [unix.PathMax]byte
	var answer [1 + unix.PathMax]byte
	for {
		size, err := socket.Read(question[:])
		if err != nil {
			return
		}
		path, length := string(question[:size]), 0
		if answer[0] = byte(kindAt(path)); answer[0] == byte(tracelog.KindSymlink) {
			length, _ = unix.Readlink(path, answer[1:]) // the link may be gone by now
		}
		if _, err := socket.Write(answer[:1+max(length, 0)]); err != nil {
			return
		}
	}
}

// kindAt asks for no more than a client of a network file system has cached, and mounts nothing.
func kindAt(path string) tracelog.FileKind {
	for {
		var stat unix.Statx_t
		err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT|unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE, &stat)
		if !errors.Is(err, unix.EINTR) {
			return tracelog.FileKind(stat.Mode >> 12) // it stays zero after an error
		}
	}
}

// socketPair returns the two ends of a socket of packets.
func socketPair(name string, flags int) (ours, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|flags, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return os.NewFile(uintptr(pair[0]), name), os.NewFile(uintptr(pair[1]), name), nil
}
