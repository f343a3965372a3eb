package daemon

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
)

// note is a file in which the plugin keeps the requests that it would have sent for an untraced step, so that `iotrace
// attach` can find the step. slurmstepd holds a lock on it.
type note struct {
	launcher int // slurmstepd's id
	step     control.Message
	tasks    []control.Message
}

// notes returns the notes of the steps that are still running, and removes the others.
func (d *Daemon) notes() (notes []note) {
	if d.state == nil {
		return nil
	}
	dir := d.state.Socket + ".steps"
	var stat unix.Stat_t
	if unix.Lstat(dir, &stat) != nil || stat.Uid != 0 || stat.Mode&0o077 != 0 {
		return nil
	}
	for _, file := range orZero(os.ReadDir(dir)) {
		if n, ok := readNote(filepath.Join(dir, file.Name())); ok {
			notes = append(notes, n)
		}
	}
	return notes
}

func readNote(path string) (n note, ok bool) {
	file, err := os.Open(path)
	if err != nil {
		return n, false
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) != nil || lock.Type == unix.F_UNLCK {
		// A recent note is kept, because the plugin locks it only just after creating it.
		if info, err := file.Stat(); err == nil && time.Since(info.ModTime()) > time.Minute {
			_ = os.Remove(path)
		}
		return n, false
	}
	n.launcher = int(lock.Pid)
	for one := range bytes.SplitAfterSeq(orZero(io.ReadAll(file)), []byte{0, 0}) {
		switch m, err := control.Read(bytes.NewReader(one)); {
		case err != nil:
		case n.step == nil:
			n.step = m
		case m.Get("op") == "launch":
			applyLaunch(m, n.step, n.tasks)
		default:
			n.tasks = append(n.tasks, m)
		}
	}
	return n, len(n.tasks) > 0
}
