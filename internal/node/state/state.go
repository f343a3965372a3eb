// Package state owns what survives a restart of the daemon: where it is kept, how it is written, and its version.
//
//	SOCKET.state/ID/capture         a capture's registration      written by the daemon
//	SOCKET.state/ID/TASK.member     a task's registration         written by the daemon
//	SOCKET.state/ID/TASK.journal    a task's names and totals     written by the collector
//	SOCKET.state/ID/progress        how far each log is written   written by the log writer
//	SOCKET.state/ID/site-progress   the same for the site copies
//	PIN_DIR/HASH/                   BPF maps and links            pinned by the loader
//
// A capture is resumed only if its files have this [Version] and the loader recognizes the layout of the pinned maps.
package state

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// Version covers every type that is stored through this package. Adding a field at the end of one needs no new
// version, as long as its zero value means what the older release did. Any other change does.
const Version = 1

const (
	bpfMount      = "/sys/fs/bpf"
	defaultPinDir = bpfMount + "/iotrace"
)

// Store is the saved state of the daemon at one socket. A nil Store saves nothing.
type Store struct {
	Socket string // absolute
	Pins   string // the loader's folder; empty if there is nowhere to pin
	PinErr error  // why Pins is empty
	lock   *os.File
}

// Open fails if another daemon has the store open.
func Open(socket string) (*Store, error) {
	socket, err := filepath.Abs(socket)
	if err != nil {
		return nil, err
	}
	s := &Store{Socket: socket}
	if err := os.MkdirAll(filepath.Dir(socket), 0o755); err != nil {
		return nil, err
	}
	if err := os.Mkdir(s.dir(), 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	if s.lock, err = os.OpenFile(s.dir(), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0); err != nil {
		return nil, err
	}
	if err := s.claim(); err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	return s, nil
}

func (s *Store) dir() string { return s.Socket + ".state" }

func (s *Store) claim() error {
	info, err := s.lock.Stat()
	if err != nil {
		return err
	}
	if stat, _ := info.Sys().(*syscall.Stat_t); int(stat.Uid) != os.Geteuid() || info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s must belong to the daemon's user, and be closed to others", s.dir())
	}
	if unix.Flock(int(s.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return fmt.Errorf("another daemon is listening on %s", s.Socket)
	}
	return nil
}

// ChoosePins sets Pins to a folder under pinDir, or under /sys/fs/bpf if pinDir is empty. It fails only if a pinDir was
// given and cannot be used.
func (s *Store) ChoosePins(pinDir string) error {
	if s.PinErr = preparePinDir(pinDir); s.PinErr == nil {
		name := sha256.Sum256([]byte(s.Socket))
		s.Pins = filepath.Join(cmp.Or(pinDir, defaultPinDir), fmt.Sprintf("%x", name[:8]))
	} else if pinDir != "" {
		return fmt.Errorf("pin_dir: %w", s.PinErr)
	}
	return nil
}

// preparePinDir checks that dir is on a BPF file system. For an empty dir it mounts /sys/fs/bpf if the system has not.
func preparePinDir(dir string) error {
	mount, isBPF := cmp.Or(dir, bpfMount), false
	var fs unix.Statfs_t
	if unix.Statfs(mount, &fs) == nil || unix.Statfs(filepath.Dir(mount), &fs) == nil {
		isBPF = fs.Type == unix.BPF_FS_MAGIC
	}
	switch {
	case isBPF && fs.Flags&unix.ST_RDONLY != 0:
		return fmt.Errorf("%s is read-only", mount)
	case isBPF:
		return nil
	case dir != "":
		return fmt.Errorf("%s is not on a BPF file system", dir)
	}
	return os.NewSyscallError("mounting "+bpfMount, unix.Mount("bpf", bpfMount, "bpf", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "mode=700"))
}

// Persistent reports whether captures can survive a restart.
func (s *Store) Persistent() bool { return s != nil && s.Pins != "" }

// Close removes the store's folders unless running captures still use them.
func (s *Store) Close() error {
	_ = os.Remove(s.dir())
	if filepath.Dir(s.Pins) == defaultPinDir {
		_ = os.Remove(defaultPinDir)
	}
	return s.lock.Close()
}
