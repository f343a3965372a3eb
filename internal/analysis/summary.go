// Package analysis finds logs, merges their events and sums their totals, and says what they lack.
package analysis

import (
	"time"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
)

// Name is text from a log, which may hold any bytes.
type Name string

// MarshalJSON escapes all that a terminal would obey, which encoding/json does not.
func (n Name) MarshalJSON() ([]byte, error) { return eventfmt.JSONString(string(n)), nil }

// Summary holds the totals of a set of logs. Its JSON form is described in docs/reading.md.
type Summary struct {
	Complete   bool  `json:"complete"`
	Events     int64 `json:"events"`
	LostEvents int64 `json:"lost_events"`
	Gaps
	Total     Sums      `json:"total"`
	Steps     []*Step   `json:"steps"`
	Tasks     []*Task   `json:"tasks"`
	Ranks     []*Rank   `json:"ranks,omitempty"`
	Mounts    []*Mount  `json:"mounts"`
	FileCount int       `json:"file_count"` // of which Files may list only the top
	Files     []*File   `json:"files"`
	Unnamed   Sums      `json:"unnamed"` // on no file, or on one whose name was lost
	Findings  []Finding `json:"findings"`
}

// Step is one job step, of which the logs given may cover only a part.
type Step struct {
	Job     Name   `json:"job"`
	Step    Name   `json:"step"`
	Command []Name `json:"command,omitempty"`
	Flags   Name   `json:"flags"`
	Tasks   int    `json:"tasks"`
	Logs    int    `json:"logs"`
}

// Task is one log.
type Task struct {
	Label      Name          `json:"label"`
	Job        Name          `json:"job"`
	Step       Name          `json:"step"`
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
}

// Rank is the processes of one step to which a launcher gave one rank.
type Rank struct {
	Job  Name  `json:"job"`
	Step Name  `json:"step"`
	Rank int32 `json:"rank"`
	Sums
}

// Mount is the files that lie on one mount point, across all tasks.
type Mount struct {
	Point  Name `json:"mount"`
	FSType Name `json:"fstype"`
	Files  int  `json:"files"`
	Sums
}

// File is one path, across all tasks.
type File struct {
	Path              Name     `json:"path"`
	PathBase64        []byte   `json:"path_base64,omitempty"` // when Path is not UTF-8
	PathCut           bool     `json:"path_cut,omitempty"`
	OutsideRoot       bool     `json:"path_outside_root,omitempty"`
	FormerPaths       []Name   `json:"former_paths,omitempty"`
	FormerPathsBase64 [][]byte `json:"former_paths_base64,omitempty"` // when any of FormerPaths is not UTF-8
	Mount             Name     `json:"mount,omitempty"`
	FSType            Name     `json:"fstype,omitempty"`
	Tasks             int      `json:"tasks"`
	Sums

	lastTask *Task
}
