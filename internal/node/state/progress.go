package state

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// recordSize is the room for each task in a progress file.
const recordSize = 256

// Progress is a file in which a log writer records how far each task's log is written. The writer inherits the
// descriptor, and with it a lock that lasts as long as it can change a log. The zero Progress records nothing.
type Progress struct{ File *os.File }

// LockProgress opens or creates the file at path, and waits until any earlier writer has released it. For an empty path
// it returns the zero Progress.
func LockProgress(path string, timeout time.Duration) (Progress, error) {
	if path == "" {
		return Progress{}, nil
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return Progress{}, err
	}
	for deadline := time.Now().Add(timeout); unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return Progress{}, errors.Join(errors.New("the previous log writer is still running; its file system hangs, or it was stopped"), file.Close())
		}
	}
	return Progress{file}, nil
}

// Read fills in a task's record, which must be of a fixed size. It stays zero if none was written.
func (p Progress) Read(task int, record any) {
	data := make([]byte, recordSize)
	_, _ = p.File.ReadAt(data, int64(task)*recordSize)
	_, _ = binary.Decode(data, binary.LittleEndian, record)
}

// Write ignores errors, because a log is worth writing even if it could not be resumed.
func (p Progress) Write(task int, record any) {
	_ = binary.Write(io.NewOffsetWriter(p.File, int64(task)*recordSize), binary.LittleEndian, record)
}

// Close releases this process's share in the lock.
func (p Progress) Close() { _ = p.File.Close() }
