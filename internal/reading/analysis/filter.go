package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Filter picks events. An event must match every part that is set; the zero value picks all.
type Filter struct {
	Steps        []string // "0", "batch", or with the job, "1234.0"
	Tasks, PIDs  []options.Range
	Ops          []tracelog.Op
	Folders      []string // absolute paths, and glob patterns
	Since, Until *Moment

	resolved map[string]string // each of Folders, with symbolic links resolved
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

// Earliest returns the earlier of two times, where zero is a time that is not known.
func Earliest(a, b int64) int64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// ParseOps returns the operations with those names.
func ParseOps(names []string) (ops []tracelog.Op, err error) {
	var known []string
	for op := tracelog.Op(1); op.Class() != 0; op++ {
		known = append(known, op.String())
	}
	for _, name := range names {
		i := slices.Index(known, strings.ToLower(strings.TrimSpace(name)))
		if i < 0 {
			return nil, fmt.Errorf("%q is none of the operations: %s", name, strings.Join(known, ", "))
		}
		ops = append(ops, tracelog.Op(i+1))
	}
	return ops, nil
}

// Picks reports whether the filter keeps an event of the log with header h. Relative times count from began. It is for
// logs that still grow: unlike [Trace.Select], it cannot know what a file will be renamed to.
func (f *Filter) Picks(h *tracelog.Header, e *tracelog.Event, began int64) bool {
	window := f.window(began)
	return f.PicksLog(h) && f.picksCall(e) && (f.picksFile(e.File) || f.picksFile(e.File2)) && window.first <= e.Start && e.Start <= window.last
}

// PicksLog reports whether the filter keeps the step and task of a log.
func (f *Filter) PicksLog(h *tracelog.Header) bool {
	return (f.Tasks == nil || options.InRanges(f.Tasks, h.Task)) &&
		(f.Steps == nil || slices.Contains(f.Steps, h.Step) || slices.Contains(f.Steps, h.Job+"."+h.Step) ||
			h.ArrayJob != "" && slices.Contains(f.Steps, string(StepOf(h).element)+"."+h.Step))
}

func (f *Filter) picksCall(e *tracelog.Event) bool {
	return (f.PIDs == nil || options.InRanges(f.PIDs, int(e.PID))) && (f.Ops == nil || slices.Contains(f.Ops, e.Op))
}

// needsEvents reports whether totals are too coarse for the filter.
func (f *Filter) needsEvents() bool {
	return f.Since != nil || f.Until != nil || f.PIDs != nil || f.Ops != nil
}

func (f *Filter) window(began int64) span {
	window := span{math.MinInt64, math.MaxInt64}
	if f.Since != nil {
		window.first = f.Since.at(began)
	}
	if f.Until != nil {
		window.last = f.Until.at(began)
	}
	return window
}

// describe returns the command-line options that would set this filter.
func (f *Filter) describe() []Name {
	described := []Name{}
	add := func(option string, values ...string) {
		if len(values) > 0 {
			described = append(described, Name(option+" "+strings.Join(values, ",")))
		}
	}
	add("--step", f.Steps...)
	add("--task", Map(f.Tasks, rangeText)...)
	add("--pid", Map(f.PIDs, rangeText)...)
	add("--op", Map(f.Ops, tracelog.Op.String)...)
	add("--path", f.Folders...)
	if f.Since != nil {
		add("--since", f.Since.String())
	}
	if f.Until != nil {
		add("--until", f.Until.String())
	}
	return described
}

func rangeText(r options.Range) string {
	if r.First == r.Last {
		return fmt.Sprint(r.First)
	}
	return fmt.Sprint(r.First, "-", r.Last)
}

func (m *Moment) String() string {
	if m.relative {
		return time.Duration(m.nanoseconds).String()
	}
	return time.Unix(0, m.nanoseconds).UTC().Format(time.RFC3339Nano)
}

// Map converts each item of a list.
func Map[T, U any](list []T, convert func(T) U) []U {
	converted := make([]U, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
