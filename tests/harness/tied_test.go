//go:build linux

package harness

import (
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"testing"
)

func TestATiedProcessOutlivesTheThreadThatAskedForIt(t *testing.T) {
	cmd := exec.Command("cat")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	input, err := cmd.StdinPipe()
	Check(t, err)
	var thread int
	var launch func(done chan struct{})
	launch = func(done chan struct{}) {
		defer close(done)
		runtime.LockOSThread()
		if thread = syscall.Gettid(); thread != os.Getpid() {
			err = Launch(cmd)
			return
		}
		// The main thread cannot end, so hold it while another does the work.
		defer runtime.UnlockOSThread()
		other := make(chan struct{})
		go launch(other)
		<-other
	}
	done := make(chan struct{})
	go launch(done)
	<-done
	folder := "/proc/self/task/" + strconv.Itoa(thread)
	Check(t, err)
	Await(t, "the thread's end", func() bool {
		_, err := os.Stat(folder)
		return err != nil
	})
	Check(t, input.Close())
	Check(t, cmd.Wait())
}
