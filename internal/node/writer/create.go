package writer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Resolve returns where a path leads from the job's working directory, leaving ".." to the kernel.
func Resolve(workDir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(workDir, "/") + "/" + strings.TrimPrefix(path, "./")
}

// variant returns name.iot, then name.1.iot, and so on.
func variant(path string, attempt int64) string {
	if attempt == 0 {
		return path
	}
	extension := filepath.Ext(path)
	return strings.TrimSuffix(path, extension) + "." + strconv.FormatInt(attempt, 10) + extension
}

// openLog avoids os.OpenFile, which asks FUSE whether the file can be polled, and blocks all goroutines until it answers.
func openLog(path string, flags int) (*os.File, error) {
	for {
		fd, err := unix.Open(path, flags|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
		_ = unix.SetNonblock(fd, false) // or NewFile would poll it too
		return os.NewFile(uintptr(fd), path), nil
	}
}

// fileRecord identifies a log's file, and says how much of it is complete.
type fileRecord struct {
	Attempt int64 // which variant of its name it got
	Inode   uint64
	Size    int64
}

// create makes a new file, and never opens an existing one.
func create(path string) (*os.File, fileRecord, error) {
	folder, _ := filepath.Split(path)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, fileRecord{}, err
	}
	for attempt := int64(0); ; attempt++ {
		f, err := openLog(variant(path, attempt), unix.O_CREAT|unix.O_EXCL)
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return nil, fileRecord{}, err
		}
		var stat unix.Stat_t
		_ = unix.Fstat(int(f.Fd()), &stat) // without the inode the log is still written, but cannot be resumed
		return f, fileRecord{Attempt: attempt, Inode: stat.Ino}, nil
	}
}

// reopen opens the file that an earlier writer made, and truncates it to its last checkpoint.
func reopen(path string, at fileRecord) (*os.File, error) {
	f, err := openLog(variant(path, at.Attempt), unix.O_APPEND|unix.O_NOFOLLOW|unix.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	switch err = unix.Fstat(int(f.Fd()), &stat); {
	case err != nil:
	case stat.Ino != at.Inode || stat.Size < at.Size:
		err = errors.New(f.Name() + " was replaced or cut while the daemon restarted")
	case stat.Size > at.Size:
		err = f.Truncate(at.Size)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// checkInPlace returns an error, in words for the user, if an open log no longer has the name that it was made with.
func checkInPlace(log *os.File) error {
	open, err := log.Stat()
	if err != nil && !errors.Is(err, unix.ESTALE) { // on NFS, another node has removed it
		return nil
	}
	isAt := func(path string) bool {
		found, err := os.Stat(path)
		if err != nil {
			// The log may well be there, if only the way to it is barred.
			return path == log.Name() && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENOTDIR) && !errors.Is(err, unix.ESTALE)
		}
		return open != nil && os.SameFile(open, found)
	}
	if isAt(log.Name()) {
		return nil
	}
	// NFS gives a file that is removed while open a name of its own.
	if now, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(log.Fd()))); isAt(now) && !strings.HasPrefix(filepath.Base(now), ".nfs") {
		return fmt.Errorf("the log %s was moved to %s while the job ran", log.Name(), now)
	}
	gone, what := log.Name(), "the log"
	for folder := filepath.Dir(gone); folder != gone; folder = filepath.Dir(gone) {
		if _, err := os.Stat(folder); err == nil {
			break
		}
		gone, what = folder, "the log's folder"
	}
	return fmt.Errorf("%s %s is gone: it was removed or replaced while the job ran, and the trace is lost", what, gone)
}
