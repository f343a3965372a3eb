// Package timens tells how far a time namespace moves a process's monotonic clock from the kernel's, which times every
// event.
package timens

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

// Shift returns what a process's monotonic clock is ahead by. It is 0 on a kernel without time namespaces.
func Shift(pid int) time.Duration {
	proc := "/proc/" + strconv.Itoa(pid)
	// The file describes the namespace of the process's future children, which it may not have entered itself.
	own, _ := os.Readlink(proc + "/ns/time")
	if children, _ := os.Readlink(proc + "/ns/time_for_children"); children != own {
		return 0
	}
	offsets, _ := os.ReadFile(proc + "/timens_offsets")
	var clock string // the monotonic one comes first
	var seconds, nanoseconds int64
	_, _ = fmt.Sscan(string(offsets), &clock, &seconds, &nanoseconds)
	return time.Duration(seconds)*time.Second + time.Duration(nanoseconds)
}
