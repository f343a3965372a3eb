package writer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Resolve returns where a path leads from the job's working directory, leaving ".." to the kernel.
func Resolve(workDir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(workDir, "/") + "/" + strings.TrimPrefix(path, "./")
}

// create never opens what exists: after name.iot it tries name.1.iot, and so on.
func create(path string) (*os.File, error) {
	folder, _ := filepath.Split(path)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	extension := filepath.Ext(path)
	stem := strings.TrimSuffix(path, extension)
	for attempt := 1; ; attempt++ {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if !errors.Is(err, fs.ErrExist) {
			return f, err
		}
		path = stem + "." + strconv.Itoa(attempt) + extension
	}
}
