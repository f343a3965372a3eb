package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

// overview is the top of the page, which needs no JavaScript.
type overview struct {
	Title, Command, Facts   string
	Filters, Flags          string
	State, Tone, Verdict    string // Tone is a class in page.css
	Problems, Warnings      cutList[string]
	BlindSpots, MinorSpots  cutList[string]
	Killed                  cutList[string]
	KilledTitle, KilledTone string
	Figures                 []figure
	Shares                  []share
	Asides                  []string
	Findings                cutList[finding]
	NotChecked              []unchecked
}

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
	o := overview{Title: "iotrace report", Verdict: verdict(s), Facts: facts(s)}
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
	o.Warnings = cut(s.Warnings, 20, func(w analysis.Name) string { return text(w, 500) })
	spots := func(minor bool) cutList[string] {
		chosen := slices.DeleteFunc(slices.Clone(s.BlindSpots), func(b analysis.BlindSpot) bool { return b.Minor != minor })
		return cut(chosen, 30, func(b analysis.BlindSpot) string {
			return fmt.Sprintf("%s (%s in %s)", text(b.Message, 500), units.Counted(b.Count, "time"), units.Counted(b.Tasks, "task"))
		})
	}
	o.BlindSpots, o.MinorSpots, o.Flags = spots(false), spots(true), unusualFlags(s.Steps)
	switch o.State, o.Tone = "complete", "good"; {
	case !s.Complete:
		o.State, o.Tone = "incomplete", "bad"
	case s.MissingLogs > 0:
		o.State, o.Tone = "partial", "caution"
	case len(o.Warnings.Items)+len(o.BlindSpots.Items) > 0:
		o.Tone = "caution"
	}
	o.Killed, o.KilledTone = killed(s)
	if o.KilledTitle = "1 process was"; s.KilledCount > 1 {
		o.KilledTitle = units.Count(s.KilledCount) + " processes were"
	}
	o.Figures, o.Shares, o.Asides = figures(s), shares(&s.Busy), asides(s)
	o.Findings = cut(s.Findings, 50, func(f analysis.Finding) finding { return newFinding(f, s) })
	o.NotChecked = groupByReason(analysis.First(s.NotChecked, 50))
	return o
}

// unusualFlags returns the capture flags of the steps, apart from the defaults and where the logs went.
func unusualFlags(steps []*analysis.Step) string {
	var all []string
	for _, step := range steps {
		words := string(step.FlagsWithoutPlace())
		if words != (options.Options{}).String() && !slices.Contains(all, words) && len(all) < 10 {
			all = append(all, words)
		}
	}
	return text(strings.Join(all, "; "), 600)
}

// killed lists the processes that a signal ended. Programs often end their own children, so only a rank's or a task's
// end is an alarm.
func killed(s *analysis.Summary) (list cutList[string], tone string) {
	list.Items = analysis.Map(analysis.First(s.Killed, 20), func(k analysis.Killed) string {
		who := fmt.Sprint("Process ", k.PID)
		if k.Program != "" {
			who += " (" + name(k.Program, 100) + ")"
		}
		if k.Rank != nil {
			who += fmt.Sprint(" of rank ", *k.Rank)
		}
		return fmt.Sprintf("%s: %s at %s, in %s", who, text(k.Signal, 20), duration(k.At), text(k.Label, 100))
	})
	if total := max(s.KilledCount, len(s.Killed)); total > len(list.Items) {
		list.LeftOut = fmt.Sprintf("Cut to %s of %s. For more, use --format json.", units.Count(len(list.Items)), units.Count(total))
	}
	if slices.ContainsFunc(s.Killed, func(k analysis.Killed) bool { return !analysis.IsRoutineSignal(k.Signal) }) {
		tone = "caution"
	}
	if slices.ContainsFunc(s.Ranks, func(r *analysis.Rank) bool { return r.Signal != "" }) ||
		slices.ContainsFunc(s.Tasks, func(t *analysis.Task) bool { return t.Signal != "" }) {
		tone = "bad"
	}
	return list, tone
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
	if t.Signal == "" && t.ExitCode == nil && !t.Finished {
		return "unfinished"
	}
	return cmp.Or(exit(t.ExitCode, t.Signal), "end not seen")
}

// exit says how a process ended, or returns "" if that is not known.
func exit(code *int, signal string) string {
	switch {
	case signal != "":
		return "killed by " + signal
	case code != nil:
		return fmt.Sprint("exit ", *code)
	}
	return ""
}
