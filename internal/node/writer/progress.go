package writer

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Progress is a file in which a writer notes how far each log is whole, so that another can carry on. The writer
// holds a lock on it for as long as it may change a log.
type Progress struct{ file *os.File }

// place is a log's record in that file, found by its task.
type place struct {
	Attempt  int64 // which of its possible names it got
	Inode    uint64
	Size     int64
	Bookmark [128]byte
}

const placeSize = 256

// OpenProgress makes the file if need be, and waits for any earlier writer to let go of it.
func OpenProgress(path string, patience time.Duration) (*Progress, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(patience); unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return nil, errors.Join(errors.New("the last log writer is still at work; its file system hangs, or it was stopped"), file.Close())
		}
	}
	return &Progress{file}, nil
}

// Close leaves the lock to a writer that was started with p.
func (p *Progress) Close() error { return p.file.Close() }

// Bookmark returns the last one that a task's log reached, padded with zeros.
func (p *Progress) Bookmark(task int) []byte {
	at := p.read(task)
	return at.Bookmark[:]
}

// read gives zeros for a log that was never made.
func (p *Progress) read(task int) (at place) {
	_ = binary.Read(io.NewSectionReader(p.file, int64(task)*placeSize, placeSize), binary.LittleEndian, &at)
	return at
}

func (p *Progress) write(task int, at *place) {
	if p != nil {
		// A log is worth writing even if it could not be resumed.
		_ = binary.Write(io.NewOffsetWriter(p.file, int64(task)*placeSize), binary.LittleEndian, at)
	}
}
