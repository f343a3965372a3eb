package writer

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Serve is the whole life of the writer process.
func Serve(requests io.Reader, replies io.Writer) error {
	// A job's signals may reach it by cgroup or by user, and its logs are still to be finished then.
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGXFSZ)
	decoder := gob.NewDecoder(requests)
	var s setup
	if err := decoder.Decode(&s); err != nil {
		return err
	}
	if err := become(s.User); err != nil {
		_, _ = fmt.Fprintf(replies, "the log writer could not become user %d: %v\n", s.User.UID, err)
		return err
	}
	w := &files{workDir: s.WorkDir, open: map[int]*os.File{}, replies: replies}
	var r request
	for {
		r = request{Data: r.Data[:0]}
		if err := decoder.Decode(&r); errors.Is(err, io.EOF) {
			return w.close()
		} else if err != nil {
			return err
		}
		w.handle(&r)
	}
}

// become enters the job's view of the file systems, and gives up all rights but the user's.
func become(user User) error {
	root := os.NewFile(rootDescriptor, "root")
	defer root.Close()
	unix.Umask(0o022)
	if os.Geteuid() != 0 {
		if os.Geteuid() != user.UID {
			return errors.New("only root can trace for another user")
		}
		return nil
	}
	if err := unix.Fchdir(rootDescriptor); err != nil {
		return fmt.Errorf("entering the job's root: %w", err)
	}
	// These are package syscall's, which change every thread.
	for _, step := range []func() error{
		func() error { return os.NewSyscallError("chroot", syscall.Chroot(".")) },
		func() error { return os.NewSyscallError("setgroups", syscall.Setgroups(user.Groups)) },
		func() error { return os.NewSyscallError("setgid", syscall.Setgid(user.GID)) },
		func() error { return os.NewSyscallError("setuid", syscall.Setuid(user.UID)) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

type files struct {
	workDir string
	open    map[int]*os.File
	replies io.Writer
}

func (w *files) handle(r *request) {
	if r.Path != "" {
		f, err := create(Resolve(w.workDir, r.Path))
		if err != nil {
			w.report("cannot create a log", err)
			return
		}
		w.open[r.Log] = f
	} else if f := w.open[r.Log]; f != nil {
		if _, err := f.Write(r.Data); err != nil {
			// Without a footer the log says that it is unfinished.
			w.report("a log is cut short", err)
			_ = f.Close()
			delete(w.open, r.Log)
		}
	}
}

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

func (w *files) report(what string, err error) {
	_, _ = fmt.Fprintln(w.replies, what+":", strings.ReplaceAll(err.Error(), "\n", `\n`))
}

func (w *files) close() error {
	for _, f := range w.open {
		// Network file systems report a failed write only now.
		if err := f.Close(); err != nil {
			w.report("a log may be cut short", err)
		}
	}
	_, err := fmt.Fprintln(w.replies, doneLine)
	return err
}
