package export

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
)

const (
	stagePrefix = ".iotrace-export-"
	planName    = "plan"
)

var partName = regexp.MustCompile(`^part-[0-9]+\.parquet$`)

// Part is one task's file in a folder of Parquet files.
//
// No task waits for another. The first to start writes the plan that all follow, because logs may appear and grow while
// the tasks start. Each writes its part to a hidden staging folder, and the last to finish moves all parts into the
// output folder.
type Part struct {
	*Logs
	share         Share
	folder, stage string
	warnings      []analysis.Name // that hold for the whole export, and that this task is the one to give
}

// OpenPart opens the logs that the plan assigns to this task. There may be none.
func OpenPart(paths []string, filter *analysis.Filter, folder string, share Share) (*Part, error) {
	p := &Part{share: share, folder: folder, stage: filepath.Join(folder, stagePrefix+share.Run)}
	agreed, err := p.readPlan()
	if err != nil {
		var own *plan
		if own, err = newPlan(paths, filter, share.Tasks); err != nil {
			return nil, err
		}
		if agreed, err = p.propose(own); err != nil {
			return nil, analysis.PathError(folder, err)
		}
	}
	if !slices.Equal(agreed.Paths, paths) || len(agreed.Logs) != share.Tasks {
		return nil, analysis.PathError(folder, errors.New("another task of this step exports other paths to this folder"))
	}
	if share.Task == 0 {
		p.warnings = agreed.Gaps.Warnings
	}
	trace, err := agreed.open(share.Task, *filter)
	p.Logs = newLogs(trace)
	p.Filters = filter.String()
	return p, err
}

func (p *Part) readPlan() (*plan, error) {
	agreed := new(plan)
	return agreed, readGob(filepath.Join(p.stage, planName), agreed)
}

func readGob(path string, into any) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return gob.NewDecoder(file).Decode(into)
}

func writeGob(path string, value any) error {
	return replace(path, func(w io.Writer) error { return gob.NewEncoder(w).Encode(value) })
}

// propose tries to install this task's plan, and returns the plan of whichever task was first. Only one can win,
// because rename fails if its target is a folder that is not empty.
func (p *Part) propose(own *plan) (*plan, error) {
	if info, err := os.Stat(p.folder); err == nil && !info.IsDir() {
		return nil, errors.New("it is a file, but under srun a Parquet export is a folder of parts")
	}
	if err := os.Mkdir(p.folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	draft, err := os.MkdirTemp(p.folder, stagePrefix+"draft-*")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(draft)
	if err := writeGob(filepath.Join(draft, planName), own); err != nil {
		return nil, err
	}
	if err := os.Rename(draft, p.stage); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return p.readPlan()
}

// Write stores what write writes as this task's part. If it was the last part, it then replaces the parts of any
// earlier export with the new ones.
func (p *Part) Write(write func(io.Writer) error) error {
	// A staged part has no suffix, so that a query on *.parquet does not read it.
	err := replace(filepath.Join(p.stage, fmt.Sprintf("part-%05d", p.share.Task)), func(w io.Writer) error {
		if err := write(w); err != nil {
			return err
		}
		if warnings := p.Logs.Gaps().Warnings; len(warnings) > 0 {
			return writeGob(warningsPath(p.stage, p.share.Task), warnings)
		}
		return nil
	})
	if err == nil {
		err = p.publishIfLast()
	}
	return analysis.PathError(p.folder, err)
}

func (p *Part) publishIfLast() error {
	staged, err := os.ReadDir(p.stage)
	staged = slices.DeleteFunc(staged, func(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), "part-") })
	claimed := p.stage + "-done"
	if err == nil && len(staged) == p.share.Tasks {
		if err = os.Rename(p.stage, claimed); err == nil {
			p.warnings = append(p.warnings, p.commonWarnings(claimed)...)
			return p.publish(claimed, staged)
		}
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESTALE) {
		return nil // another task also found all parts staged, and is publishing them
	}
	return err
}

// Gaps returns what this task is to report. Call it after Write.
func (p *Part) Gaps() analysis.Gaps {
	gaps := p.Logs.Gaps()
	gaps.Warnings = p.warnings
	return gaps
}

func warningsPath(stage string, task int) string {
	return filepath.Join(stage, fmt.Sprint("warnings-", task))
}

// commonWarnings returns the warnings that every task had. A filter that matches nothing in only some parts is no mistake.
func (p *Part) commonWarnings(stage string) []analysis.Name {
	common := p.Logs.Gaps().Warnings
	for task := 0; task < p.share.Tasks && len(common) > 0; task++ {
		var theirs []analysis.Name
		_ = readGob(warningsPath(stage, task), &theirs) // a task without warnings leaves no file
		common = slices.DeleteFunc(common, func(warning analysis.Name) bool { return !slices.Contains(theirs, warning) })
	}
	return common
}

func (p *Part) publish(stage string, parts []fs.DirEntry) error {
	entries, err := os.ReadDir(p.folder)
	if err != nil {
		return err
	}
	var earlier, stages []string
	for _, entry := range entries {
		switch path := filepath.Join(p.folder, entry.Name()); {
		case entry.IsDir() && strings.HasPrefix(entry.Name(), stagePrefix):
			stages = append(stages, path) // this one, and those of exports that failed
		case !partName.MatchString(entry.Name()):
		case !isParquet(path):
			return fmt.Errorf("%s is no Parquet file, so the export does not replace it; move it, or choose another folder", entry.Name())
		default:
			earlier = append(earlier, path)
		}
	}
	for _, path := range earlier {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	for _, part := range parts {
		if err := os.Rename(filepath.Join(stage, part.Name()), filepath.Join(p.folder, part.Name()+".parquet")); err != nil {
			return err
		}
	}
	for _, path := range stages {
		_ = os.RemoveAll(path) // the dataset is complete even if this fails
	}
	return nil
}

func isParquet(path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	magic := make([]byte, 4)
	_, err = file.ReadAt(magic, 0)
	return err == nil && string(magic) == "PAR1"
}
