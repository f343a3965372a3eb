package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

const mostTime = "those with the most I/O time"

func tables(s *analysis.Summary) []table {
	files := tabulate(listing{"files", "Files", s.FileCount, 400, ""}, s.Files, fileRow)
	if u := &s.Unnamed; u.Calls > 0 {
		files.Note += fmt.Sprintf(" On no file, or on one whose name was lost: %s calls, %s read, %s written.",
			units.Count(u.Calls), size(u.BytesRead), size(u.BytesWritten))
	}
	mounts := tabulate(listing{"mounts", "Mounts", 0, 40, ""}, s.Mounts, mountRow)
	for _, fsType := range analysis.First(s.StorageNotKnown, 10) {
		mounts.Note += fmt.Sprintf(" What came from storage or the cache is not known on %s.", text(fsType, 60))
	}
	all := []table{
		files,
		tabulate(listing{"shared", "Shared files", s.SharedCount, 60, ""}, s.SharedFiles, sharedRow),
		tabulate(listing{"families", "Files per rank", s.FamilyCount, 60, ""}, s.Families, familyRow),
		tabulate(listing{"folders", "Folders", s.FolderCount, 100, ""}, s.Folders, folderRow),
		mounts,
		tabulate(listing{"operations", "Operations", 0, 30, ""}, s.Operations, operationRow),
		tabulate(listing{"phases", "Phases", 0, 60, ""}, s.Phases, phaseRow),
		tabulate(listing{"steps", "Steps", 0, 60, ""}, s.Steps, stepRow),
		tabulate(listing{"balance", "Balance", 0, 30, ""}, s.BalancedSteps(), balanceRow),
		tabulate(listing{"ranks", "Ranks", 0, 250, mostTime}, slowestFirst(s.Ranks, func(r *analysis.Rank) *analysis.Sums { return &r.Sums }), rankRow),
		tabulate(listing{"tasks", "Tasks", 0, 300, mostTime}, slowestFirst(s.Tasks, func(t *analysis.Task) *analysis.Sums { return &t.Sums }), taskRow),
		tabulate(listing{"slowest", "Slowest calls", 0, 50, ""}, s.Slowest, slowCallRow),
		tabulate(listing{"errors", "Errors", 0, 20, ""}, s.Failures, failureRow),
		failedPaths(s.Failures),
		tabulate(listing{"sites", "Call sites", 0, 80, ""}, s.CallSites, callSiteRow),
	}
	return slices.DeleteFunc(all, func(t table) bool { return len(t.Rows) == 0 })
}

func slowestFirst[T any](items []T, sums func(T) *analysis.Sums) []T {
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(sums(b).Time, sums(a).Time) })
}

func fileRow(r *row, f *analysis.File) {
	r.path("File", f.Path)
	r.view = "Totals"
	r.count("Tasks", int64(f.Tasks))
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
	notes = append(notes, analysis.Map(f.FormerPaths, func(former analysis.Name) string { return "was " + name(former, pathRoom) })...)
	r.add("Notes", "path", clip(strings.Join(notes, "; "), pathRoom))
}

func sharedRow(r *row, f *analysis.File) {
	r.path("File", f.Path)
	r.view = "Totals"
	shared := cmp.Or(f.Shared, &analysis.Sharing{})
	r.count("Ranks", int64(shared.Ranks))
	r.count("Writers", int64(shared.Writers))
	r.count("Hosts", int64(shared.Hosts))
	r.sums(&f.Sums)
	r.profile(f.Profile)
}

func familyRow(r *row, f *analysis.Family) {
	r.path("Pattern", f.Pattern)
	r.step(f.StepID)
	r.view = "Totals"
	r.count("Files", int64(f.Files))
	r.count("Ranks", int64(f.Ranks))
	r.count("Hosts", int64(f.Hosts))
	r.sums(&f.Sums)
	r.profile(f.Profile)
}

func folderRow(r *row, f *analysis.Folder) {
	r.path("Folder", f.Path)
	r.path("On the host", f.HostPath)
	r.count("Files", int64(f.Files))
	r.sums(&f.Sums)
	r.profile(f.Profile)
}

func mountRow(r *row, m *analysis.Mount) {
	r.path("Mount", m.Point)
	r.text("Type", m.FSType)
	r.count("Files", int64(m.Files))
	r.sums(&m.Sums)
	r.profile(m.Profile)
}

func operationRow(r *row, o *analysis.Operation) {
	r.text("Operation", analysis.Name(o.Op))
	r.time("I/O time", o.Time)
	r.count("Calls", o.Calls)
	r.count("Errors", o.Errors)
	r.add("Bytes", "bytes", o.Bytes())
	r.latency("", o.Latency)
}

func phaseRow(r *row, p *analysis.Phase) {
	r.text("Phase", cmp.Or(p.Name, analysis.UnnamedPhase))
	r.count("Tasks", int64(p.Tasks))
	r.sums(&p.Sums)
	r.activity(&p.Activity)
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
	r.share("In I/O", int64(s.Busy.Time()), int64(s.Busy.Wall))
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
	r.add("Across", "text", fmt.Sprintf("%s %ss", units.Count(b.Count), b.By))
	spread("I/O time", "time", b.Time)
	r.text("Slowest", b.Slowest)
	r.time("Its first call", b.Start)
	r.time("Its last call", b.End)
	r.time("Median last call", b.MedianEnd)
	spread("Bytes", "bytes", b.Bytes)
	spread("Calls", "count", b.Calls)
}

func rankRow(r *row, rank *analysis.Rank) {
	r.text("Rank", analysis.Name(fmt.Sprint(rank.Rank)))
	r.step(rank.StepID)
	r.text("Host", rank.Host)
	r.sums(&rank.Sums)
	r.activity(&rank.Activity)
}

func taskRow(r *row, t *analysis.Task) {
	r.text("Task", t.Label)
	r.step(t.StepID)
	r.sums(&t.Sums)
	r.activity(&t.Activity)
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
	r.text("Task", c.Label)
	r.step(c.StepID)
	r.text("Thread", analysis.Name(fmt.Sprint(c.TID)))
}

func failureRow(r *row, f *analysis.Failure) {
	r.text("Error", analysis.Name(f.Errno))
	r.count("Calls", f.Count)
	r.time("I/O time", f.Time)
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
	return tabulate(listing{"failed", "Failed paths", total, 60, "those that failed most often"}, all, func(r *row, f failed) {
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
