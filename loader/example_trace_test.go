// These examples load programs, so they need root. The race detector's run of the unit tests does not have it.

//go:build linux && !race

package loader_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"sync"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// writeSink sums the writes to each file, whether they arrive as events or as counters.
type writeSink struct {
	mu     sync.Mutex
	files  map[string]loader.NameID // by the last component of the path
	bytes  map[loader.NameID]int64
	events map[loader.NameID]int
}

func (s *writeSink) Name(name *loader.Name) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if name.Walked {
		leaf, _, _ := bytes.Cut(name.Text, []byte{0})
		s.files[string(leaf)] = name.ID
	}
}

func (s *writeSink) Events(events []loader.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range events {
		if e.Op == tracelog.OpWrite && e.Bytes > 0 {
			s.bytes[e.Name] += e.Bytes
			s.events[e.Name]++
		}
	}
}

func (s *writeSink) Tally(counter *loader.Tally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if counter.Op == tracelog.OpWrite {
		s.bytes[counter.Name] += counter.Bytes
	}
}

func (s *writeSink) Stack(*loader.Stack) {}

// trace runs a shell command in a folder, as a task of its own, and returns when the sink has all of its records.
func trace(tracer *loader.Tracer, options loader.Options, sink loader.Sink, folder, command string) error {
	rings, err := tracer.OpenRings(1, 1<<20, func() loader.Sink { return sink })
	if err != nil {
		return err
	}
	defer rings.Close()
	task, err := tracer.OpenTask(loader.TaskSettings{Rings: rings, UID: os.Getuid(), Owner: os.Getpid(), Options: options})
	if err != nil {
		return err
	}
	runErr := runAdopted(task, folder, command)

	// What the kernel still holds comes back from StopTasks, not through the rings.
	final, err := tracer.StopTasks(task)
	for _, counter := range final[task.ID()].Tallies {
		sink.Tally(&counter)
	}
	return errors.Join(runErr, err, rings.Drain(), tracer.ReleaseTasks(task))
}

// runAdopted starts a shell that waits for its input to end, so that the command begins only after the adoption.
func runAdopted(task *loader.Task, folder, command string) error {
	child := exec.Command("sh", "-c", "read line; "+command)
	child.Dir = folder
	input, err := child.StdinPipe()
	if err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	process, err := os.Open(fmt.Sprintf("/proc/%d", child.Process.Pid))
	if err == nil {
		err = errors.Join(task.Adopt(process, loader.Now), process.Close())
	}
	return errors.Join(err, input.Close(), child.Wait())
}

// This traces a child process twice: with an event for each call, and with counters only. The totals are the same.
// It needs root, or CAP_BPF and CAP_PERFMON.
func Example() {
	tracer, err := loader.Load(loader.Config{})
	if err != nil {
		log.Panic(err)
	}
	defer tracer.Close()
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(folder)

	for _, level := range []loader.Level{loader.LevelTypical, loader.LevelTerse} {
		sink := &writeSink{files: map[string]loader.NameID{}, bytes: map[loader.NameID]int64{}, events: map[loader.NameID]int{}}
		if err := trace(tracer, loader.Options{Level: level}, sink, folder, "dd if=/dev/zero of=out.dat bs=4096 count=3"); err != nil {
			log.Panic(err)
		}
		file := sink.files["out.dat"]
		fmt.Printf("%v: %d bytes written, %d events\n", level, sink.bytes[file], sink.events[file])
	}
	// Output:
	// typical: 12288 bytes written, 3 events
	// terse: 12288 bytes written, 0 events
}
