package writer

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const reapInterval = time.Second

// child is a process that may never end, if its file system hangs. Unlike an os.Process, it needs no descriptor, and no
// thread that waits for it.
type child struct {
	mu        sync.Mutex
	pid       int // 0 once it is reaped; until then no other process can have it
	status    unix.WaitStatus
	abandoned chan struct{}
	once      sync.Once
}

func adopt(process *os.Process) *child {
	defer func() { _ = process.Release() }()
	return &child{pid: process.Pid, abandoned: make(chan struct{})}
}

func (c *child) signal(signal unix.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pid != 0 {
		_ = unix.Kill(c.pid, signal)
	}
}

// reap reports whether the process is gone.
func (c *child) reap() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pid != 0 {
		if pid, err := unix.Wait4(c.pid, &c.status, unix.WNOHANG, nil); pid == c.pid || errors.Is(err, unix.ECHILD) {
			c.pid = 0
		}
	}
	return c.pid == 0
}

// wait waits for a process that has closed its output to exit, and says how it ended.
func (c *child) wait() string {
	for pause := 50 * time.Microsecond; !c.reap(); pause = min(2*pause, reapInterval) {
		select {
		case <-c.abandoned:
			return "was given up"
		case <-time.After(pause):
		}
	}
	if c.status.Signaled() {
		return "was killed by " + unix.SignalName(c.status.Signal())
	}
	return fmt.Sprint("ended early with status ", c.status.ExitStatus())
}

// abandon kills the process, and leaves a timer to reap it.
func (c *child) abandon() {
	c.once.Do(func() {
		c.signal(unix.SIGKILL)
		close(c.abandoned)
		c.reapLater()
	})
}

func (c *child) reapLater() {
	if !c.reap() {
		time.AfterFunc(reapInterval, c.reapLater)
	}
}
