//go:build linux

package restart

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// atFooter is an output that only tells when its log ends.
type atFooter func()

func (atFooter) Offer([]byte) bool { return true }

func (tell atFooter) Put(data []byte) {
	if frame, err := tracelog.DecodeFrame(data); err == nil && frame.Footer != nil {
		tell()
	}
}

// A daemon that is killed as it ends the node's last capture must leave the next one the kernel's counts.
func TestPinsOutlastTheLastLog(t *testing.T) {
	const tasks = 2
	daemon := harness.StartDaemon(t, config) // for its BPF file system
	daemon.Stop(t, syscall.SIGTERM)
	tracer, err := loader.Load(loader.Config{PinDir: daemon.Pins + "/own"})
	harness.Check(t, err)
	c := collector.New(tracer, collector.Config{RingSize: loader.MinRingSize})
	defer func() {
		c.Wait()
		harness.Check(t, tracer.Close())
	}()
	capture, err := c.Open(collector.Step{Job: "1"})
	harness.Check(t, err)
	pinned := func() bool {
		links, _ := filepath.Glob(daemon.Pins + "/own/*/links/*")
		return len(links) > 0
	}
	endedWithPins := 0
	for task := range tasks {
		sleeper := harness.Start(t, exec.Command(harness.Workload(t), "sleep"))
		process, err := os.Open(fmt.Sprint("/proc/", sleeper.Cmd.Process.Pid))
		harness.Check(t, err)
		defer process.Close()
		harness.Check(t, capture.Add(collector.Task{
			Header: tracelog.Header{Task: task}, Process: process, Mode: loader.Now,
			Open: func() collector.Output {
				return atFooter(func() {
					if pinned() {
						endedWithPins++
					}
				})
			},
		}))
	}
	_, err = capture.Finish()
	harness.Check(t, err)
	if endedWithPins != tasks || pinned() {
		t.Errorf("%d of %d logs ended while the pins were there; they are there afterwards: %v", endedWithPins, tasks, pinned())
	}
}
