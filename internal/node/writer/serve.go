package writer

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/node/callsite"
	"github.com/hpc-iotrace/iotrace/internal/node/logfile"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Summarizer writes the report that report= asks for, listing the top files of the logs at paths.
type Summarizer func(w io.Writer, paths []string, top int, verbose bool) error

// Serve is the whole life of the writer process.
func Serve(requests io.Reader, replies io.Writer, summarize Summarizer) error {
	// Signals meant for the job can reach this process through its cgroup or user, and it must still finish the logs.
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGXFSZ, unix.SIGPIPE)
	decoder := newDecoder(requests)
	var s setup
	if err := decoder.Decode(&s); err != nil {
		return err
	}
	flags, err := options.Parse(s.Flags)
	if err == nil {
		err = choosePriority(flags)
	}
	if err == nil {
		err = become(s.User)
	}
	if err != nil {
		reply(replies, replyProblem, fmt.Sprintf("the log writer could not start as user %d: %v", s.User.UID, err))
		return err
	}
	w := &logs{
		Config: s.Config, flags: flags, replies: replies, summarize: summarize, tasks: map[int]*taskLog{},
		printer: startPrinter(), resolver: callsite.NewResolver(flags.Stack), binary: logfile.Binary(),
		layouts: layouts{read: readLayout, byFile: map[tracelog.FileID]*lookup{}},
	}
	go func() {
		w.printer.releaseOnHangUp()
		reply(replies, replyReleased, "")
	}()
	_ = unix.SetNonblock(lookupsDescriptor, true) // so that waiting for a question takes no thread
	go answerLookups(os.NewFile(lookupsDescriptor, "lookups"))

	if s.HasProgress {
		w.progress.File = os.NewFile(progressDescriptor, "progress")
	}
	defer w.close()
	for {
		var r request
		if err := decoder.Decode(&r); errors.Is(err, io.EOF) {
			return nil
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
	// Package syscall applies these to every thread of the process.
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
