package tracelog

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// logFile reads a file by its path. It opens the file for each read, and so holds no descriptor in between.
type logFile struct {
	path string
	info fs.FileInfo
}

func newLogFile(path string, info fs.FileInfo) *logFile {
	// The program may change its working folder later. filepath.Abs is not used, because it cleans the path, which
	// would misread ".." after a symbolic link.
	if !filepath.IsAbs(path) {
		if folder, err := os.Getwd(); err == nil {
			path = folder + string(filepath.Separator) + path
		}
	}
	return &logFile{path: path, info: info}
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

func (f *logFile) ReadAt(buffer []byte, offset int64) (int, error) {
	file, info, err := openAndStat(f.path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if !os.SameFile(info, f.info) {
		return 0, errors.New("the log was replaced while it was read")
	}
	return file.ReadAt(buffer, offset)
}
