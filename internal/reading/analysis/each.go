package analysis

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Series is a set of logs that are read one at a time, in order of job, step and task.
type Series struct {
	members  []member
	problems []Problem // of files that are no members
	read     Gaps      // what the last Each found
}

type member struct {
	path   string
	header *tracelog.Header
}

// NewSeries reads the header of each log. Those that cannot be read join the problems.
func NewSeries(logs []string, problems []Problem) *Series {
	s := &Series{problems: slices.Clone(problems)}
	for _, path := range logs {
		log, err := tracelog.Open(path)
		if err != nil {
			s.problems = append(s.problems, unreadable(path, err))
			continue
		}
		s.members = append(s.members, member{path, log.Header()})
		log.Close()
	}
	slices.SortStableFunc(s.members, func(x, y member) int {
		a, b := x.header, y.header
		return cmp.Or(StepOf(a).Compare(StepOf(b)), cmp.Compare(a.Task, b.Task))
	})
	return s
}

// RequireLog returns an error if there were logs, and none can be read.
func (s *Series) RequireLog() error {
	if len(s.members) == 0 && len(s.problems) > 0 {
		return noneReadable(s.problems)
	}
	return nil
}

// Headers returns the header of each log.
func (s *Series) Headers() []*tracelog.Header {
	return each(s.members, func(m member) *tracelog.Header { return m.header })
}

// Each shows every log to visit, with its index in Headers. An error from visit ends it, unless the log can no
// longer be read: that is a Problem, and the next log follows.
func (s *Series) Each(visit func(i int, log *Log) error) error {
	s.read = Gaps{}
	for i, m := range s.members {
		log, err := tracelog.Open(m.path)
		if err != nil {
			s.read.Problems = append(s.read.Problems, unreadable(m.path, err))
			continue
		}
		known := &Log{Reader: log, path: m.path}
		visitErr := visit(i, known)
		if err := log.Verify(); err != nil {
			s.read.Problems = append(s.read.Problems, unreadable(m.path, err))
		} else if visitErr != nil {
			return visitErr
		}
		s.read.add(known)
		log.Close()
	}
	return nil
}

// Gaps returns what the logs lack. Ask after Each, which may find damage.
func (s *Series) Gaps() Gaps {
	return Gaps{Problems: slices.Concat(s.problems, s.read.Problems), BlindSpots: s.read.BlindSpots}
}

// IsLog reports whether the file at path is named as a log is, or holds one.
func IsLog(path string) bool {
	if strings.HasSuffix(path, logSuffix) {
		return true
	}
	log, err := tracelog.Open(path)
	if err == nil {
		log.Close()
	}
	return err == nil || errors.Is(err, tracelog.ErrNewerFormat)
}
