package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// logOfReads writes the log of a task that reads 1,024 bytes of each path, taking turns with one other task.
func logOfReads(t *testing.T, dir string, task int, footer tracelog.Footer, paths ...string) {
	t.Helper()
	var log bytes.Buffer
	w, err := tracelog.NewWriter(&log, &tracelog.Header{Job: "42", Step: "0", Task: task, Tasks: 3, Host: "n1", Command: []string{"app", "a b"}})
	if err != nil {
		t.Fatal(err)
	}
	for i, path := range paths {
		e := tracelog.NewEvent(tracelog.OpRead, int64(2*i+task)*int64(time.Second))
		e.Duration, e.Bytes = time.Millisecond, 1024
		if path != "" {
			e.File = &tracelog.File{Path: path}
		}
		if err := w.Write(&e); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(&footer); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(task, ".iot")), log.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
}

func twoTasksWithGaps(t *testing.T) {
	t.Chdir(t.TempDir())
	logOfReads(t, ".", 0, tracelog.Footer{Exit: &tracelog.Exit{}}, "/shared", "/a")
	logOfReads(t, ".", 1, tracelog.Footer{Exit: &tracelog.Exit{Signal: 9}, Losses: tracelog.Losses{Events: 5},
		BlindSpots: []tracelog.BlindSpot{{ID: "page-faults", Message: "not seen", Count: 2}}}, "/b", "/shared", "")
	if err := os.WriteFile("junk.iot", []byte("junk"), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestCatMergesAndTellsWhatIsMissing(t *testing.T) {
	twoTasksWithGaps(t)
	got := invoke("cat", ".", "--format", "jsonl")
	var order []string
	for line := range strings.Lines(got.stdout) {
		var e struct{ Time, Label, Path string }
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		order = append(order, e.Time[17:19]+" "+e.Label+" "+e.Path)
	}
	want := []string{"00 iotrace-0@n1 /shared", "01 iotrace-1@n1 /b", "02 iotrace-0@n1 /a", "03 iotrace-1@n1 /shared", "05 iotrace-1@n1 "}
	if got.status != 0 || !slices.Equal(order, want) {
		t.Errorf("status %d, events %q; want 0, %q", got.status, order, want)
	}
	if diff := cmp.Diff(`iotrace: junk.iot: unreadable: not an iotrace log
iotrace: 1.iot: lost: events dropped, which the totals still count: 5
iotrace: blind spot: page-faults: not seen (count 2, tasks 1)
`, got.stderr); diff != "" {
		t.Error(diff)
	}
}

func TestTimesCountFromTheStartOfTheTask(t *testing.T) {
	const start = int64(1000 * time.Second)
	t.Chdir(t.TempDir())
	var log bytes.Buffer
	w, err := tracelog.NewWriter(&log, &tracelog.Header{Job: "1", Step: "0", Tasks: 1, Clock: tracelog.Clock{Wall: start}})
	if err != nil {
		t.Fatal(err)
	}
	for _, second := range []int64{10, 20, 30} {
		e := tracelog.NewEvent(tracelog.OpRead, start+second*int64(time.Second))
		e.File, e.Bytes = &tracelog.File{Path: fmt.Sprint("/at", second)}, 1
		err = errors.Join(err, w.Write(&e))
	}
	err = errors.Join(err, w.Close(&tracelog.Footer{End: start + int64(time.Minute)}))
	if err = errors.Join(err, os.WriteFile("0.iot", log.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"cat", "cat --follow", "report"} {
		got := invoke(strings.Fields(command + " --since 15s --until 25s .")...)
		if !strings.Contains(got.stdout, "/at20") || strings.Contains(got.stdout, "/at10") || strings.Contains(got.stdout, "/at30") {
			t.Errorf("%s: want only the read at 20 s, got %+v", command, got)
		}
	}
}

func TestTextReport(t *testing.T) {
	twoTasksWithGaps(t)
	got := strings.Join(strings.Fields(invoke("report", "--top=2", ".").stdout), " ")
	for _, want := range []string{"Trace INCOMPLETE: 2 tasks, 5 events, 5 lost", "no log for 1 task", "junk.iot: unreadable",
		"1.iot: lost: events dropped", "blind spot: not seen", "42.0 SIGKILL 2", `app "a b"`, "Files: the top 2 of 3", "2.0 KiB 0 B 2 2.0 ms /shared",
		"(no file, or name lost)", "I/O time 2.0 ms 2.5 ms 3.0 ms 0.20", "slowest: iotrace-1@n1", "iotrace export"} {
		_, rest, found := strings.Cut(got, want)
		if !found {
			t.Fatalf("%q does not come next in %s", want, got)
		}
		got = rest
	}
	invoke("report", ".", "--threshold", "101").checkRefused(t, 1, "percentage")
	invoke("report", ".", "--step", "7").checkRefused(t, 1, "no log matches --step 7")
}

func TestJSONReportKeepsItsKeys(t *testing.T) {
	t.Chdir(t.TempDir())
	logOfReads(t, ".", 0, tracelog.Footer{}, "/a")
	if got := invoke("report", ".", "-o", "r.json", "--format", "json"); got != (outcome{}) {
		t.Fatalf("got %+v", got)
	}
	text, err := os.ReadFile("r.json")
	if err != nil {
		t.Fatal(err)
	}
	var want, got map[string]any
	if err := json.Unmarshal(text, &got); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(`{"complete": true, "events": 1, "lost_events": 0, "findings": [], "problems": [],
		"tasks": [{"label": "iotrace-0@n1", "step": "0", "task": 0, "bytes_read": 1024, "bytes_written": 0}],
		"files": [{"path": "/a", "opens": 0, "reads": 1, "writes": 0, "stats": 0, "bytes_read": 1024, "bytes_written": 0}]}`), &want); err != nil {
		t.Fatal(err)
	}
	checkHolds(t, want, got)
	invoke("report", ".", "-o", "0.iot").checkRefused(t, 1, "are for logs")
}

// checkHolds lets got have more keys than want.
func checkHolds(t *testing.T, want, got map[string]any) {
	t.Helper()
	for key, value := range want {
		wantList, _ := value.([]any)
		if gotList, _ := got[key].([]any); len(wantList) == 1 && len(gotList) == 1 {
			checkHolds(t, wantList[0].(map[string]any), gotList[0].(map[string]any))
		} else if !cmp.Equal(value, got[key]) {
			t.Errorf("%s is %v, want %v", key, got[key], value)
		}
	}
}

type listedFiles struct {
	FileCount int `json:"file_count"`
	Files     []struct {
		Path  string
		Exact []byte `json:"path_base64"`
	}
}

func filesOfReport(t *testing.T, args ...string) (listed listedFiles) {
	t.Helper()
	if err := json.Unmarshal([]byte(invoke(append([]string{"report", "--format=json"}, args...)...).stdout), &listed); err != nil {
		t.Fatal(err)
	}
	return listed
}

func TestJSONReportIsBounded(t *testing.T) {
	dir, paths := t.TempDir(), make([]string, 1001)
	for i := range paths {
		paths[i] = fmt.Sprint("/", i)
	}
	logOfReads(t, dir, 0, tracelog.Footer{}, paths...)
	if got := filesOfReport(t, dir); len(got.Files) != 1000 || got.FileCount != 1001 {
		t.Errorf("lists %d of %d files by default", len(got.Files), got.FileCount)
	}
	if got := filesOfReport(t, dir, "--top", "0"); len(got.Files) != 1001 {
		t.Errorf("lists %d files with --top 0", len(got.Files))
	}
}

func TestHostileNamesStayText(t *testing.T) {
	names := []string{"/\x1b[2J\u009b", "/</script>", "/=cmd()", "/a\nb", "/" + strings.Repeat("n", 4000), "/\xfe", "/\xff"}
	dir := filepath.Join(t.TempDir(), "\x1b[1m")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	logOfReads(t, dir, 0, tracelog.Footer{Losses: tracelog.Losses{Events: 1},
		BlindSpots: []tracelog.BlindSpot{{ID: "\x1b", Message: "\x1b\xff"}}}, names...)
	for _, line := range []string{"cat", "cat --format csv", "cat --format jsonl", "report --top 0", "report --verbose", "report --format json"} {
		got := invoke(append(strings.Fields(line), dir)...)
		text := strings.ReplaceAll(got.stdout+got.stderr, "\n", "")
		if got.status != 0 || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) || !strings.Contains(text, names[4]) {
			t.Errorf("iotrace %s: status %d, output %q", line, got.status, text)
		}
	}
	var recovered []string
	for _, file := range filesOfReport(t, dir).Files {
		if file.Exact != nil {
			file.Path = string(file.Exact)
		}
		recovered = append(recovered, file.Path)
	}
	if diff := cmp.Diff(names, recovered); diff != "" {
		t.Error(diff)
	}
}
