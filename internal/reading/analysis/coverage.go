package analysis

import (
	"math"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// coverage finds the times in which a log's calls may have no event.
type coverage struct {
	events   int64 // counted as in the totals
	lacking  bool  // the totals count more
	lastCall int64
	switches []pauseSwitch
}

type pauseSwitch struct {
	at     int64
	pauses bool
}

func (c *coverage) steer(e *tracelog.Event) {
	if e.Op == tracelog.OpMark && (e.Arg == tracelog.MarkPause || e.Arg == tracelog.MarkResume) {
		c.switches = append(c.switches, pauseSwitch{e.Start, e.Arg == tracelog.MarkPause})
	}
}

// count takes an event, and whether the filter picks its file and its second file.
func (c *coverage) count(e *tracelog.Event, first, second bool) {
	if kind := e.Op.Kind(); kind.IsIO() && e.Flags&tracelog.InFlight == 0 {
		if c.lastCall = e.Start; first {
			c.events++
		}
		if second && kind == tracelog.OpKindCopy {
			c.events++
		}
	}
}

func (c *coverage) compare(totals []tracelog.Total) {
	var calls int64
	for i := range totals {
		if totals[i].Op.Kind().IsIO() {
			calls += totals[i].Calls
		}
	}
	c.lacking = calls > c.events
}

// darkness is the spans in which calls may have no event.
type darkness []span

// darkness blames missing events on pauses and on the cap if nothing else dropped any, and otherwise on all of the time.
func (c *coverage) darkness(log *Log) (dark darkness) {
	if !c.lacking {
		return nil
	}
	always := darkness{{math.MinInt64, math.MaxInt64}}
	flags, err := options.Parse(log.header.Flags)
	footer := log.Footer()
	filters := flags.Level == options.Terse || flags.Classes != 0 || len(flags.Paths)+len(flags.Skips) > 0 ||
		flags.Slow > 0 || flags.Size > 0 || flags.Errors || flags.Last > 0
	if err != nil || filters || footer != nil && footer.Losses.Events > 0 {
		return always
	}
	paused, since := flags.Paused, int64(math.MinInt64)
	for _, s := range append(c.switches, pauseSwitch{at: math.MaxInt64}) {
		if paused && !s.pauses {
			dark = append(dark, span{since, s.at})
		} else if !paused {
			since = s.at
		}
		paused = s.pauses
	}
	if IsCapped(footer) {
		dark = append(dark, span{c.lastCall, math.MaxInt64})
	}
	if len(dark) == 0 {
		return always
	}
	return dark
}

// IsCapped reports whether a log reached the size that max= allows. Its footer may be nil.
func IsCapped(footer *tracelog.Footer) bool {
	return footer != nil && slices.ContainsFunc(footer.BlindSpots, func(b tracelog.BlindSpot) bool { return b.ID == "capped" })
}

// hides reports whether more than a sliver of these spans is dark. A mark and its resume are never quite at one time.
func (d darkness) hides(spans ...span) bool {
	var hidden, whole float64
	for _, s := range spans {
		whole += float64(s.length())
		first, _ := slices.BinarySearchFunc(d, s.first, func(dark span, at int64) int {
			if dark.last <= at {
				return -1
			}
			return 1
		})
		for _, dark := range d[first:] {
			if dark.first >= s.last {
				break
			}
			hidden += float64(s.within(dark).length())
		}
	}
	return hidden > (1-leastCovered)*whole
}
