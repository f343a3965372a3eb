//go:build linux

package harness

import (
	"encoding/json"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Logs is the path of a log, or of a folder of logs.
type Logs string

// Absent is the value of an offset or a size in an Event that lacks the key.
const Absent = -1

// Event is a line of `iotrace cat --format jsonl`.
type Event struct {
	Time     time.Time `json:"time"`
	Duration int64     `json:"dur_ns"`
	Label    string    `json:"label"`
	Job      string    `json:"job"`
	Step     string    `json:"step"`
	Task     int       `json:"task"`
	Host     string    `json:"host"`
	PID      int       `json:"pid"`
	TID      int       `json:"tid"`
	Op       string    `json:"op"`
	Call     string    `json:"call"`
	Path     string    `json:"path"`
	Path2    string    `json:"path2"`
	Offset   int64     `json:"offset"`
	Size     int64     `json:"size"`
	Bytes    int64     `json:"bytes"`
	Errno    string    `json:"errno"`

	Offset2         int64  `json:"offset2"`
	Mount           string `json:"mount"`
	FSType          string `json:"fstype"`
	HostPath        string `json:"host_path"`
	FileID          string `json:"file_id"`
	Count           int64  `json:"count"`
	Interrupted     bool   `json:"interrupted"`
	Private         bool   `json:"private"`
	OffsetUncertain bool   `json:"offset_uncertain"`
	PathBytes       []byte `json:"path_base64"`
	PathCut         bool   `json:"path_cut"`
	OutsideRoot     bool   `json:"path_outside_root"`
}

// Events are in the order that iotrace printed them.
type Events []Event

// Report is the output of `iotrace report --format json`.
type Report struct {
	Complete   bool         `json:"complete"`
	Events     int64        `json:"events"`
	LostEvents int64        `json:"lost_events"`
	Tasks      []TaskTotals `json:"tasks"`
	Files      []FileTotals `json:"files"`
}

// TaskTotals is an entry of Report.Tasks.
type TaskTotals struct {
	Label        string `json:"label"`
	Step         string `json:"step"`
	Task         int    `json:"task"`
	BytesRead    int64  `json:"bytes_read"`
	BytesWritten int64  `json:"bytes_written"`
}

// FileTotals is an entry of Report.Files.
type FileTotals struct {
	Path         string `json:"path"`
	Opens        int64  `json:"opens"`
	Reads        int64  `json:"reads"`
	Writes       int64  `json:"writes"`
	Stats        int64  `json:"stats"`
	BytesRead    int64  `json:"bytes_read"`
	BytesWritten int64  `json:"bytes_written"`
}

// Read runs a reading command, such as cat or report, on the logs. It must succeed.
func (l Logs) Read(t T, args ...string) Result {
	t.Helper()
	cmd := exec.Command(Iotrace(t), append(args, string(l))...)
	cmd.Env = Environ()
	return Start(t, cmd).Succeed(t)
}

// Events returns what `iotrace cat` prints. For millions of events, use Scan.
func (l Logs) Events(t T) Events {
	t.Helper()
	return ParseEvents(t, l.EventsJSON(t))
}

// ParseEvents decodes one event a line.
func ParseEvents(t T, text string) Events {
	t.Helper()
	var events Events
	for line := range strings.Lines(text) {
		event := Event{Offset: Absent, Size: Absent, Bytes: Absent, Offset2: Absent}
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatalf("%v in the line %q", err, line)
		}
		events = append(events, event)
	}
	return events
}

// Report returns what `iotrace report` prints, with every file.
func (l Logs) Report(t T) Report {
	t.Helper()
	var report Report
	Check(t, json.Unmarshal([]byte(l.ReportJSON(t)), &report))
	return report
}

// CompleteReport is Report for logs that must be finished and lack nothing.
func (l Logs) CompleteReport(t T) Report {
	t.Helper()
	report := l.Report(t)
	if !report.Complete || report.LostEvents != 0 {
		t.Errorf("the report says complete=%t, lost_events=%d", report.Complete, report.LostEvents)
	}
	return report
}

// Paths returns every file below l, in lexical order.
func (l Logs) Paths(t T) []string {
	t.Helper()
	var paths []string
	Check(t, filepath.WalkDir(string(l), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// Only returns the path of the one log below l.
func (l Logs) Only(t T) string {
	t.Helper()
	paths := l.Paths(t)
	if len(paths) != 1 {
		t.Fatalf("want one log in %s, found %q", l, paths)
	}
	return paths[0]
}

// File returns the totals of path: zeros if the report does not list it.
func (r Report) File(path string) FileTotals {
	sum := FileTotals{Path: path}
	for _, file := range r.Files {
		if file.Path == path {
			sum.Add(file)
		}
	}
	return sum
}

// Add adds the counts of other to f.
func (f *FileTotals) Add(other FileTotals) {
	f.Opens += other.Opens
	f.Reads += other.Reads
	f.Writes += other.Writes
	f.Stats += other.Stats
	f.BytesRead += other.BytesRead
	f.BytesWritten += other.BytesWritten
}

// Where returns the events that keep accepts.
func (events Events) Where(keep func(Event) bool) Events {
	var kept Events
	for _, event := range events {
		if keep(event) {
			kept = append(kept, event)
		}
	}
	return kept
}

// Op returns the events of one operation.
func (events Events) Op(op string) Events {
	return events.Where(func(e Event) bool { return e.Op == op })
}

// Under returns the events on path, or on anything below it.
func (events Events) Under(path string) Events {
	return events.Where(func(e Event) bool { return Within(e.Path, path) })
}

// Deed is the part of an event that the workload can foretell.
type Deed struct {
	Op, Call, Path, Path2, Errno string
	Offset, Offset2, Size, Bytes int64
	Uncertain                    bool
}

// Deeds returns what the events did, without who, when, and on which file system.
func (events Events) Deeds() []Deed {
	var deeds []Deed
	for _, e := range events {
		deeds = append(deeds, Deed{e.Op, e.Call, e.Path, e.Path2, e.Errno, e.Offset, e.Offset2, e.Size, e.Bytes, e.OffsetUncertain})
	}
	return deeds
}

// Bytes sums the bytes that the events moved.
func (events Events) Bytes() int64 {
	var sum int64
	for _, event := range events {
		sum += max(event.Bytes, 0)
	}
	return sum
}

// Within reports whether path is dir or lies below it.
func Within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

// Decode runs a reading command on the logs, and decodes its JSON.
func (l Logs) Decode(t T, into any, args ...string) {
	t.Helper()
	Check(t, json.Unmarshal([]byte(l.Read(t, args...).Stdout), into))
}
