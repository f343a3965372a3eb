package loader

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Hasten raises a thread to the priority of the ring readers: nice -20, with a short time slice. It changes only
// threads that have the normal scheduling policy.
func Hasten(tid int) error {
	attr, err := unix.SchedGetAttr(tid, 0)
	if err != nil || attr.Policy != unix.SCHED_NORMAL {
		return os.NewSyscallError("sched_getattr", err)
	}
	// From Linux 6.12 a waking thread runs at once only if it asks for a shorter slice than the running one has.
	attr.Nice, attr.Runtime = -20, uint64(100*time.Microsecond)
	return os.NewSyscallError("sched_setattr", unix.SchedSetAttr(tid, attr, 0))
}
