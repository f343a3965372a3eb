//go:build linux

package harness

import (
	"os/exec"
	"runtime"
	"sync"
)

// lastingThread runs functions on a thread that lives as long as the process.
var lastingThread = sync.OnceValue(func() chan<- func() {
	work := make(chan func())
	go func() {
		runtime.LockOSThread()
		for f := range work {
			f()
		}
	}()
	return work
})

// Launch is cmd.Start, safe for a command with a Pdeathsig. The kernel sends that when the thread that started the
// command ends, and Go ends any thread that a goroutine has locked and left.
func Launch(cmd *exec.Cmd) error {
	if cmd.SysProcAttr == nil || cmd.SysProcAttr.Pdeathsig == 0 {
		return cmd.Start()
	}
	result := make(chan error)
	lastingThread() <- func() { result <- cmd.Start() }
	return <-result
}
