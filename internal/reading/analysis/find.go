package analysis

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const logSuffix = ".iot"

// Find returns the logs that paths name, without duplicates. A file counts whatever its name; a folder is searched for
// *.iot at any depth. A path that leads to no log is an error; a folder below it that cannot be listed is only a
// Problem.
func Find(paths []string) (logs []string, problems []Problem, err error) {
	if len(paths) == 0 {
		return nil, nil, errors.New("name a log, or a folder of logs")
	}
	seen := map[string]bool{}
	for _, path := range paths {
		found, unlisted, err := logsUnder(path)
		if err != nil {
			return nil, nil, PathError(path, err)
		}
		problems = append(problems, unlisted...)
		for _, log := range found {
			if key := canonical(log); !seen[key] {
				seen[key] = true
				logs = append(logs, log)
			}
		}
	}
	return logs, problems, nil
}

func logsUnder(root string) (logs []string, problems []Problem, err error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, nil, err
	}
	if info.Mode().IsRegular() && isDarshanLog(root) {
		return nil, nil, fmt.Errorf("this is a Darshan log, and %w", errDarshan)
	}
	if !info.IsDir() {
		return []string{root}, nil, nil
	}
	darshanLogs := false
	top := root + string(filepath.Separator) // so that the walk enters a link to a folder
	err = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && path == top:
			return err
		case err != nil:
			problems = append(problems, unreadable(path, err))
		case !entry.IsDir() && strings.HasSuffix(path, logSuffix):
			logs = append(logs, path)
		case !entry.IsDir() && !darshanLogs:
			darshanLogs = darshanName.MatchString(path)
		}
		return nil
	})
	switch {
	case err != nil || len(logs)+len(problems) > 0:
	case darshanLogs:
		err = fmt.Errorf("this folder holds Darshan logs and no *%s, and %w", logSuffix, errDarshan)
	default:
		err = errors.New("no logs (*" + logSuffix + ") in this folder")
	}
	return logs, problems, err
}

// IsLog reports whether the file at path is named like a log, or holds one.
func IsLog(path string) bool {
	if strings.HasSuffix(path, logSuffix) {
		return true
	}
	_, err := tracelog.Open(path) // a Reader holds no descriptor, so there is nothing to close
	return err == nil || errors.Is(err, tracelog.ErrNewerFormat)
}

func canonical(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// PathError makes an error name the path that the user gave, quoted, instead of any other, such as a temporary file.
func PathError(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", eventfmt.Quote(path), withoutPath(err))
}

// withoutPath removes the path from an error, for callers that name the file themselves.
func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
