package tracelog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// logFile reads a file by name. After release, it opens the file anew for each read.
type logFile struct {
	path string
	info fs.FileInfo
	held *os.File
}

func openLogFile(path string) (*logFile, error) {
	file, info, err := openAndStat(path)
	if err != nil {
		return nil, err
	}
	f := &logFile{path: path, info: info, held: file}
	if !info.Mode().IsRegular() {
		f.release()
		return nil, fmt.Errorf("%s: %w: it is not a regular file", path, ErrNotLog)
	}
	if !filepath.IsAbs(path) {
		// The program may change its folder later. Cleaning the path would misread ".." after a symbolic link.
		if folder, err := os.Getwd(); err == nil {
			f.path = folder + string(filepath.Separator) + path
		}
	}
	return f, nil
}

func openAndStat(path string) (*os.File, fs.FileInfo, error) {
	// O_NONBLOCK keeps a named pipe from hanging the open.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

func (f *logFile) release() {
	_ = f.held.Close() // nothing was written
	f.held = nil
}

func (f *logFile) ReadAt(buffer []byte, offset int64) (int, error) {
	if f.held != nil {
		return f.held.ReadAt(buffer, offset)
	}
	file, info, err := openAndStat(f.path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	if !os.SameFile(info, f.info) {
		return 0, errors.New("the log was replaced while it was read")
	}
	return file.ReadAt(buffer, offset)
}
