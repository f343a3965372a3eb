package daemon

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/loader"
)

const (
	bpfMount      = "/sys/fs/bpf"
	defaultPinDir = bpfMount + "/iotrace"
)

// State is where a daemon keeps what the next one at the same socket needs to carry on its captures.
type State struct {
	socket string
	dir    string // beside the socket; a folder for each capture
	pins   string // empty if there is nowhere to pin
	pinErr error  // why not
	lock   *os.File
}

// OpenState fails if another daemon has it open.
func OpenState(socket, pinDir string) (*State, error) {
	if err := loader.CheckHost(); err != nil {
		return nil, err
	}
	socket, err := filepath.Abs(socket)
	if err != nil {
		return nil, err
	}
	s := &State{socket: socket, dir: socket + ".state"}
	if err := os.MkdirAll(filepath.Dir(socket), 0o755); err != nil {
		return nil, err
	}
	if err := os.Mkdir(s.dir, 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	if s.lock, err = os.OpenFile(s.dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0); err != nil {
		return nil, err
	}
	if err := s.claim(); err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	if s.pinErr = preparePinDir(pinDir); s.pinErr == nil {
		name := sha256.Sum256([]byte(socket))
		s.pins = filepath.Join(cmp.Or(pinDir, defaultPinDir), fmt.Sprintf("%x", name[:8]))
	} else if pinDir != "" {
		return nil, errors.Join(fmt.Errorf("pin_dir: %w", s.pinErr), s.Close())
	}
	return s, nil
}

func (s *State) claim() error {
	info, err := s.lock.Stat()
	if err != nil {
		return err
	}
	if stat, _ := info.Sys().(*syscall.Stat_t); int(stat.Uid) != os.Geteuid() || info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s must belong to the daemon's user, and be closed to others", s.dir)
	}
	if unix.Flock(int(s.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return fmt.Errorf("another daemon is listening on %s", s.socket)
	}
	return nil
}

// preparePinDir mounts the usual BPF file system, if that is wanted and the system has not.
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

func (s *State) lasts() bool { return s != nil && s.pins != "" }

// Close leaves behind only what running captures need.
func (s *State) Close() error {
	_ = os.Remove(s.dir)
	if s.pins != "" && filepath.Dir(s.pins) == defaultPinDir {
		_ = os.Remove(defaultPinDir)
	}
	return s.lock.Close()
}
