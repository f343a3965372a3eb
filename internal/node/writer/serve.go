package writer

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/options"
)

// Summarizer writes the report that report= asks for, listing the top files of the logs at paths.
type Summarizer func(w io.Writer, paths []string, top int, verbose bool) error

// Serve is the whole life of the writer process.
func Serve(requests io.Reader, replies io.Writer, summarize Summarizer) error {
	// A job's signals may reach it by cgroup or by user, and its logs are still to be finished then.
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGXFSZ, unix.SIGPIPE)
	decoder := gob.NewDecoder(requests)
	var s setup
	if err := decoder.Decode(&s); err != nil {
		return err
	}
	flags, err := options.Parse(s.Flags)
	if err == nil && makesWork(flags) {
		err = giveUpPriority()
	}
	if err == nil {
		err = become(s.User)
	}
	if err != nil {
		reply(replies, replyProblem, fmt.Sprintf("the log writer could not start as user %d: %v", s.User.UID, err))
		return err
	}
	w := newLogs(s.WorkDir, flags, replies)
	w.summarize = summarize
	go func() {
		w.printer.releaseOnHangUp()
		reply(replies, replyReleased, "")
	}()
	followLinks(replies, replyKeep, s.WorkDir, flags.Paths)
	followLinks(replies, replySkip, s.WorkDir, flags.Skips)
	reply(replies, replyReady, "")

	if s.Progress {
		w.progress = &Progress{os.NewFile(progressDescriptor, "progress")}
	}
	defer w.close()
	var r request
	for {
		r = request{Data: r.Data[:0]}
		if err := decoder.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		w.handle(&r)
	}
}

// followLinks tells where folders really are, since that is how the kernel names the files in them.
func followLinks(replies io.Writer, word, workDir string, folders []string) {
	for _, folder := range folders {
		// The job may be about to make the last levels.
		for above, below := Resolve(workDir, folder), ""; ; above, below = filepath.Dir(above), filepath.Join(filepath.Base(above), below) {
			if target, err := filepath.EvalSymlinks(above); err == nil || above == "/" {
				reply(replies, word, filepath.Join("/", target, below))
				break
			}
		}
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
