package page

import (
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// interval is a span of time, in nanoseconds since the Unix epoch.
type interval struct{ from, to int64 }

// coverage finds when the current log may lack events, so that the charts do not show those times as idle.
type coverage struct {
	charted     int64
	lastCall    int64 // the start of the latest call with an event
	paused      bool
	pausedAt    int64
	sawSwitch   bool // a pause or a resume
	pausedSpans []interval
}

// mostPauses bounds the memory for one log. Later pauses are joined to the last one.
const mostPauses = 4 * bins

func (c *coverage) mark(e *tracelog.Event) {
	switch {
	case e.Arg == tracelog.MarkPause && !c.paused:
		c.paused, c.pausedAt, c.sawSwitch = true, e.Start, true
	case e.Arg == tracelog.MarkResume && len(c.pausedSpans) == mostPauses:
		c.paused, c.pausedSpans[mostPauses-1].to = false, e.Start
	case e.Arg == tracelog.MarkResume && (c.paused || !c.sawSwitch && c.charted == 0):
		c.pausedSpans = append(c.pausedSpans, interval{c.pausedAt, e.Start})
		c.paused, c.sawSwitch = false, true
	}
}

// gaps returns the spans in which the log may lack events, given the number of calls in its totals.
func (c *coverage) gaps(h *tracelog.Header, task *analysis.Task, counted, end int64) []interval {
	flags, _ := options.Parse(h.Flags) // With the flags of a later release, the counts still tell.
	life := interval{h.Clock.Wall, end}
	if task != nil && task.Wall > 0 {
		life.to = life.from + int64(task.Wall)
	}
	filtered := flags.Level == options.Terse || flags.Last > 0 || flags.Slow > 0 || flags.Size > 0 || flags.Errors ||
		len(flags.Paths)+len(flags.Skips) > 0 || !flags.Keeps(tracelog.ClassData)
	lacking := c.charted < counted
	switch {
	case task == nil || filtered || task.LostEvents > 0 || flags.Paused && c.charted == 0:
		return []interval{life}
	case lacking && !c.sawSwitch && c.charted == 0:
		return []interval{life}
	}
	gaps := analysis.Map(c.pausedSpans, func(paused interval) interval { return interval{max(paused.from, life.from), paused.to} })
	if c.paused {
		gaps = append(gaps, interval{c.pausedAt, life.to})
	}
	// What remains is a log that reached its cap or was cut, and so ends early.
	if !task.Finished || lacking && (!c.sawSwitch || flags.Max > 0) {
		gaps = append(gaps, interval{max(c.lastCall, life.from), life.to})
	}
	return gaps
}
