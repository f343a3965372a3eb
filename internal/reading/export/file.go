package export

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
)

var descriptorPath = regexp.MustCompile(`^(/dev/std(out|err)|(/dev|/proc/self)/fd/\d+)$`)

// WriteFile stores what write writes at path, atomically and with the mode of a log, 0600. It replaces an earlier file
// unless that is a log. A pipe, a device or a descriptor that the caller opened is written in place.
func WriteFile(path string, write func(io.Writer) error) error {
	isDescriptor := descriptorPath.MatchString(path)
	if target, err := filepath.EvalSymlinks(path); err == nil && !isDescriptor {
		path = target
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return analysis.PathError(path, errors.New("it is a folder; name a file"))
	case err == nil && (isDescriptor || !info.Mode().IsRegular()):
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return analysis.PathError(path, err)
		}
		return analysis.PathError(path, errors.Join(Buffered(file, write), file.Close()))
	case analysis.IsLog(path):
		return analysis.PathError(path, errors.New("the output never takes the place of a log; choose another name"))
	}
	return analysis.PathError(path, replace(path, write))
}

func replace(path string, write func(io.Writer) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".iotrace-export-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer removeOnSignal(file.Name())()
	defer file.Close()
	if err := Buffered(file, write); err != nil {
		return err
	}
	if err := cmp.Or(file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// Buffered gives write a buffer in front of w.
func Buffered(w io.Writer, write func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, 1<<20)
	if err := write(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

// removeOnSignal keeps Ctrl-C and scancel from leaving a large hidden file behind. The signal still ends the program.
func removeOnSignal(path string) (stop func()) {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	go func() {
		if s, ok := (<-signals).(syscall.Signal); ok {
			_ = os.Remove(path)
			signal.Reset(s)
			_ = syscall.Kill(os.Getpid(), s)
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}
