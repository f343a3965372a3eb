package analysis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const mostSlowCalls = 100

// slowCalls are the slowest calls so far, slowest first.
type slowCalls []*SlowCall

func (s *slowCalls) consider(e *tracelog.Event, h *tracelog.Header, origin int64) {
	if e.Duration <= 0 || len(*s) == mostSlowCalls && e.Duration <= (*s)[mostSlowCalls-1].Duration {
		return
	}
	call := &SlowCall{Start: time.Duration(e.Start - origin), Duration: e.Duration, Label: Name(h.Label()), StepID: StepOf(h),
		Rank: optionalRank(e.Rank), TID: e.TID, Op: e.Op.String(), Call: e.Call.String(), Path: Name(eventfmt.OrNoFile(e.File).Path),
		Bytes: max(e.Bytes, 0), Errno: e.Errno.String(), InFlight: e.Flags&tracelog.InFlight != 0}
	// A call that hung is logged again when it returns.
	list := slices.DeleteFunc(*s, func(c *SlowCall) bool {
		return c.InFlight && c.Start == call.Start && c.TID == call.TID && c.Label == call.Label
	})
	at := sort.Search(len(list), func(i int) bool { return list[i].Duration < call.Duration })
	list = slices.Insert(list, at, call)
	*s = list[:min(len(list), mostSlowCalls)]
}

// UnknownErrno is the Errno of failures that are only in the totals, which do not record an errno.
const UnknownErrno = "unknown"

type failureBuilder struct {
	Failure
	paths map[string]int64
}

// failures groups the failed calls by the name of their errno.
type failures map[string]*failureBuilder

func (f failures) add(errno string, file *tracelog.File, count int64, took time.Duration) {
	failure := entry(f, errno)
	if failure.paths == nil {
		failure.Errno, failure.paths = errno, map[string]int64{}
	}
	failure.Count += count
	failure.Time += took
	failure.paths[eventfmt.OrNoFile(file).Path] += count
}

func (f failures) list() []*Failure {
	list := []*Failure{}
	for _, built := range f {
		failure := built.Failure
		for path, count := range built.paths {
			failure.Paths = append(failure.Paths, FailedPath{Name(path), count})
		}
		slices.SortFunc(failure.Paths, func(a, b FailedPath) int {
			return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Path, b.Path))
		})
		failure.PathCount = len(failure.Paths)
		list = append(list, &failure)
	}
	slices.SortFunc(list, func(a, b *Failure) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Errno, b.Errno)) })
	return list
}

// site returns the row of a stack. It compares stacks by their text, because equal stacks in different chunks of a log
// have different addresses.
func (t *summarizer) site(stack *tracelog.Stack) *CallSite {
	if site := t.now.sites[stack]; site != nil {
		return site
	}
	frames := Map(stack.Frames, FrameText)
	site := entry(t.sites, strings.Join(frames, "\x00"))
	if site.Stack == nil {
		site.Stack = toNames(frames)
	}
	if len(t.now.sites) > mostCached/32 {
		clear(t.now.sites)
	}
	t.now.sites[stack] = site
	return site
}

// FrameText writes a frame of a call site.
func FrameText(f tracelog.StackFrame) string {
	switch {
	case f.File != "":
		return fmt.Sprintf("%s at %s:%d", cmp.Or(f.Function, "?"), f.File, f.Line)
	case f.Function != "":
		return f.Function + " in " + f.Module
	default:
		return fmt.Sprintf("%s+%#x", f.Module, f.Offset)
	}
}

func (t *summarizer) listSites() []*CallSite {
	return OrEmpty(slices.SortedFunc(maps.Values(t.sites), func(a, b *CallSite) int {
		return cmp.Or(ByTime.compareRows(row{Sums: &a.Sums}, row{Sums: &b.Sums}), slices.Compare(a.Stack, b.Stack))
	}))
}
