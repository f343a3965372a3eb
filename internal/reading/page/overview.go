package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

// overview is the top of the page, which needs no JavaScript.
type overview struct {
	Title, Command, Facts string
	Filters               string
	Complete              bool
	Verdict               string
	Problems, BlindSpots  cutList[string]
	Figures               []figure
	Shares                []share
	Findings              cutList[finding]
}

type figure struct{ Name, Value string }

type share struct {
	Name, Value string
	From, Width float64 // in percent
}

type finding struct{ ID, Where, Message, Advice, Stake string }

// cutList is the first items of a list, and a note if there were more.
type cutList[T any] struct {
	Items   []T
	LeftOut string
}

func cut[From, To any](all []From, most int, convert func(From) To) (list cutList[To]) {
	list.Items = analysis.Map(analysis.First(all, most), convert)
	if len(all) > most {
		list.LeftOut = fmt.Sprintf("Cut to %s of %s. For all, use --format json.", units.Count(most), units.Count(len(all)))
	}
	return list
}

func newOverview(s *analysis.Summary) overview {
	o := overview{Title: "iotrace report", Complete: s.Complete, Verdict: verdict(s), Facts: facts(s)}
	if len(s.Steps) > 0 {
		// The step with the most tasks says most about a job.
		step := slices.MaxFunc(s.Steps, func(a, b *analysis.Step) int { return cmp.Compare(a.Logs, b.Logs) })
		o.Command = clip(analysis.JoinNames(step.Command, " "), 300)
		if step.Job != "" && !slices.ContainsFunc(s.Steps, func(other *analysis.Step) bool { return other.Job != step.Job }) {
			o.Title = "I/O of job " + text(step.Job, 40)
		}
	}
	for _, filter := range s.Filters {
		o.Filters += " " + string(filter)
	}
	o.Filters = text(o.Filters, 2000)
	o.Problems = cut(s.Problems, 100, func(p analysis.Problem) string { return clip(p.String(), 500) })
	o.BlindSpots = cut(s.BlindSpots, 30, func(b analysis.BlindSpot) string { return clip(b.String(), 600) })
	o.Findings = cut(s.Findings, 50, func(f analysis.Finding) finding {
		where := strings.TrimSpace(name(f.Path, 500) + "  " + text(f.Rank, 100))
		return finding{text(strings.ReplaceAll(f.ID, "-", " "), 60), where, text(f.Message, 800), text(f.Advice, 800), duration(f.Stake)}
	})
	inIO := "of run time in I/O"
	if s.Busy.Estimated {
		inIO += ", estimated"
	}
	o.Figures = []figure{
		{"wall time", duration(s.Wall)}, {inIO, percent(s.Busy.Share)},
		{"read", size(s.Total.BytesRead)}, {"written", size(s.Total.BytesWritten)},
		{"calls", units.Count(s.Total.Calls)}, {"failed", units.Count(s.Total.Errors)}, {"files", units.Count(s.FileCount)},
	}
	o.Shares = shares(&s.Busy)
	return o
}

func shares(b *analysis.Busy) (all []share) {
	if b.Wall <= 0 {
		return nil
	}
	from := 0.0
	for kind, spent := range []time.Duration{kindRead: b.Read, kindWrite: b.Write, kindMetadata: b.Meta, kindSync: b.Sync} {
		part := float64(spent) / float64(b.Wall)
		all = append(all, share{kindNames[kind], percent(part), from, 100 * part})
		from += 100 * part
	}
	return all
}

func verdict(s *analysis.Summary) string {
	words := fmt.Sprintf("%s in %s", units.Counted(s.Events, "event"), units.Counted(len(s.Tasks), "log"))
	if s.LostEvents > 0 {
		words += ", " + units.Counted(s.LostEvents, "event") + " lost"
	}
	if s.MissingLogs > 0 {
		words += ", " + units.Counted(s.MissingLogs, "log") + " missing"
	}
	if len(s.Problems) > 0 {
		words += ", " + units.Counted(len(s.Problems), "problem")
	}
	return words + "."
}

func facts(s *analysis.Summary) string {
	hosts, endings := map[analysis.Name]bool{}, map[string]int{}
	for _, t := range s.Tasks {
		hosts[t.Host] = true
		endings[ending(t)]++
	}
	parts := []string{units.Counted(len(s.Steps), "step"), units.Counted(len(s.Tasks), "task") + " on " + units.Counted(len(hosts), "host")}
	if len(s.Ranks) > 0 {
		parts = append(parts, units.Counted(len(s.Ranks), "rank"))
	}
	if !s.Start.IsZero() {
		parts = append(parts, s.Start.UTC().Format("2006-01-02 15:04:05 UTC"))
	}
	for _, end := range slices.Sorted(maps.Keys(endings)) {
		if len(endings) > 1 {
			end += " (" + units.Counted(endings[end], "task") + ")"
		}
		parts = append(parts, end)
	}
	return text(strings.Join(parts, " · "), 600)
}

func ending(t *analysis.Task) string {
	switch {
	case t.Signal != "":
		return "killed by " + t.Signal
	case t.ExitCode != nil:
		return fmt.Sprint("exit ", *t.ExitCode)
	case !t.Finished:
		return "unfinished"
	}
	return "end not seen"
}
