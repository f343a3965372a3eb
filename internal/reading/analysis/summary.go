// Package analysis finds logs, merges their events, sums them into a [Summary], and reports what they lack.
package analysis

import (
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
	Filters    []Name        `json:"filters"`     // as options, such as "--task 0-3"
	FromEvents bool          `json:"from_events"` // the sums are those of the chosen events, not the logs' totals
	Start      time.Time     `json:"start"`       // what every start_ns and end_ns counts from
	Wall       time.Duration `json:"wall_ns"`     // from the first task's start to the last one's end
	Busy       Busy          `json:"busy"`
	Total      Sums          `json:"total"`
	Profile    *Profile      `json:"profile,omitempty"`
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
	Unnamed     Sums         `json:"unnamed"` // on no file, or on one whose name was lost
	SharedCount int          `json:"shared_file_count"`
	SharedFiles []*File      `json:"shared_files"`
	FamilyCount int          `json:"family_count"`
	Families    []*Family    `json:"families"`
	Slowest     []*SlowCall  `json:"slowest_calls"`
	Failures    []*Failure   `json:"failures"`
	CallSites   []*CallSite  `json:"call_sites"`
	Findings    []Finding    `json:"findings"`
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
	Sums
	Activity
}

// Rank is the processes of one step to which a launcher gave one rank.
type Rank struct {
	StepID
	Rank int32 `json:"rank"`
	Host Name  `json:"host"`
	Sums
	Activity
}

// UnnamedPhase is how to show the phase without a name.
const UnnamedPhase = "(before any mark)"

// Phase is what tasks did from a mark with one text up to their next mark.
type Phase struct {
	Name  Name `json:"name"` // empty before a task's first mark
	Tasks int  `json:"tasks"`
	Sums
	Activity
}

// Operation is all calls of one kind. A copy counts as a read and a write.
type Operation struct {
	Op      string   `json:"op"`
	Latency *Latency `json:"latency,omitempty"`
	Sums
}

// Mount is the files that lie on one mount point, across all tasks.
type Mount struct {
	Point  Name `json:"mount"`
	FSType Name `json:"fstype"`
	Files  int  `json:"files"`
	Sums
	Profile *Profile `json:"profile,omitempty"`
}

// Folder is the files directly in one folder.
type Folder struct {
	Path       Name   `json:"path"`
	PathBase64 []byte `json:"path_base64,omitempty"`
	HostPath   Name   `json:"host_path,omitempty"`
	Files      int    `json:"files"`
	Sums
	Profile *Profile `json:"profile,omitempty"`
}

// File is one path, across all tasks. In containers, it is one for each path that it has on the host.
type File struct {
	Path              Name     `json:"path"`
	PathBase64        []byte   `json:"path_base64,omitempty"` // when Path is not UTF-8
	HostPath          Name     `json:"host_path,omitempty"`
	HostPathBase64    []byte   `json:"host_path_base64,omitempty"`
	PathCut           bool     `json:"path_cut,omitempty"`
	OutsideRoot       bool     `json:"path_outside_root,omitempty"`
	FormerPaths       []Name   `json:"former_paths,omitempty"`
	FormerPathsBase64 [][]byte `json:"former_paths_base64,omitempty"` // when any of FormerPaths is not UTF-8
	Mount             Name     `json:"mount,omitempty"`
	FSType            Name     `json:"fstype,omitempty"`
	Layout            *Layout  `json:"layout,omitempty"`
	Tasks             int      `json:"tasks"`
	Shared            *Sharing `json:"shared,omitempty"`
	Sums
	Profile *Profile `json:"profile,omitempty"`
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
	Profile *Profile `json:"profile,omitempty"`
}

// SlowCall is one event.
type SlowCall struct {
	Start    time.Duration `json:"start_ns"`
	Duration time.Duration `json:"dur_ns"`
	Label    Name          `json:"label"`
	StepID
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
