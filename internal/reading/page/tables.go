package page

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

func tables(s *analysis.Summary) []table {
	files := tabulate(listing{"files", "Files", s.FileCount, 400}, s.Files, fileRow)
	if u := &s.Unnamed; u.Calls > 0 {
		files.Note += fmt.Sprintf(" On no file, or on one whose name was lost: %s, %s read, %s written.",
			units.Counted(u.Calls, "call"), size(u.BytesRead), size(u.BytesWritten))
	}
	if hasNamesakes(s.Files) {
		files.Note += " Rows with one name are different files."
	}
	if len(files.Routine) == len(files.Rows) {
		files.Routine = nil // With no other files, these are what the reader came for.
	} else if len(files.Routine) > 0 {
		files.Note += " Start-up files are grey, and appear once you sort, search or show all."
	}
	phases := tabulate(listing{"phases", "Phases", 0, 60}, s.Phases, phaseRow)
	if len(s.Phases) > 0 && s.Phases[0].Detected {
		phases.Note += " The trace has no marks, so these are the bursts of I/O that were found in it."
	}
	mounts := tabulate(listing{"mounts", "Mounts", 0, 40}, s.Mounts, mountRow)
	for _, fsType := range analysis.First(s.StorageNotKnown, 10) {
		mounts.Note += fmt.Sprintf(" What came from storage or the cache is not known on %s.", text(fsType, 60))
	}
	all := []table{
		phases,
		files,
		tabulate(listing{"shared", "Shared files", s.SharedCount, 60}, s.SharedFiles, sharedRow),
		tabulate(listing{"families", "Files per rank", s.FamilyCount, 60}, s.Families, familyRow),
		folderTable(s),
		mounts,
		tabulate(listing{"operations", "Operations", 0, 30}, s.Operations, operationRow),
		tabulate(listing{"steps", "Steps", 0, 60}, s.Steps, stepRow),
		tabulate(listing{"balance", "Balance", 0, 30}, s.BalancedSteps(), balanceRow),
		tabulate(listing{"ranks", "Ranks", 0, 250}, busiestFirst(s.Ranks, func(r *analysis.Rank) *analysis.Busy { return &r.Busy }), rankRow),
		tabulate(listing{"tasks", "Tasks", 0, 300}, busiestFirst(s.Tasks, func(t *analysis.Task) *analysis.Busy { return &t.Busy }), taskRow),
		tabulate(listing{"slowest", "Slowest calls", 0, 50}, s.Slowest, slowCallRow),
		tabulate(listing{"errors", "Errors", 0, 20}, s.Failures, failureRow),
		failedPaths(s.Failures),
		tabulate(listing{"sites", "Call sites", 0, 80}, s.CallSites, callSiteRow),
	}
	return slices.DeleteFunc(all, func(t table) bool { return len(t.Rows) == 0 })
}

func hasNamesakes(files []*analysis.File) bool {
	seen := map[analysis.Name]bool{}
	for _, f := range files {
		if seen[f.Path] {
			return true
		}
		seen[f.Path] = !f.StartUp
	}
	return false
}

func busiestFirst[T any](items []T, busy func(T) *analysis.Busy) []T {
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(busy(b).Time(), busy(a).Time()) })
}

func fileRow(r *row, f *analysis.File) {
	r.routine = f.StartUp
	r.path("File", f.Path)
	r.text("Host", f.Host)
	r.view = "Totals"
	r.count("Tasks", int64(f.Tasks))
	r.elapsed("Elapsed", f.Elapsed, &f.Sums)
	r.sums(&f.Sums)
	r.profile(f.Profile)
	r.view = "Names"
	r.text("Mount", f.Mount)
	r.text("Type", f.FSType)
	r.path("On the host", f.HostPath)
	layout := cmp.Or(f.Layout, &analysis.Layout{})
	r.add("Stripes", "count", known(int64(layout.StripeCount), f.Layout != nil))
	r.add("Stripe size", "bytes", known(layout.StripeSize, f.Layout != nil))
	var notes []string
	if f.PathCut {
		notes = append(notes, "path cut by the tracer")
	}
	if f.OutsideRoot {
		notes = append(notes, "outside the task's root")
	}
	if f.Namesakes > 1 {
		notes = append(notes, units.Count(f.Namesakes)+" different files had this name")
	}
	notes = append(notes, analysis.Map(f.OtherPaths, func(other analysis.Name) string { return "also " + name(other, pathRoom) })...)
	notes = append(notes, analysis.Map(f.FormerPaths, func(former analysis.Name) string { return "was " + name(former, pathRoom) })...)
	r.add("Notes", "path", clip(strings.Join(notes, "; "), pathRoom))
}

func sharedRow(r *row, f *analysis.File) {
	r.routine = f.StartUp
	r.path("File", f.Path)
	r.view = "Totals"
	shared := cmp.Or(f.Shared, &analysis.Sharing{})
	r.count("Ranks", int64(shared.Ranks))
	r.count("Writers", int64(shared.Writers))
	r.count("Hosts", int64(shared.Hosts))
	r.elapsed("Elapsed", f.Elapsed, &f.Sums)
	r.sums(&f.Sums)
	r.profile(f.Profile)
}

func familyRow(r *row, f *analysis.Family) {
	r.routine = analysis.IsStartUpPath(string(f.Pattern))
	r.path("Pattern", f.Pattern)
	r.step(f.StepID)
	r.view = "Totals"
	r.count("Files", int64(f.Files))
	r.count("Ranks", int64(f.Ranks))
	r.count("Hosts", int64(f.Hosts))
	r.sums(&f.Sums)
	r.profile(f.Profile)
}

func mountRow(r *row, m *analysis.Mount) {
	r.path("Mount", m.Point)
	r.text("Type", m.FSType)
	r.count("Files", int64(m.Files))
	r.view = "Totals"
	r.elapsed("Elapsed", m.Elapsed, &m.Sums)
	r.sums(&m.Sums)
	r.profile(m.Profile)
}

func operationRow(r *row, o *analysis.Operation) {
	r.text("Operation", analysis.Name(o.Op))
	r.elapsed("Elapsed", o.Elapsed, &o.Sums)
	r.time("Summed time", o.Time)
	r.count("Calls", o.Calls)
	r.count("Errors", o.Errors)
	r.add("Bytes", "bytes", o.Bytes())
	r.latency("", o.Latency)
}

func phaseRow(r *row, p *analysis.Phase) {
	r.text("Phase", cmp.Or(p.Name, analysis.UnnamedPhase))
	r.add("Start", "time", json.Number(fmt.Sprint(int64(p.Began)))) // Even a start at 0 is not blank.
	r.time("Duration", p.Duration)
	r.view = "Rates"
	r.busy("In I/O", &p.Busy, p.Busy.Share)
	rates := func(verb string, bytes int64, t *analysis.Transfers) {
		t = cmp.Or(t, &analysis.Transfers{})
		// A phase's sums come from its events.
		r.add(verb, "bytes", qualified(&p.Busy, known(bytes, bytes > 0 || !p.Busy.LowerBound)))
		r.add("Elapsed bandwidth", "bandwidth", optional(t.ElapsedBandwidth))
		r.add("From open to close", "bandwidth", optional(t.BurstBandwidth))
	}
	profile := cmp.Or(p.Profile, &analysis.Profile{})
	rates("Read", p.BytesRead, profile.Read)
	rates("Written", p.BytesWritten, profile.Write)
	r.view = "Totals"
	r.count("Tasks", int64(p.Tasks))
	r.activity(&p.Activity, &p.Sums)
}

func stepRow(r *row, s *analysis.Step) {
	r.step(s.StepID)
	r.view = "Launch"
	r.text("Job name", s.JobName)
	r.text("User", s.User)
	r.add("Command", "path", clip(analysis.JoinNames(s.Command, " "), 1000))
	r.text("Flags", s.Flags)
	r.count("Tasks", int64(s.Tasks))
	r.count("Logs", int64(s.Logs))
	r.count("Missing logs", int64(s.MissingLogs))
	r.count("Hosts", int64(s.Hosts))
	r.time("Wall time", s.Wall)
	r.busy("In I/O", &s.Busy, s.Busy.Share)
	r.add("Busiest rank", "share", qualified(&s.Busy, known(ratio(s.Busy.Busiest, 1), s.Busy.Busiest > 0)))
	r.view = "Totals"
	r.elapsed("Elapsed", s.IOTime, &s.Sums)
	r.sums(&s.Sums)
}

func balanceRow(r *row, s *analysis.Step) {
	b := s.Balance
	spread := func(view, unit string, of analysis.Spread) {
		r.view = view
		r.add("Min", unit, ratio(float64(of.Min), 1))
		r.add("Mean", unit, ratio(of.Mean, 1))
		r.add("Max", unit, ratio(float64(of.Max), 1))
		r.add("Variation", "share", ratio(of.CV, 1))
	}
	r.step(s.StepID)
	r.add("Across", "text", units.Counted(b.Count, b.By))
	spread("Elapsed time", "time", b.Elapsed)
	r.text("Slowest", b.Slowest)
	r.time("Its first call", b.Start)
	r.time("Its last call", b.End)
	r.time("Median last call", b.MedianEnd)
	spread("Summed time", "time", b.Time)
	spread("Bytes", "bytes", b.Bytes)
	spread("Calls", "count", b.Calls)
}

func rankRow(r *row, rank *analysis.Rank) {
	r.text("Rank", analysis.Name(fmt.Sprint(rank.Rank)))
	r.step(rank.StepID)
	r.text("Host", rank.Host)
	r.text("End", analysis.Name(exit(rank.ExitCode, rank.Signal)))
	r.activity(&rank.Activity, &rank.Sums)
}

func taskRow(r *row, t *analysis.Task) {
	r.text("Task", t.Label)
	r.step(t.StepID)
	r.activity(&t.Activity, &t.Sums)
	r.view = "Log"
	r.text("End", analysis.Name(ending(t)))
	r.time("Wall time", t.Wall)
	r.text("Trace", map[bool]analysis.Name{true: "complete", false: "incomplete"}[t.Complete])
	r.count("Events", t.Events)
	r.count("Lost", t.LostEvents)
	r.path("Log", t.Log)
}

func slowCallRow(r *row, c *analysis.SlowCall) {
	r.path("File", c.Path)
	r.time("Took", c.Duration)
	r.time("At", c.Start)
	r.text("Call", analysis.Name(cmp.Or(c.Call, c.Op)))
	r.add("Bytes", "bytes", max(c.Bytes, 0))
	result := c.Errno
	if c.InFlight {
		result = "had not returned"
	}
	r.text("Result", analysis.Name(result))
	var rank string
	if c.Rank != nil {
		rank = fmt.Sprint(*c.Rank)
	}
	r.text("Rank", analysis.Name(rank))
	r.text("Task", c.Label)
	r.step(c.StepID)
	r.text("Thread", analysis.Name(fmt.Sprint(c.TID)))
}

func failureRow(r *row, f *analysis.Failure) {
	r.text("Error", analysis.Name(f.Errno))
	r.count("Calls", f.Count)
	r.time("Summed time", f.Time)
	r.count("Paths", int64(f.PathCount))
}

func failedPaths(failures []*analysis.Failure) table {
	type failed struct {
		errno string
		analysis.FailedPath
	}
	var all []failed
	total := 0
	for _, f := range failures {
		total += f.PathCount
		for _, path := range f.Paths {
			all = append(all, failed{f.Errno, path})
		}
	}
	slices.SortStableFunc(all, func(a, b failed) int { return cmp.Compare(b.Count, a.Count) })
	return tabulate(listing{"failed", "Failed paths", total, 60}, analysis.First(all, mostCandidates), func(r *row, f failed) {
		r.routine = analysis.IsStartUpPath(string(f.Path))
		r.path("Path", f.Path)
		r.text("Error", analysis.Name(f.errno))
		r.count("Calls", f.Count)
	})
}

func callSiteRow(r *row, c *analysis.CallSite) {
	frames := analysis.Map(c.Stack, func(frame analysis.Name) string { return text(frame, 300) })
	r.add("Stack, innermost first", "path", clip(strings.Join(frames, "\n"), pathRoom))
	r.sums(&c.Sums)
}
