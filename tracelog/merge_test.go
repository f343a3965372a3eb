package tracelog

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"
)

func TestMergeIsStableSortAtAnyBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		starts := rapid.SliceOfN(rapid.Int64Range(0, 30), 0, 20)
		var readers []*Reader
		var want, got []Event
		for log, chunks := range rapid.SliceOfN(rapid.SliceOfN(starts, 0, 4), 0, 4).Draw(t, "logs") {
			batches := make([][]Event, len(chunks))
			for i, chunk := range chunks {
				for _, start := range chunk {
					e := readOf(rapid.SampledFrom([]*File{nil, fileA, fileB}).Draw(t, "file"), start*10, 1)
					e.PID, e.Offset = int32(log), int64(len(want))
					batches[i], want = append(batches[i], e), append(want, e)
				}
			}
			readers = append(readers, readerOf(t, logOf(t, batches...)))
		}
		// Memory that is held from the start makes the merge compact its chunks.
		held := rapid.SampledFrom([]int64{0, roomForRows + 1}).Draw(t, "held")
		m := newMerger(readers, held+rapid.SampledFrom([]int64{0, 2000, baseBudget}).Draw(t, "budget"))
		m.held = held
		m.run(func(entry Entry, err error) bool {
			check(t, err)
			same(t, "log", entry.Log, int(entry.PID))
			got = append(got, *entry.Event)
			return true
		})
		sameEvents(t, got, byStart(want))
		same(t, "memory held at the end", m.held, held)
	})
}

func TestMergeOfManyLogsIsTheSameSort(t *testing.T) {
	const logs, gone = 2*groupLogs + 3, groupLogs + 1
	random := rand.New(rand.NewPCG(1, 2))
	var readers []*Reader
	var want, got []Event
	for log := range logs {
		events := make([]Event, 1+random.IntN(4*batchEvents/groupLogs))
		for i := range events {
			events[i] = readOf(fileA, 10*random.Int64N(500), 1)
			events[i].PID, events[i].Offset = int32(log), int64(i)
		}
		path := filepath.Join(t.TempDir(), "log.iot")
		check(t, os.WriteFile(path, logOf(t, events), 0o600))
		r, err := Open(path)
		check(t, err)
		if readers = append(readers, r); log == gone {
			check(t, os.Remove(path))
		} else {
			want = append(want, events...)
		}
	}
	var failed []int
	for entry, err := range Merge(readers...) {
		if err != nil {
			failed = append(failed, entry.Log)
			continue
		}
		same(t, "log", entry.Log, int(entry.PID))
		got = append(got, *entry.Event)
	}
	sameEvents(t, got, byStart(want))
	same(t, "logs that failed", failed, []int{gone})

	before := runtime.NumGoroutine()
	for _, err := range Merge(readers[:gone]...) {
		check(t, err)
		break
	}
	if left := runtime.NumGoroutine() - before; left > 0 {
		t.Errorf("a merge that was left early left %d goroutines", left)
	}
}

func TestReversedChunk(t *testing.T) {
	events := reads(1000, 1, false)
	reversed := slices.Clone(events)
	slices.Reverse(reversed)
	sameEvents(t, eventsOf(t, readerOf(t, logOf(t, reversed))), events)
}

func TestMergeManyLogsWithFewDescriptors(t *testing.T) {
	const logs = 10_000
	path := filepath.Join(t.TempDir(), "log.iot")
	check(t, os.WriteFile(path, logOf(t, []Event{readOf(fileA, 10, 1), readOf(fileA, 20, 1)}), 0o600))
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: limit.Max}))
	t.Cleanup(func() { check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) })
	readers := make([]*Reader, logs)
	for i := range readers {
		var err error
		readers[i], err = Open(path)
		check(t, err)
	}
	n := 0
	for entry, err := range Merge(readers...) {
		check(t, err)
		if entry.Log != n%logs || entry.Start != int64(10+n/logs*10) {
			t.Fatalf("event %d is of log %d at %d", n, entry.Log, entry.Start)
		}
		n++
	}
	same(t, "events", n, 2*logs)
}

func TestMergeGoesOnAfterLogFails(t *testing.T) {
	log := logOf(t, []Event{readOf(fileA, 10, 1)}, []Event{readOf(fileA, 20, 1)})
	for cause, spoil := range map[string]func(path string, r *Reader) error{
		"no such file": func(path string, _ *Reader) error { return os.Remove(path) },
		"shrank":       func(path string, _ *Reader) error { return os.Truncate(path, 10) },
		"closed":       func(_ string, r *Reader) error { return r.Close() },
		"replaced": func(path string, _ *Reader) error {
			return errors.Join(os.Rename(path, path+".old"), os.WriteFile(path, log, 0o600))
		},
	} {
		path := filepath.Join(t.TempDir(), "log.iot")
		check(t, os.WriteFile(path, log, 0o600))
		r, err := Open(path)
		check(t, err)
		check(t, spoil(path, r))
		var logs []int
		for entry, err := range Merge(r, readerOf(t, log)) {
			logs = append(logs, entry.Log)
			if entry.Log == 0 && (err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), path)) {
				t.Errorf("got %v, want the path and %q", err, cause)
			}
		}
		same(t, "logs", logs, []int{0, 1, 1})
	}
}

func TestOpenRefusesOtherFiles(t *testing.T) {
	folder := t.TempDir()
	pipe, text := filepath.Join(folder, "pipe"), filepath.Join(folder, "text")
	check(t, syscall.Mkfifo(pipe, 0o600))
	check(t, os.WriteFile(text, []byte(strings.Repeat("hello\n", 100)), 0o600))
	for path, want := range map[string]error{folder: ErrNotLog, pipe: ErrNotLog, text: ErrNotLog, text + "2": fs.ErrNotExist} {
		if _, err := Open(path); !errors.Is(err, want) || !strings.Contains(err.Error(), path) {
			t.Errorf("Open(%s): got %v, want %v and the path", path, err, want)
		}
	}
}

func TestFileSetForgetsOnlyUnusedFiles(t *testing.T) {
	var set fileSet
	kept := set.intern(*fileA)
	for i := range 20_000 {
		set.intern(File{Path: strconv.Itoa(i)})
		if i%1000 == 0 {
			runtime.GC()
		}
	}
	if set.intern(*fileA) != kept || len(set.byHash) > 5000 {
		t.Errorf("same address: %v; entries: %d", set.intern(*fileA) == kept, len(set.byHash))
	}
}
