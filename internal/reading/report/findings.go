package report

import (
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

func (p *printer) findings() {
	s := p.s
	// Nearly every job has some trifle of start-up.
	findings := few(p, slices.DeleteFunc(slices.Clone(s.Findings), func(f analysis.Finding) bool {
		return !p.Verbose && f.StartUp && f.Stake < s.Wall/100
	}), 2)
	switch {
	case len(findings) > 0:
		p.line("\n%s, by the elapsed time at stake", heading("Findings", len(findings), len(s.Findings)))
	case len(s.Findings) > 0:
		p.line("\nFindings: %s of start-up, under 1%% of the wall time; see --verbose", units.Counted(len(s.Findings), "trifle"))
	case s.Total.Calls == 0:
		p.line("\nFindings: not checked, as there are no calls to judge")
		return
	case len(s.NotChecked) > 0:
		p.line("\nFindings: these logs could not show all kinds, and have no other")
	default:
		p.line("\nFindings: none")
	}
	for _, f := range findings {
		p.finding(&f)
	}
	p.notChecked()
}

func (p *printer) finding(f *analysis.Finding) {
	lead, message := "  "+strings.Repeat(" ", max(8-len(duration(f.Stake)), 0))+duration(f.Stake)+"  ", eventfmt.Printable(string(f.Message))
	if f.Path != "" && p.Basenames {
		message = strings.ReplaceAll(message, word(f.Path), p.path(f.Path))
	} else if f.Path != "" && !strings.Contains(message, word(f.Path)) {
		message = word(f.Path) + ": " + message
	}
	if f.Minor {
		message += " (minor: " + share(f.Stake, p.s.Wall) + " of the wall time)"
	}
	p.paragraph(lead, message)
	p.paragraph(strings.Repeat(" ", len(lead)-3)+"-> ", eventfmt.Printable(string(f.Advice)))
}

// notChecked lists the findings that the logs could not show, grouped by the reason.
func (p *printer) notChecked() {
	const mostIDs = 6
	var reasons []string
	ids := map[string][]string{}
	for _, n := range p.s.NotChecked {
		if ids[n.Reason] = append(ids[n.Reason], n.ID); !slices.Contains(reasons, n.Reason) {
			reasons = append(reasons, n.Reason)
		}
	}
	slices.SortStableFunc(reasons, func(a, b string) int { return len(ids[b]) - len(ids[a]) })
	p.some(analysis.Map(reasons, func(reason string) string {
		shown := few(p, ids[reason], mostIDs)
		text := "not checked: " + strings.Join(shown, ", ")
		if more := len(ids[reason]) - len(shown); more > 0 {
			text += " and " + units.Counted(more, "other")
		}
		return text + " (" + eventfmt.Printable(reason) + ")"
	}), 1)
}
