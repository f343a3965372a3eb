package analysis

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Filter picks events. An event must match every part that is set; the zero value picks all.
type Filter struct {
	Tasks, PIDs  []options.Range
	Ops          []tracelog.Op
	Folders      []string // absolute
	Since, Until *Moment
}

// Moment is a time of day, or a time after the trace began.
type Moment struct {
	nanoseconds int64
	relative    bool
}

// ParseMoment takes RFC 3339, as cat prints it, or a time such as "1.5s".
func ParseMoment(text string) (*Moment, error) {
	if after, err := time.ParseDuration(strings.ToLower(text)); err == nil {
		return &Moment{int64(after), true}, nil
	}
	if at, err := time.Parse(time.RFC3339Nano, text); err == nil {
		return &Moment{at.UnixNano(), false}, nil
	}
	return nil, fmt.Errorf("%q is neither a time after the start, such as 1.5s, nor one such as 2006-01-02T15:04:05Z", text)
}

func (m *Moment) at(began int64) int64 {
	if m.relative {
		return began + m.nanoseconds
	}
	return m.nanoseconds
}

// ParseOps takes the names of operations.
func ParseOps(names []string) (ops []tracelog.Op, err error) {
	var known []string
	for op := tracelog.Op(1); op.Class() != 0; op++ {
		known = append(known, op.String())
	}
	for _, name := range names {
		i := slices.Index(known, strings.ToLower(strings.TrimSpace(name)))
		if i < 0 {
			return nil, fmt.Errorf("%q is none of %s", name, strings.Join(known, ", "))
		}
		ops = append(ops, tracelog.Op(i+1))
	}
	return ops, nil
}

// AddFolder also adds where the folder leads on this machine, if that is elsewhere.
func (f *Filter) AddFolder(folder string) {
	absolute, _ := filepath.Abs(folder)
	f.Folders = append(f.Folders, cmp.Or(absolute, folder), canonical(folder))
}

// Picks judges an event of the log with that header, in a trace that began at that time.
func (f *Filter) Picks(h *tracelog.Header, e *tracelog.Event, began int64) bool {
	under := func(file *tracelog.File) bool {
		return file != nil && slices.ContainsFunc(f.Folders, func(folder string) bool { return options.Within(file.Path, folder) })
	}
	return (f.Tasks == nil || options.InRanges(f.Tasks, h.Task)) &&
		(f.PIDs == nil || options.InRanges(f.PIDs, int(e.PID))) &&
		(f.Ops == nil || slices.Contains(f.Ops, e.Op)) &&
		(f.Folders == nil || under(e.File) || under(e.File2)) &&
		(f.Since == nil || e.Start >= f.Since.at(began)) &&
		(f.Until == nil || e.Start <= f.Until.at(began))
}
