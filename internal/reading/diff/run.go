package diff

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/findings"
)

// Run is one side of a comparison.
type Run struct {
	Path     analysis.Name `json:"path"`
	Complete bool          `json:"complete"`
	analysis.Gaps
	Commands    [][]analysis.Name     `json:"commands"`
	Flags       []analysis.Name       `json:"flags"`
	Tasks       int                   `json:"tasks"`
	FailedTasks int                   `json:"failed_tasks"`
	Wall        time.Duration         `json:"wall_ns"`
	IOTime      time.Duration         `json:"elapsed_io_ns,omitempty"`
	BurstTime   time.Duration         `json:"burst_ns,omitempty"`
	Data        analysis.Data         `json:"data"`
	NotChecked  []analysis.NotChecked `json:"not_checked"`
	Killed      []analysis.Killed     `json:"killed,omitempty"`
	Busy        analysis.Busy         `json:"busy"`
	Total       analysis.Sums         `json:"total"`
	FileCount   int                   `json:"file_count"`

	summary *analysis.Summary
}

// Read analyses the run at path.
func Read(path string, q analysis.Query) (*Run, error) {
	r := &Run{Path: analysis.Name(path)}
	q.Paths, q.Top = []string{path}, 0
	s, err := analysis.Analyze(q, findings.New())
	if err != nil {
		return nil, err
	}
	r.summary, r.Complete, r.Gaps, r.Tasks = s, s.Complete, s.Gaps, len(s.Tasks)
	r.Wall, r.Busy, r.Total, r.FileCount = s.Wall, s.Busy, s.Total, s.FileCount
	r.IOTime, r.BurstTime, r.Data, r.NotChecked, r.Killed = s.IOTime, s.BurstTime, s.Data, s.NotChecked, s.Killed
	for _, step := range s.Steps {
		r.Commands = append(r.Commands, analysis.OrEmpty(step.Command))
		if flags := step.FlagsWithoutPlace(); !slices.Contains(r.Flags, flags) {
			r.Flags = append(r.Flags, flags)
		}
	}
	for _, task := range s.Tasks {
		if task.Signal != "" || task.ExitCode != nil && *task.ExitCode != 0 {
			r.FailedTasks++
		}
	}
	return r, nil
}

var number = regexp.MustCompile(`[0-9]+`)

// generalize removes the working directory and the job id from a path, because they differ from run to run.
func (r *Run) generalize(name analysis.Name) string {
	path, first := string(name), r.summary.Steps[0]
	if below, ok := strings.CutPrefix(path+"/", first.WorkDir+"/"); ok {
		path = below
	}
	return number.ReplaceAllStringFunc(path, func(digits string) string {
		if digits == string(first.Job) {
			return "\x00"
		}
		return digits
	})
}
