// These tests load programs, so they need root. The race detector's run of the unit tests does not have it.

//go:build linux && !race

package loader

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

type discard struct{}

func (discard) Events([]Event) {}
func (discard) Name(*Name)     {}
func (discard) Tally(*Tally)   {}
func (discard) Stack(*Stack)   {}

func newDiscard() Sink { return discard{} }

func must[T any](t *testing.T, value T, err error) T {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func TestFailuresLeaveNothingBehind(t *testing.T) {
	// This is not on a BPF file system, so pinning fails: the last step of OpenTask, once all else is in place.
	pinDir := filepath.Join(t.TempDir(), "pins")
	tracer, err := Load(Config{PinDir: pinDir, UserThreads: 10, Disable: OptionalProbes()})
	defer must(t, tracer, err).Close()
	rings, err := tracer.OpenRings(1, MinRingSize, newDiscard)
	defer must(t, rings, err).Close()
	settings := TaskSettings{Rings: rings, UID: 1000}

	failToOpen := func(t *testing.T) {
		if _, err := tracer.OpenTask(settings); err == nil {
			t.Fatal("OpenTask succeeded")
		}
		for slot := range tracer.maps[baseMapTasks].MaxEntries() {
			var entry baseTask
			if err := tracer.maps[baseMapTasks].Lookup(slot, &entry); err != nil || entry != (baseTask{}) {
				t.Errorf("slot %d holds task %d: %v", slot, entry.Issued, err)
			}
		}
		if err := scan(tracer.maps[baseMapSpareThreads], func(uid *uint32, _ *uint64) { t.Errorf("user %d has a limit", *uid) }); err != nil {
			t.Error(err)
		}
		if _, err := os.Stat(pinDir); !os.IsNotExist(err) {
			t.Errorf("the folder of pins is left: %v", err)
		}
		if tasks, links := len(tracer.Tasks()), countLinks(t, tracer); tasks != 0 || tracer.open != 0 || links != 0 {
			t.Errorf("%d tasks, a count of %d and %d links are left", tasks, tracer.open, links)
		}
	}
	t.Run("pinning a task", failToOpen)

	t.Run("attaching a task", func(t *testing.T) {
		// A program that is run from user space cannot be attached. It comes after those that can.
		programs := tracer.programs
		tracer.programs = append(slices.Clone(programs), tracer.commands[baseProgAdopt])
		defer func() { tracer.programs = programs }()
		failToOpen(t)
	})

	t.Run("the next task", func(t *testing.T) {
		tracer.pins = ""
		task, err := tracer.OpenTask(settings)
		must(t, task, err)
		if links := countLinks(t, tracer); links != len(tracer.programs) {
			t.Errorf("%d programs have %d links", len(tracer.programs), links)
		}
		// These are what a process leaves whose last thread was not followed, and one that began as its task stopped.
		processes := tracer.maps[baseMapProcesses]
		if err := errors.Join(processes.Put(^uint32(0), uint32(task.id)), processes.Put(^uint32(1), uint32(0)), tracer.CloseTasks(task)); err != nil {
			t.Error(err)
		}
		if err := scan(processes, func(_, id *uint32) { t.Errorf("a process of task %d is left", *id) }); err != nil {
			t.Error(err)
		}
	})

	t.Run("resuming rings", func(t *testing.T) {
		last := len(tracer.ringSlots) - 1
		if _, err := tracer.ResumeRings(RingPlace{First: last, Count: 2, Size: MinRingSize}, newDiscard); err == nil || tracer.ringSlots[last] {
			t.Errorf("resuming past the last ring gave %v, and its claim is %v", err, tracer.ringSlots[last])
		}
	})
}

// countLinks asks the kernel how many links to the tracer's programs this process holds. It does not go through the
// machine's links, which belong to others and cannot be opened while they are being made.
func countLinks(t *testing.T, tracer *Tracer) (count int) {
	t.Helper()
	descriptors, err := filepath.Glob("/proc/self/fdinfo/*")
	must(t, descriptors, err)
	var held []byte
	for _, path := range descriptors {
		// Glob's own descriptor is closed by now, and cannot be read.
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte("link_id:")) {
			held = append(held, text...)
		}
	}
	for _, program := range tracer.programs {
		info, err := program.Info()
		id, _ := must(t, info, err).ID()
		count += bytes.Count(held, fmt.Appendf(nil, "prog_id:\t%d\n", id))
	}
	return count
}
