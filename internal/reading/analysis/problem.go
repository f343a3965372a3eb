package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Problem is a reason why a trace is not complete.
type Problem struct {
	Log     Name   `json:"log"`
	Kind    string `json:"kind"` // unreadable, damaged, unfinished or lost
	Message Name   `json:"message"`
}

func (p Problem) String() string {
	return eventfmt.Quote(string(p.Log)) + ": " + p.Kind + ": " + eventfmt.Printable(string(p.Message))
}

func unreadable(path string, err error) Problem {
	return Problem{Name(path), "unreadable", Name(strings.TrimPrefix(withoutPath(err).Error(), path+": "))}
}

func (g *Gaps) addLosses(path string, losses tracelog.Losses) {
	dropped := "events dropped, which the totals still count: %d"
	if losses.Unobserved > 0 {
		dropped = "events dropped: %d"
	}
	for _, loss := range []struct {
		count   int64
		message string
	}{
		{losses.Events, dropped},
		{losses.Unattributed, "operations counted for the task but for no file: %d"},
		{losses.UntracedThreads, "threads not traced: %d"},
		{losses.Unobserved, "operations missing even from the totals: at most %d"},
	} {
		if loss.count != 0 {
			g.Problems = append(g.Problems, Problem{Name(path), "lost", Name(fmt.Sprintf(loss.message, loss.count))})
		}
	}
}

// BlindSpot is something that tasks did and the capture could not show.
type BlindSpot struct {
	ID      Name  `json:"id"`
	Message Name  `json:"message"`
	Count   int64 `json:"count"`
	Tasks   int   `json:"tasks"`
	Minor   bool  `json:"minor,omitempty"` // it cannot change what a summary says of the job's data
}

func (b BlindSpot) String() string {
	return fmt.Sprintf("%s: %s (count %d, tasks %d)",
		eventfmt.Quote(string(b.ID)), eventfmt.Printable(string(b.Message)), b.Count, b.Tasks)
}

// weighBlindSpots marks those that cannot change what the summary says of the job's data.
func (s *Summary) weighBlindSpots() {
	ofData := func(count func(*File) int64) bool {
		return slices.ContainsFunc(s.Files, func(f *File) bool { return !f.StartUp && count(f) > 0 })
	}
	for i := range s.BlindSpots {
		switch spot := &s.BlindSpots[i]; spot.ID {
		case "page-faults":
			spot.Minor = s.Total.Mappings > 0 && !ofData(func(f *File) int64 {
				if s.Total.Faults > 0 && filesystem.Has(string(f.FSType), filesystem.FaultsFromCache) {
					return 0 // a probe was on, and every probe sees these
				}
				return f.Mappings
			})
		case "fault-times":
			spot.Minor = s.Total.Mappings > 0 && !ofData(func(f *File) int64 { return f.Mappings })
		case "renames":
			spot.Minor = len(s.Filters) == 0 && !ofData(func(f *File) int64 { return f.Bytes() })
		case "implicit-closes":
			spot.Minor = true
		}
	}
}

// Gaps lists what a set of logs lacks.
type Gaps struct {
	Problems   []Problem   `json:"problems"`
	BlindSpots []BlindSpot `json:"blind_spots"`
	// Warnings are about how the logs were named or filtered. They leave the trace complete.
	Warnings []Name `json:"warnings,omitempty"`
}

// add collects what a log lacks. Call it after reading the log, because some damage is found only then.
func (g *Gaps) add(log *Log) {
	path, damage, footer := log.path, log.Damage(), log.Footer()
	if count := max(log.unknownEvents, log.unknownCalls); count > 0 {
		g.addBlindSpot(BlindSpot{ID: "unknown-operations", Count: count, Tasks: 1,
			Message: "operations that this release of iotrace does not know were left out; read the logs with the release that wrote them"})
	}
	if damage.Unfinished {
		g.Problems = append(g.Problems, Problem{Name(path), "unfinished", "the task still runs, or its log was cut"})
		// An unfinished log may end in the middle of a frame, so that is not reported as damage too.
		damage.Unfinished, damage.TrailingBytes = false, 0
	}
	if damage.Any() {
		g.Problems = append(g.Problems, Problem{Name(path), "damaged", Name(damage.String())})
	}
	if footer == nil {
		return
	}
	g.addLosses(path, footer.Losses)
	for _, spot := range footer.BlindSpots {
		g.addBlindSpot(BlindSpot{ID: Name(spot.ID), Message: Name(spot.Message), Count: spot.Count, Tasks: 1})
	}
}

// maxBlindSpots is far more kinds than the tracer has. The limit is there because a crafted footer may list a million.
const maxBlindSpots = 100

func (g *Gaps) addBlindSpot(spot BlindSpot) {
	for i := range g.BlindSpots {
		if sum := &g.BlindSpots[i]; sum.ID == spot.ID || i == maxBlindSpots {
			sum.Count, sum.Tasks = sum.Count+spot.Count, sum.Tasks+spot.Tasks
			return
		}
	}
	if len(g.BlindSpots) == maxBlindSpots {
		spot.ID, spot.Message = "others", "further kinds, too many to list"
	}
	g.BlindSpots = append(g.BlindSpots, spot)
}

func (g *Gaps) merge(other Gaps) {
	g.Problems, g.Warnings = append(g.Problems, other.Problems...), append(g.Warnings, other.Warnings...)
	for _, spot := range other.BlindSpots {
		g.addBlindSpot(spot)
	}
}
