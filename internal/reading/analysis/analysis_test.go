package analysis

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ignoredHere are the parts of rows that report_test.go checks.
var ignoredHere = []cmp.Option{
	cmpopts.IgnoreFields(Sums{}, "ReadTime", "WriteTime", "MetaTime", "SyncTime", "FaultTime"),
	cmpopts.IgnoreFields(Rank{}, "Activity"), cmpopts.IgnoreFields(Mount{}, "Profile"), cmpopts.IgnoreUnexported(Fetched{}, StepID{}),
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, ignoredHere...); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// writeLog puts each event in a chunk of its own, and leaves the log unfinished if footer is nil.
func writeLog(t *testing.T, path, step string, task int, footer *tracelog.Footer, events ...tracelog.Event) {
	t.Helper()
	var log bytes.Buffer
	w, err := tracelog.NewWriter(&log, &tracelog.Header{Job: "42", Step: step, Task: task, Tasks: 4, Host: "n1"})
	must(t, err)
	for _, e := range events {
		must(t, w.Write(&e))
		must(t, w.Flush())
	}
	if footer != nil {
		must(t, w.Close(footer))
	}
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, log.Bytes(), 0o600))
}

func did(op tracelog.Op, path string, inode uint64, bytes int64) tracelog.Event {
	e := tracelog.NewEvent(op, 0)
	e.Duration, e.Bytes = time.Microsecond, bytes
	if path != "" {
		e.File = &tracelog.File{Path: path, ID: tracelog.FileID{Inode: inode}}
	}
	return e
}

func failed(op tracelog.Op, path string) tracelog.Event {
	e := did(op, path, 0, tracelog.None)
	e.Errno = 2
	return e
}

func summarize(t *testing.T, order Order, top int, paths ...string) *Summary {
	t.Helper()
	s, err := Analyze(Query{Paths: paths, Order: order, Top: top})
	must(t, err)
	return s
}

func pathOf(f *File) Name { return f.Path }

func TestSums(t *testing.T) {
	dir := t.TempDir()
	copied, nameless, ranked := did(tracelog.OpCopy, "/in", 1, 50), did(tracelog.OpWrite, "", 0, 7), did(tracelog.OpRead, "/in", 9, 200)
	copied.File2, nameless.File, ranked.Rank = &tracelog.File{Path: "/out"}, &tracelog.File{Flags: tracelog.PathLost}, 5
	writeLog(t, dir+"/a.iot", "10", 0, &tracelog.Footer{Exit: &tracelog.Exit{Signal: 9}},
		did(tracelog.OpExec, "/bin/app", 0, -1), did(tracelog.OpFork, "", 0, -1),
		failed(tracelog.OpOpen, "/in"), failed(tracelog.OpStat, "/in"), did(tracelog.OpOpen, "/in", 1, -1),
		did(tracelog.OpRead, "/in", 1, 100), failed(tracelog.OpRead, "/in"), copied,
		did(tracelog.OpReaddir, "/dir", 2, 4096), nameless, did(tracelog.OpSync, "", 0, -1))
	writeLog(t, dir+"/deep/er/b.iot", "2", 1, &tracelog.Footer{Exit: &tracelog.Exit{Code: 3}}, ranked)

	s := summarize(t, ByBytes, 0, dir, dir+"/deep/../a.iot")
	equal(t, true, s.Complete)
	equal(t, 12, s.Events)
	equal(t, []Name{"2", "10"}, Map(s.Tasks, func(t *Task) Name { return t.Step }))
	equal(t, new(3), s.Tasks[0].ExitCode)
	equal(t, "SIGKILL", s.Tasks[1].Signal)
	equal(t, Sums{Calls: 10, Errors: 3, Opens: 1, FailedOpens: 1, Reads: 3, Writes: 2, Stats: 1,
		BytesRead: 150, BytesWritten: 57, Time: 9000}, s.Tasks[1].Sums)
	equal(t, []Name{"/in", "/out", "/dir"}, Map(s.Files, pathOf))
	equal(t, Sums{Calls: 7, Errors: 3, Opens: 1, FailedOpens: 1, Reads: 4, Stats: 1, BytesRead: 350, Time: 6500}, s.Files[0].Sums)
	equal(t, 2, s.Files[0].Tasks)
	equal(t, Sums{Calls: 1, Time: 1000}, s.Files[2].Sums)
	equal(t, Sums{Calls: 2, Writes: 1, BytesWritten: 7, Time: 2000}, s.Unnamed)
	equal(t, []*Rank{{StepID: StepID{Job: "42", Step: "2"}, Rank: 5, Host: "n1", Sums: Sums{Calls: 1, Reads: 1, BytesRead: 200, Time: 1000}}}, s.Ranks)

	s = summarize(t, ByTime, 2, dir)
	equal(t, []Name{"/in", "/out"}, Map(s.Files, pathOf))
	equal(t, 3, s.FileCount)
}

func TestMappingsAndMounts(t *testing.T) {
	on := func(op tracelog.Op, path string, bytes, storage int64) tracelog.Event {
		e := did(op, path, 0, bytes)
		e.File.Mount, e.File.FSType, e.Storage = filepath.Dir(path), "xfs", storage
		return e
	}
	dir, warm := t.TempDir(), on(tracelog.OpFault, "/a/warm", -1, -1)
	writeLog(t, dir+"/a.iot", "0", 0, &tracelog.Footer{},
		on(tracelog.OpRead, "/b/read", 100, 8192), failed(tracelog.OpStat, "/b/read"), failed(tracelog.OpMmap, "/refused"),
		on(tracelog.OpMmap, "/a/untouched", -1, -1), on(tracelog.OpMmap, "/a/warm", -1, -1), warm, warm,
		on(tracelog.OpMmap, "/a/cold", -1, -1), on(tracelog.OpFault, "/a/cold", -1, 1<<20))

	s := summarize(t, ByBytes, 0, dir)
	equal(t, []Name{"/a/cold", "/a/warm", "/a/untouched", "/b/read", "/refused"}, Map(s.Files, pathOf))
	equal(t, Sums{Calls: 9, Errors: 2, Reads: 1, Stats: 1, BytesRead: 100, Mappings: 3, Faults: 3,
		Storage: Fetched{Bytes: 1<<20 + 8192}, FaultStorage: Fetched{Bytes: 1 << 20}, Time: 9000}, s.Tasks[0].Sums)
	equal(t, []*Mount{
		{"/a", "xfs", 3, true, Sums{Calls: 6, Mappings: 3, Faults: 3, Storage: Fetched{Bytes: 1 << 20}, FaultStorage: Fetched{Bytes: 1 << 20}, Time: 6000}, 1000, nil},
		{"/b", "xfs", 1, true, Sums{Calls: 2, Errors: 1, Reads: 1, Stats: 1, BytesRead: 100, Storage: Fetched{Bytes: 8192}, Time: 2000}, 1000, nil},
	}, summarize(t, ByBytes, 1, dir).Mounts)
}

func TestAnyChangedByteMakesTheTraceIncomplete(t *testing.T) {
	path := t.TempDir() + "/a.iot"
	writeLog(t, path, "0", 0, &tracelog.Footer{}, did(tracelog.OpRead, "/in", 1, 10), did(tracelog.OpRead, "/in", 1, 20))
	equal(t, true, summarize(t, ByBytes, 0, path).Complete)
	log, err := os.ReadFile(path)
	must(t, err)
	for at := range log {
		log[at] ^= 1
		must(t, os.WriteFile(path, log, 0o600))
		log[at] ^= 1
		if s := summarize(t, ByBytes, 0, path); s.Complete || s.Total.BytesRead != 30 {
			t.Fatalf("with byte %d changed: complete=%t, %d B read", at, s.Complete, s.Total.BytesRead)
		}
	}
}

func TestRenamedWhileOpen(t *testing.T) {
	dir := t.TempDir()
	writeLog(t, dir+"/a.iot", "0", 0, &tracelog.Footer{},
		did(tracelog.OpOpen, "/tmp", 1, -1), did(tracelog.OpWrite, "/tmp", 1, 100), did(tracelog.OpRename, "/tmp", 0, -1),
		did(tracelog.OpWrite, "/mid", 1, 20), did(tracelog.OpWrite, "/final", 1, 3),
		// Two links that were both opened, a new file under the old name, and names without an id stay apart.
		did(tracelog.OpOpen, "/link1", 2, -1), did(tracelog.OpOpen, "/link2", 2, -1),
		did(tracelog.OpOpen, "/tmp", 3, -1), did(tracelog.OpWrite, "/tmp", 3, 9),
		did(tracelog.OpOpen, "/x", 0, -1), did(tracelog.OpStat, "/y", 0, -1))
	// An id means nothing in another log.
	writeLog(t, dir+"/b.iot", "0", 1, &tracelog.Footer{}, did(tracelog.OpWrite, "/other", 1, 1))

	s := summarize(t, ByBytes, 0, dir)
	equal(t, []Name{"/final", "/tmp", "/other", "/link1", "/link2", "/x", "/y"}, Map(s.Files, pathOf))
	equal(t, []Name{"/mid", "/tmp"}, s.Files[0].FormerPaths)
	equal(t, Sums{Calls: 5, Opens: 1, Writes: 3, BytesWritten: 123, Time: 5000}, s.Files[0].Sums)
	equal(t, Sums{Calls: 2, Opens: 1, Writes: 1, BytesWritten: 9, Time: 2000}, s.Files[1].Sums)
}

func TestGaps(t *testing.T) {
	read, lost := did(tracelog.OpRead, "/in", 1, 10), did(tracelog.OpLost, "", 0, -1)
	lost.Arg = 6
	whole := func(t *testing.T, path string, footer tracelog.Footer) { writeLog(t, path, "0", 1, &footer, read) }
	for name, c := range map[string]struct {
		make        func(t *testing.T, path string)
		kind        string
		bytes, lost int64
	}{
		"running":  {func(t *testing.T, path string) { writeLog(t, path, "0", 1, nil, read, lost) }, "unfinished", 20, 6},
		"junk":     {func(t *testing.T, path string) { must(t, os.WriteFile(path, []byte("junk"), 0o600)) }, "unreadable", 10, 0},
		"dangling": {func(t *testing.T, path string) { must(t, os.Symlink("nowhere", path)) }, "unreadable", 10, 0},
		"trailing junk": {func(t *testing.T, path string) {
			whole(t, path, tracelog.Footer{})
			log, err := os.ReadFile(path)
			must(t, err)
			must(t, os.WriteFile(path, append(log, "junk"...), 0o600))
		}, "damaged", 20, 0},
		"events": {func(t *testing.T, path string) { whole(t, path, tracelog.Footer{Losses: tracelog.Losses{Events: 5}}) }, "lost", 20, 5},
		"unattributed": {func(t *testing.T, path string) {
			whole(t, path, tracelog.Footer{Losses: tracelog.Losses{Unattributed: 1}})
		}, "lost", 20, 0},
		"threads": {func(t *testing.T, path string) {
			whole(t, path, tracelog.Footer{Losses: tracelog.Losses{UntracedThreads: 1}})
		}, "lost", 20, 0},
		"unobserved": {func(t *testing.T, path string) {
			whole(t, path, tracelog.Footer{Losses: tracelog.Losses{Unobserved: 1}})
		}, "lost", 20, 0},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			writeLog(t, dir+"/good.iot", "0", 0, &tracelog.Footer{}, read)
			c.make(t, dir+"/bad.iot")
			s := summarize(t, ByBytes, 0, dir)
			equal(t, false, s.Complete)
			equal(t, true, s.Tasks[0].Complete)
			equal(t, c.bytes, s.Total.BytesRead)
			equal(t, c.lost, s.LostEvents)
			equal(t, []string{dir + "/bad.iot " + c.kind}, Map(s.Problems, func(p Problem) string { return string(p.Log) + " " + p.Kind }))

			trace, err := OpenTrace([]string{dir})
			must(t, err)
			equal(t, s.Problems, trace.Gaps().Problems)
		})
	}
}

func TestBlindSpotsLeaveTheTraceComplete(t *testing.T) {
	dir := t.TempDir()
	footer := &tracelog.Footer{BlindSpots: []tracelog.BlindSpot{{ID: "page-faults", Message: "unseen", Count: 3}}}
	writeLog(t, dir+"/a.iot", "0", 0, footer)
	writeLog(t, dir+"/b.iot", "0", 1, footer)
	s := summarize(t, ByBytes, 0, dir)
	equal(t, true, s.Complete)
	equal(t, []BlindSpot{{"page-faults", "unseen", 6, 2, false}}, s.BlindSpots)
}

func TestFindLogs(t *testing.T) {
	dir := t.TempDir()
	writeLog(t, dir+"/logs/0/a.iot", "0", 0, nil)
	writeLog(t, dir+"/logs/copy.bak", "0", 0, nil)
	must(t, os.Symlink("logs", dir+"/latest"))
	must(t, os.Mkdir(dir+"/empty", 0o700))

	logs, _, err := Find([]string{dir + "/latest", dir + "/logs", dir + "/logs/copy.bak"})
	if want := []string{dir + "/latest/0/a.iot", dir + "/logs/copy.bak"}; err != nil || !slices.Equal(logs, want) {
		t.Errorf("found %q, %v; want %q", logs, err, want)
	}
	for path, want := range map[string]string{"/empty": "empty: no logs", "/typo": "typo: no such file"} {
		if _, _, err := Find([]string{dir + "/logs", dir + path}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
