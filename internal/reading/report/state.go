package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

// usualFlags matches capture flags that are the defaults, apart from where the logs go.
var usualFlags = regexp.MustCompile(`^(level=typical)?(,(dir|name)=[^,]*)*$`)

// state writes what the reader must know before trusting the figures.
func (p *printer) state() {
	s, state := p.s, "complete"
	if !s.Complete {
		state = "INCOMPLETE"
	} else if s.MissingLogs > 0 {
		state = "PARTIAL"
	}
	p.line("Trace %s: %s, %s, %s lost", state, units.Counted(len(s.Tasks), "task"), units.Counted(s.Events, "event"), units.Count(s.LostEvents))
	p.some(p.gaps(), 4)
	p.some(p.killed(), 1)
	var flags []string
	for _, step := range s.Steps {
		if text := word(step.Flags); !usualFlags.MatchString(string(step.Flags)) && !slices.Contains(flags, text) {
			flags = append(flags, text)
		}
	}
	if len(flags) > 0 {
		p.paragraph("  ", "traced with "+strings.Join(few(p, flags, 2), "; "))
	}
	if len(s.Filters) > 0 {
		text := "only " + analysis.JoinFilters(s.Filters)
		if s.FromEvents {
			text += "; the sums count just the calls that have events"
		}
		p.paragraph("  ", text)
	}
}

// some writes as many notes as there is room for, and counts the others.
func (p *printer) some(notes []string, room int) {
	shown := few(p, notes, room)
	for i, note := range shown {
		if i == len(shown)-1 && len(shown) < len(notes) {
			note += fmt.Sprintf("; %s more with --verbose", units.Count(len(notes)-len(shown)))
		}
		p.paragraph("  ", note)
	}
}

func (p *printer) gaps() []string {
	s := p.s
	gaps := analysis.Map(s.Warnings, func(w analysis.Name) string { return "warning: " + eventfmt.Printable(string(w)) })
	if s.MissingLogs > 0 {
		gaps = append(gaps, "no log for "+units.Counted(s.MissingLogs, "task")+" of these steps")
	}
	gaps = append(gaps, analysis.Map(s.Problems, analysis.Problem.String)...)
	for _, spot := range s.BlindSpots {
		if p.Verbose {
			gaps = append(gaps, "blind spot: "+spot.String())
		} else if !spot.Minor {
			gaps = append(gaps, "blind spot: "+eventfmt.Printable(string(spot.Message)))
		}
	}
	return gaps
}

func (p *printer) killed() (notes []string) {
	for _, k := range p.s.Killed {
		if k.Signal == "SIGPIPE" && !p.Verbose {
			continue // that is how a pipeline ends
		}
		process := fmt.Sprint("pid ", k.PID)
		if k.Program != "" {
			process = elide(word(k.Program), 16) + ", " + process
		}
		victim := who(k.Label, k.Rank)
		if k.Rank != nil && !k.EndsRank {
			victim = "a child of " + victim
		}
		notes = append(notes, fmt.Sprintf("killed by %s at %s: %s (%s)", k.Signal, duration(k.At), victim, process))
	}
	if more := p.s.KilledCount - len(p.s.Killed); more > 0 && p.Verbose {
		notes = append(notes, "signals ended "+units.Count(more)+" more")
	}
	return notes
}
