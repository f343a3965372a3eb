package writer

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/options"
)

// makesWork reports whether the flags ask more of the writer than to encode a binary log.
func makesWork(flags options.Options) bool {
	_, text := textFormats[flags.Format]
	return text || flags.Stdout || flags.Stderr || flags.Stack > 0 || filesInReport[flags.Report] > 0
}

// giveUpPriority drops the high priority inherited from the daemon. Extra work that one user asks for must not take the
// processor from other jobs.
func giveUpPriority() error {
	threads, err := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		tid, _ := strconv.Atoi(thread.Name())
		if attr, _ := unix.SchedGetAttr(tid, 0); attr != nil && (attr.Nice < 0 || attr.Priority > 0) {
			err = errors.Join(err, os.NewSyscallError("sched_setattr", unix.SchedSetAttr(tid, &unix.SchedAttr{}, 0)))
		}
	}
	return err
}
