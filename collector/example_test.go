// These examples load programs, so they need root. The race detector's run of the unit tests does not have it.

//go:build linux && !race

package collector_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// traceShell runs a shell command in a temporary folder, as the only task of a capture. The caller's task says where
// the results go.
func traceShell(command, flags string, task collector.Task) (collector.Summary, error) {
	options, err := loader.ParseOptions(flags)
	if err != nil {
		return collector.Summary{}, err
	}
	tracer, err := loader.Load(loader.Config{})
	if err != nil {
		return collector.Summary{}, err
	}
	defer tracer.Close()
	node := collector.New(tracer, collector.Config{Rings: 1, RingSize: 1 << 20})
	defer node.Wait()
	capture, err := node.Open(collector.Step{
		Job: "example", UID: os.Getuid(), Owner: os.Getpid(), Options: options, Notices: collector.Notices{Threshold: collector.SeverityNone},
	})
	if err != nil {
		return collector.Summary{}, err
	}
	runErr := runAs(capture, task, command)
	summary, err := capture.Finish()
	return summary, errors.Join(runErr, err)
}

// runAs starts a shell that waits for its input to end, so that the command begins only once it is traced.
func runAs(capture *collector.Capture, task collector.Task, command string) error {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	child := exec.Command("sh", "-c", "read line; "+command)
	child.Dir = folder
	input, err := child.StdinPipe()
	if err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	task.Mode = loader.Now
	if task.Process, err = os.Open(fmt.Sprintf("/proc/%d", child.Process.Pid)); err == nil {
		err = errors.Join(capture.Add(task), task.Process.Close())
	}
	return errors.Join(err, input.Close(), child.Wait())
}

// memoryOutput keeps a log's bytes. An Output must not block, so one that writes to a file needs a queue.
type memoryOutput struct{ bytes.Buffer }

func (o *memoryOutput) Put(frame []byte) { o.Write(frame) }

func (o *memoryOutput) Offer(frame []byte) bool {
	o.Put(frame)
	return true
}

// This traces a command into a log, and reads the log's totals. It needs root, or CAP_BPF and CAP_PERFMON.
func Example() {
	var out memoryOutput
	summary, err := traceShell("dd if=/dev/zero of=out.dat bs=4096 count=3", "", collector.Task{
		Header: tracelog.Header{Job: "example", Step: "0", Tasks: 1},
		Open:   func() collector.Output { return &out },
	})
	if err != nil {
		log.Panic(err)
	}
	reader, err := tracelog.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
	if err != nil {
		log.Panic(err)
	}
	totals, err := reader.Totals()
	if err != nil {
		log.Panic(err)
	}
	for _, total := range totals {
		if total.Op == tracelog.OpWrite {
			fmt.Println(filepath.Base(total.File.Path), total.Calls, "writes,", total.Bytes, "bytes")
		}
	}
	fmt.Println("events lost:", summary.Losses.Events)
	// Output:
	// out.dat 3 writes, 12288 bytes
	// events lost: 0
}

// writeLister is a Log that keeps nothing but a line for each write.
type writeLister struct{ lines []string }

func (l *writeLister) Add(e *tracelog.Event, _ *collector.Stack) (full bool) {
	if e.Op == tracelog.OpWrite {
		l.lines = append(l.lines, fmt.Sprint(e.Bytes, " bytes at ", e.Offset, " in ", filepath.Base(e.File.Path)))
	}
	return false
}

func (*writeLister) Flush(bool) bool                 { return true }
func (*writeLister) Put(*tracelog.Frame)             {}
func (*writeLister) Checkpoint(collector.Checkpoint) {}
func (*writeLister) Stored() collector.Checkpoint    { return collector.Checkpoint{} }
func (*writeLister) FindLayout(tracelog.File)        {}

// A Log receives events as they happen, with no file in between.
func ExampleLog() {
	var lister writeLister
	_, err := traceShell("dd if=/dev/zero of=out.dat bs=512 count=2 seek=10", "class=data", collector.Task{
		OpenLog: func(collector.LogSettings) collector.Log { return &lister },
	})
	if err != nil {
		log.Panic(err)
	}
	for _, line := range lister.lines {
		fmt.Println(line)
	}
	// Output:
	// 512 bytes at 5120 in out.dat
	// 512 bytes at 5632 in out.dat
}
