package daemon

import (
	"bytes"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// blockedCalls returns the file calls in which a process's threads are blocked. They began before tracing did, so no
// tracepoint will report them.
func (id identity) blockedCalls() []tracelog.Event {
	found := make(chan []tracelog.Event, 1)
	go func() {
		p, _ := id.open()
		defer p.Close()
		found <- p.blockedCalls(id.PID)
	}()
	// Reading the process's memory can hang too, if that is mapped from a file.
	select {
	case events := <-found:
		return events
	case <-time.After(time.Second):
		return nil
	}
}

func (p process) blockedCalls(pid int) (events []tracelog.Event) {
	threads, err := p.open("task", unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil
	}
	defer threads.Close()
	for _, tid := range orZero(threads.Readdirnames(0)) {
		var number int
		var a [6]uint64
		var stack uint64
		if _, err := fmt.Sscan(string(orZero(p.read("task/"+tid+"/syscall"))), &number, &a[0], &a[1], &a[2], &a[3], &a[4], &a[5], &stack); err != nil {
			continue
		}
		// Only a 32-bit process has its stack below 4 GiB. Go's stacks are low, but above that.
		call, ok := loader.DescribeCall(number, a, stack < 1<<32)
		if !ok {
			continue
		}
		name := p.pathOf(call)
		if !path.IsAbs(name) || options.Within(name, "/proc") || options.Within(name, "/dev") && !options.Within(name, "/dev/shm") {
			continue
		}
		e := tracelog.NewEvent(call.Op, 0)
		e.Call, e.PID, e.TID, e.File = call.Call, int32(pid), int32(orZero(strconv.Atoi(tid))), &tracelog.File{Path: name}
		events = append(events, e)
	}
	return events
}

// pathOf finds a call's path without touching its file system, which may be the one that hangs.
func (p process) pathOf(call loader.BlockedCall) string {
	link := "cwd"
	if call.FD >= 0 {
		link = "fd/" + strconv.Itoa(call.FD)
	}
	text := make([]byte, unix.PathMax)
	base := string(text[:max(orZero(unix.Readlinkat(int(p.Fd()), link, text)), 0)])
	if call.Path == 0 {
		return base
	}
	memory, err := p.open("mem", unix.O_RDONLY)
	if err != nil {
		return ""
	}
	defer memory.Close()
	given, _, ended := bytes.Cut(text[:orZero(memory.ReadAt(text, int64(call.Path)))], []byte{0})
	switch {
	case !ended:
		return ""
	case strings.HasPrefix(string(given), "/"):
		return string(given)
	}
	return path.Join(base, string(given))
}

// isOpenTo reports whether the user could look into the process with a debugger.
func (p process) isOpenTo(uid int) bool {
	// The kernel makes root the owner of these files if the process has had more rights than its user.
	var stat unix.Stat_t
	return uid == 0 || p.belongsTo(uid) && unix.Fstatat(int(p.Fd()), "status", &stat, 0) == nil && int(stat.Uid) == uid
}
