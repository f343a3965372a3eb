// Package page writes a report as one HTML file that needs no network.
//
// Each part of the page has a limit of its own, and together they keep it under 5 MB; docs/html.md lists them.
package page

import (
	"bufio"
	"fmt"
	"html/template"
	"io"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
	"github.com/hpc-iotrace/iotrace/internal/version"
)

// data is what the script draws; assets/types.d.ts has the same types.
type data struct {
	Timeline   *timeline   `json:"timeline"`
	Histograms []histogram `json:"histograms"`
	Tables     []table     `json:"tables"`
}

type timeline struct {
	Origin  float64            `json:"origin"` // from the start of the summary to the time 0 of the rest
	Seconds float64            `json:"seconds"`
	Read    []int64            `json:"read"`
	Written []int64            `json:"written"`
	PagedIn []int64            `json:"pagedIn"`
	Calls   [kinds][bins]int64 `json:"calls"`
	Gaps    []run              `json:"gaps"` // when events may be missing
	Heat    heatData           `json:"heat"`
	Files   []fileData         `json:"files"`
	Marks   []mark             `json:"marks"`
}

// Write writes the page for the summary of the logs that p observed.
func (p *Page) Write(w io.Writer, s *analysis.Summary) error {
	layout := template.Must(template.New("page").Parse(bundle("assets/page.html")))
	script, style := bundle(scripts...), bundle(styles...)
	out := bufio.NewWriter(w)
	err := layout.Execute(out, map[string]any{
		"Overview": newOverview(s),
		"Notes":    p.notes(),
		"Data":     data{p.timeline(s), p.histograms(s), tables(s)},
		"Policy":   policy(script, style),
		"Script":   template.JS(script),
		"Style":    template.CSS(style),
		"Licence":  bundle("third_party/uplot/LICENSE"),
		"Version":  version.String(),
	})
	if err != nil {
		return err
	}
	return out.Flush()
}

func (p *Page) timeline(s *analysis.Summary) *timeline {
	if p.charted == 0 {
		return nil
	}
	t := &timeline{
		Seconds: float64(p.axis.span) / 1e9,
		PagedIn: p.pagedIn.sums(bins),
		Calls:   p.calls,
		Gaps:    p.heat.anyGaps(),
		Heat:    p.heat.data(),
		Files:   p.offsets.data(s.Files),
		Marks:   p.marks.data(&p.axis, s),
	}
	t.Read, t.Written = p.heat.bytes()
	if !s.Start.IsZero() {
		t.Origin = -p.axis.seconds(s.Start.UnixNano())
	}
	return t
}

// notes say what the charts lack.
func (p *Page) notes() (notes []string) {
	switch {
	case p.charted == 0 && p.counted == 0 && len(p.heat.gaps) > 0:
		return []string{"There are no charts, because no events were recorded here. Whether there was I/O is not known."}
	case p.charted == 0 && p.counted == 0:
		return []string{"There are no charts, because these logs have no calls to show."}
	case p.charted == 0:
		return []string{"These logs hold totals but no I/O events, as after a terse, paused or filtered capture. Charts over time, sizes, " +
			"latencies and access patterns need events; trace the job again with them to see those."}
	case p.charted < p.counted:
		notes = append(notes, fmt.Sprintf("The charts show %s of %s calls. A call has no event if the capture left it "+
			"out or lost it; the totals still count it.", units.Count(p.charted), units.Count(p.counted)))
	}
	if p.marks.leftOut > 0 {
		notes = append(notes, units.Counted(p.marks.leftOut, "mark")+" left out, because too many are close together.")
	}
	return notes
}
