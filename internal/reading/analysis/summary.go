// Package analysis finds logs, merges their events, sums them into a [Summary], and reports what they lack.
package analysis

import (
	"math"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
)

// Name is text from a log, which may hold any bytes.
type Name string

// MarshalJSON escapes every control character that a terminal would act on, which encoding/json does not do.
func (n Name) MarshalJSON() ([]byte, error) { return eventfmt.JSONString(string(n)), nil }

func toNames(texts []string) []Name { return Map(texts, func(text string) Name { return Name(text) }) }

// JoinNames joins names, each quoted if a terminal or a reader could mistake it.
func JoinNames(names []Name, between string) string {
	return strings.Join(Map(names, func(n Name) string { return eventfmt.Quote(string(n)) }), between)
}

// JoinFilters joins options, such as those of [Summary.Filters], into a printable command line.
func JoinFilters(filters []Name) string {
	return strings.Join(Map(filters, func(n Name) string { return eventfmt.Printable(string(n)) }), " ")
}

// Summary is the report on a set of logs. Its JSON form is described in docs/report.md.
//
// Files, Folders, SharedFiles and Families get their Profile only after the lists are cut to Query.Top rows.
type Summary struct {
	Complete    bool  `json:"complete"`
	Events      int64 `json:"events"`
	LostEvents  int64 `json:"lost_events"`
	MissingLogs int   `json:"missing_logs"`
	Gaps
	Filters    []Name        `json:"filters"` // as options, such as "--task 0-3"
	Order      Order         `json:"-"`
	FromEvents bool          `json:"from_events"` // the sums are those of the chosen events, not the logs' totals
	Start      time.Time     `json:"start"`       // what every start_ns and end_ns counts from
	Wall       time.Duration `json:"wall_ns"`     // from the first task's start to the last one's end
	// IOTime is the elapsed time in which any call was in progress. Like every elapsed time, it is zero, and left out of
	// JSON, if too many of the calls have no event.
	IOTime    time.Duration `json:"elapsed_io_ns,omitempty"`
	BurstTime time.Duration `json:"burst_ns,omitempty"`     // elapsed in bursts of I/O, inside calls and between them
	PipeWait  time.Duration `json:"pipe_wait_ns,omitempty"` // summed; it is in no other time
	Busy      Busy          `json:"busy"`
	Total     Sums          `json:"total"`
	StartUp   Group         `json:"start_up"` // the files that have File.StartUp
	Data      Data          `json:"data"`
	Profile   *Profile      `json:"profile,omitempty"`
	// StorageNotKnown lists the types of file system that were read and on which the kernel does not count fetches.
	StorageNotKnown []Name `json:"storage_not_known,omitempty"`

	Steps       []*Step      `json:"steps"`
	Tasks       []*Task      `json:"tasks"`
	Ranks       []*Rank      `json:"ranks,omitempty"`
	Phases      []*Phase     `json:"phases"`
	Operations  []*Operation `json:"operations"`
	Mounts      []*Mount     `json:"mounts"`
	FolderCount int          `json:"folder_count"`
	Folders     []*Folder    `json:"folders"`
	FileCount   int          `json:"file_count"` // like the other counts, of all rows, even if the list is cut
	Files       []*File      `json:"files"`
	// DataFiles are the files of Data, cut on their own.
	DataFiles   []*File      `json:"-"`
	Unnamed     Sums         `json:"unnamed"` // on no file, or on one whose name was lost
	SharedCount int          `json:"shared_file_count"`
	SharedFiles []*File      `json:"shared_files"`
	FamilyCount int          `json:"family_count"`
	Families    []*Family    `json:"families"`
	Slowest     []*SlowCall  `json:"slowest_calls"`
	Failures    []*Failure   `json:"failures"`
	CallSites   []*CallSite  `json:"call_sites"`
	Findings    []Finding    `json:"findings"`
	NotChecked  []NotChecked `json:"not_checked"`
	KilledCount int          `json:"killed_count,omitempty"`
	Killed      []Killed     `json:"killed,omitempty"`

	// elapsedShare is what Elapsed multiplies by. It is set only while the observers finish.
	elapsedShare func(pick func(*File) bool) float64
}

// Elapsed converts the summed durations of some calls on the picked files to elapsed time. It assumes that those calls
// overlap as much as all calls on these files do. Call it from [Observer.Finish].
func (s *Summary) Elapsed(summed time.Duration, pick func(*File) bool) time.Duration {
	if s.elapsedShare != nil {
		summed = time.Duration(math.Round(float64(summed) * s.elapsedShare(pick)))
	}
	return min(summed, s.Wall)
}

// Group is some files together.
type Group struct {
	Files int `json:"files"`
	Sums
	Elapsed time.Duration `json:"elapsed_io_ns,omitempty"`
}

// Data is the files that are not of start-up, or all files if there is no other.
type Data struct {
	Group
	Profile *Profile `json:"profile,omitempty"`
	// The opens of the files that were read, and of those that were written.
	ReadOpens, WriteOpens int64 `json:"-"`
}

// Killed is a process that a signal ended.
type Killed struct {
	Label Name `json:"label"`
	StepID
	Rank     *int32        `json:"rank,omitempty"`
	EndsRank bool          `json:"ends_rank,omitempty"` // it is the rank's first process
	PID      int32         `json:"pid"`
	Program  Name          `json:"program,omitempty"` // empty if its exec has no event
	Signal   string        `json:"signal"`
	At       time.Duration `json:"end_ns"`
}

// Step is one attempt at a job step, of which the logs given may cover only a part.
type Step struct {
	StepID
	User        Name          `json:"user"`
	JobName     Name          `json:"job_name"`
	ArrayJob    Name          `json:"array_job,omitempty"`
	ArrayTask   Name          `json:"array_task,omitempty"`
	Command     []Name        `json:"command,omitempty"`
	WorkDir     string        `json:"-"`
	Flags       Name          `json:"flags"`
	Tasks       int           `json:"tasks"`
	Logs        int           `json:"logs"`
	MissingLogs int           `json:"missing_logs"`
	Hosts       int           `json:"hosts"`
	Wall        time.Duration `json:"wall_ns"`
	IOTime      time.Duration `json:"elapsed_io_ns,omitempty"`
	Busy        Busy          `json:"busy"`
	Balance     *Balance      `json:"balance,omitempty"` // nil with fewer than two ranks
	Sums
}

// Task is one log. Its Activity is filled after every Observer's last EndLog.
type Task struct {
	Label Name `json:"label"`
	StepID
	Task       int           `json:"task"`
	Host       Name          `json:"host"`
	Log        Name          `json:"log"`
	Finished   bool          `json:"finished"`
	Complete   bool          `json:"complete"`
	ExitCode   *int          `json:"exit_code,omitempty"`
	Signal     string        `json:"signal,omitempty"`
	Wall       time.Duration `json:"wall_ns,omitempty"`
	Events     int64         `json:"events"`
	LostEvents int64         `json:"lost_events"`
	// Dark is the spans in which calls may have no event, in nanoseconds since the Unix epoch.
	Dark [][2]int64 `json:"-"`
	Sums
	Activity
}

// Rank is the processes of one step to which a launcher gave one rank.
type Rank struct {
	StepID
	Rank int32 `json:"rank"`
	Host Name  `json:"host"`
	// These two are of the rank's first process. Both are empty if the log does not show its end.
	ExitCode *int   `json:"exit_code,omitempty"`
	Signal   string `json:"signal,omitempty"`
	Sums
	Activity
}

// UnnamedPhase is how to show the phase without a name.
const UnnamedPhase = "(before any mark)"

// Phase is what ranks did from a mark with one text up to their next mark. In a trace without marks, it is a burst of I/O.
type Phase struct {
	Name     Name          `json:"name"`               // empty before a rank's first mark
	Detected bool          `json:"detected,omitempty"` // it is a burst
	Began    time.Duration `json:"began_ns"`
	Duration time.Duration `json:"duration_ns"` // of the rank that was longest in it
	Tasks    int           `json:"tasks"`
	Sums
	Elapsed time.Duration `json:"elapsed_io_ns,omitempty"`
	Activity
}

// Operation is all calls of one kind. A copy counts as a read and a write.
type Operation struct {
	Op      string   `json:"op"`
	Latency *Latency `json:"latency,omitempty"`
	Sums
	Elapsed time.Duration `json:"elapsed_io_ns,omitempty"`
}

// Mount is the files that lie on one mount point, across all tasks.
type Mount struct {
	Point   Name `json:"mount"`
	FSType  Name `json:"fstype"`
	Files   int  `json:"files"`
	HasData bool `json:"-"` // not all of its files are of start-up
	Sums
	Elapsed time.Duration `json:"elapsed_io_ns,omitempty"`
	Profile *Profile      `json:"profile,omitempty"`
}

// Folder is the files directly in one folder.
type Folder struct {
	Path       Name   `json:"path"`
	PathBase64 []byte `json:"path_base64,omitempty"`
	HostPath   Name   `json:"host_path,omitempty"`
	Files      int    `json:"files"`
	Sums
	Tree    Group    `json:"tree"` // with all folders below it
	Profile *Profile `json:"profile,omitempty"`
}

// File is one file across all tasks, under its last name.
type File struct {
	Path              Name     `json:"path"`
	PathBase64        []byte   `json:"path_base64,omitempty"` // when Path is not UTF-8
	HostPath          Name     `json:"host_path,omitempty"`
	HostPathBase64    []byte   `json:"host_path_base64,omitempty"`
	PathCut           bool     `json:"path_cut,omitempty"`
	OutsideRoot       bool     `json:"path_outside_root,omitempty"`
	FormerPaths       []Name   `json:"former_paths,omitempty"`
	FormerPathsBase64 [][]byte `json:"former_paths_base64,omitempty"` // when any of FormerPaths is not UTF-8
	OtherPaths        []Name   `json:"other_paths,omitempty"`         // through hard links and bind mounts
	Host              Name     `json:"host,omitempty"`                // of a node-local file whose name other nodes use too
	Namesakes         int      `json:"namesakes,omitempty"`           // how many files the row stands for, if more than one
	StartUp           bool     `json:"start_up,omitempty"`            // it belongs to the system or the launcher, not to the job's data
	Mount             Name     `json:"mount,omitempty"`
	FSType            Name     `json:"fstype,omitempty"`
	Layout            *Layout  `json:"layout,omitempty"`
	Tasks             int      `json:"tasks"`
	Shared            *Sharing `json:"shared,omitempty"`
	Sums
	Elapsed time.Duration `json:"elapsed_io_ns,omitempty"`
	Profile *Profile      `json:"profile,omitempty"`
}

// Layout is how a file is striped; of a progressive layout, its widest part.
type Layout struct {
	StripeSize  int64 `json:"stripe_size"`
	StripeCount int   `json:"stripe_count"`
}

// Sharing says how many ranks of one step moved bytes in a file. If several steps did, it describes the one with the
// most ranks.
type Sharing struct {
	Ranks   int `json:"ranks"`
	Writers int `json:"writers"`
	Hosts   int `json:"hosts"`
}

// Family is a set of files whose paths differ only in numbers, each used by a single rank of one step.
type Family struct {
	Pattern Name `json:"pattern"` // with * for each number that varies
	StepID
	Files int `json:"files"`
	Ranks int `json:"ranks"`
	Hosts int `json:"hosts"`
	Sums
	Elapsed time.Duration `json:"elapsed_io_ns,omitempty"`
	Profile *Profile      `json:"profile,omitempty"`
}

// SlowCall is one event.
type SlowCall struct {
	Start    time.Duration `json:"start_ns"`
	Duration time.Duration `json:"dur_ns"`
	Label    Name          `json:"label"`
	StepID
	Rank     *int32 `json:"rank,omitempty"`
	TID      int32  `json:"tid"`
	Op       string `json:"op"`
	Call     string `json:"call"`
	Path     Name   `json:"path"`
	Bytes    int64  `json:"bytes"`
	Errno    string `json:"errno,omitempty"`
	InFlight bool   `json:"in_flight,omitempty"`
}

// Failure is the calls that failed with one errno.
type Failure struct {
	Errno     string        `json:"errno"` // "unknown" for those of logs without events
	Count     int64         `json:"count"`
	Time      time.Duration `json:"time_ns"`
	PathCount int           `json:"path_count"`
	Paths     []FailedPath  `json:"paths"`
}

// FailedPath is a Failure's part on one path.
type FailedPath struct {
	Path  Name  `json:"path"`
	Count int64 `json:"count"`
}

// CallSite is the calls made with one stack.
type CallSite struct {
	Stack []Name `json:"stack"` // innermost first
	Sums
}
