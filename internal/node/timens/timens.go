// Package timens reads the offset of a process's time namespace. Events are timed by the kernel's monotonic clock, and
// a process in a time namespace sees that clock shifted.
package timens

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

// Shift returns how far a process's monotonic clock is ahead of the kernel's. It is 0 on a kernel without time namespaces.
func Shift(pid int) time.Duration {
	proc := "/proc/" + strconv.Itoa(pid)
	// timens_offsets describes the namespace of the process's future children, which it may not have entered itself.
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
