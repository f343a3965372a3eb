// Package priority sets the scheduling priority of the daemon and its log writers.
package priority

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/loader"
)

// Raise gives all threads the priority of the ring readers, because those wait for them at locks and during garbage
// collection. Child processes inherit it, so an embedded daemon, which starts the user's command, must not call it.
func Raise() error {
	if err := eachThread(loader.Hasten); err != nil {
		return err
	}
	return ExtendToSession()
}

// ExtendToSession makes a high priority count against other sessions too. With autogroup scheduling, the kernel shares
// the processors among sessions first, and each Slurm step is a session. Only a session's leader changes it, so that a
// daemon started from a shell does not raise the shell's other commands.
func ExtendToSession() error {
	if session, err := unix.Getsid(0); err != nil || session != os.Getpid() {
		return os.NewSyscallError("getsid", err)
	}
	attr, err := unix.SchedGetAttr(0, 0)
	if err != nil || attr.Nice >= 0 {
		return os.NewSyscallError("sched_getattr", err)
	}
	err = os.WriteFile("/proc/self/autogroup", []byte(strconv.Itoa(int(attr.Nice))), 0)
	if errors.Is(err, fs.ErrNotExist) { // a kernel without autogroups
		return nil
	}
	return err
}

// GiveUp drops a high priority that the process has inherited.
func GiveUp() error {
	return eachThread(func(tid int) error {
		if attr, _ := unix.SchedGetAttr(tid, 0); attr != nil && (attr.Nice < 0 || attr.Priority > 0) {
			return os.NewSyscallError("sched_setattr", unix.SchedSetAttr(tid, &unix.SchedAttr{}, 0))
		}
		return nil
	})
}

func eachThread(do func(tid int) error) error {
	threads, err := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		if tid, _ := strconv.Atoi(thread.Name()); err == nil {
			err = do(tid)
		}
	}
	return err
}
