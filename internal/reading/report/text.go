package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

// TextOptions say how much Text writes. The zero value is one screen.
type TextOptions struct {
	Verbose   bool // every section
	AllFiles  bool // list every file of the summary and shorten no path; Verbose implies this
	Basenames bool
}

const screenWidth = 100

// usualFlags matches capture flags that are the defaults, apart from where the logs go.
var usualFlags = regexp.MustCompile(`^(level=typical)?(,(dir|name)=[^,]*)*$`)

type printer struct {
	*bufio.Writer
	TextOptions
	s *analysis.Summary
}

// Text writes the summary in the order in which a user asks about it.
func Text(out io.Writer, s *analysis.Summary, options TextOptions) error {
	p := &printer{bufio.NewWriter(out), options, s}
	p.state()
	p.steps()
	p.mounts()
	p.files()
	if p.Verbose {
		p.folders()
		p.sharing()
		p.operations()
		p.phases()
		p.ranks()
		p.calls()
	}
	p.WriteByte('\n')
	p.overview()
	p.balance()
	p.findings()
	p.line("\nMore: --verbose; --format html or json; iotrace export --format parquet|perfetto|darshan|dxt")
	return p.Flush()
}

// line writes one line, shortened to the screen's width unless verbose.
func (p *printer) line(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !p.Verbose {
		text = elide(text, screenWidth)
	}
	p.WriteString(text + "\n")
}

// paragraph wraps text at the screen's width. The first line starts with lead, and the others are indented to match.
func (p *printer) paragraph(lead, text string) {
	line := lead
	for i, word := range strings.Split(text, " ") {
		if i > 0 && utf8.RuneCountInString(line+word) > screenWidth {
			p.line("%s", strings.TrimRight(line, " "))
			line = strings.Repeat(" ", len(lead))
		}
		line += word + " "
	}
	p.line("%s", strings.TrimRight(line, " "))
}

// elide shortens text to width. It removes the middle, because the two ends of a path say the most.
func elide(text string, width int) string {
	runes := []rune(text)
	if len(runes) <= width {
		return text
	}
	head := (width - 3) / 2
	return string(runes[:head]) + "..." + string(runes[len(runes)-(width-3-head):])
}

// few returns the first rows, up to room, or all of them if verbose.
func few[Row any](p *printer, rows []Row, room int) []Row {
	if p.Verbose {
		return rows
	}
	return rows[:min(len(rows), room)]
}

func heading(title string, listed, all int) string {
	if listed < all {
		return fmt.Sprintf("%s: the top %s of %s", title, units.Count(listed), units.Count(all))
	}
	return title
}

// section writes a table under its title, unless it has no rows. With fit, it shortens the last column to the screen.
func (p *printer) section(title string, t *table, fit bool) {
	if len(t.rows) < 2 {
		return
	}
	if last, room := len(t.rows[0])-1, screenWidth-2; fit {
		for _, width := range t.widths()[:last] {
			room -= width + 2
		}
		for _, row := range t.rows {
			row[last] = elide(row[last], max(room, 16))
		}
	}
	p.WriteString("\n" + title + "\n")
	t.write(p.Writer)
}

func (p *printer) state() {
	s, state := p.s, "complete"
	if !s.Complete {
		state = "INCOMPLETE"
	} else if s.MissingLogs > 0 {
		state = "PARTIAL"
	}
	p.line("Trace %s: %s, %s, %s lost", state, units.Counted(len(s.Tasks), "task"), units.Counted(s.Events, "event"), units.Count(s.LostEvents))
	var gaps, flags []string
	if s.MissingLogs > 0 {
		gaps = append(gaps, "no log for "+units.Counted(s.MissingLogs, "task")+" of these steps")
	}
	gaps = append(gaps, analysis.Map(s.Problems, analysis.Problem.String)...)
	for _, spot := range s.BlindSpots {
		gaps = append(gaps, "blind spot: "+eventfmt.Printable(string(spot.Message)))
		if p.Verbose {
			gaps[len(gaps)-1] = "blind spot: " + spot.String()
		}
	}
	shown := few(p, gaps, 4)
	for _, gap := range shown {
		p.paragraph("  ", gap)
	}
	if len(shown) < len(gaps) {
		p.line("  and %s more, which --verbose lists", units.Count(len(gaps)-len(shown)))
	}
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

// busiest returns the steps to show: all if there is room, and otherwise those with the most I/O time.
func (p *printer) busiest(steps []*analysis.Step, room int) []*analysis.Step {
	steps = slices.Clone(steps)
	if !p.Verbose && len(steps) > room {
		slices.SortStableFunc(steps, func(a, b *analysis.Step) int { return cmp.Compare(b.Time, a.Time) })
	}
	return few(p, steps, room)
}

// owners names the job and user of the steps, or returns "" if these differ between steps.
func owners(steps []*analysis.Step) string {
	if len(steps) == 0 || slices.ContainsFunc(steps, func(s *analysis.Step) bool { return s.User != steps[0].User || s.JobName != steps[0].JobName }) {
		return ""
	}
	return " of " + elide(word(steps[0].JobName), 24) + " (" + elide(word(steps[0].User), 16) + ")"
}

// launched returns a step's command. For a batch script it shows the job's name, because the path is that of Slurm's
// copy.
func launched(step *analysis.Step) string {
	if step.Step == "batch" && len(step.Command) > 0 && path.Base(string(step.Command[0])) == "slurm_script" {
		return words(append([]analysis.Name{cmp.Or(step.JobName, "slurm_script")}, step.Command[1:]...))
	}
	return words(step.Command)
}

func (p *printer) steps() {
	owner, first := owners(p.s.Steps), []string{"STEP", "EXIT"}
	if owner == "" {
		first = []string{"STEP", "USER", "JOB NAME", "EXIT"}
	}
	t := newTable(first, []string{"TASKS", "WALL", "I/O", "READ", "WRITE", "META", "SYNC"}, "COMMAND")
	endings := map[analysis.StepID]string{}
	for _, task := range p.s.Tasks {
		if known := endings[task.StepID]; known == "" || known == "0" {
			endings[task.StepID] = ending(task)
		}
	}
	steps := p.busiest(p.s.Steps, 3)
	for _, step := range steps {
		row, b := []string{word(step.Title())}, &step.Busy
		if owner == "" {
			row = append(row, elide(word(step.User), 10), elide(word(step.JobName), 12))
		}
		t.add(append(row, endings[step.StepID], units.Count(step.Logs), duration(step.Wall), busyShare(b), share(b.Read, b.Wall),
			share(b.Write, b.Wall), share(b.Meta, b.Wall), share(b.Sync, b.Wall), launched(step))...)
	}
	title := heading("Steps"+owner, len(steps), len(p.s.Steps)) + ", with the share of wall time in I/O"
	if p.s.Busy.Estimated {
		title += " (~ estimated from totals)"
	}
	p.section(title, t, !p.Verbose)
}

func ending(task *analysis.Task) string {
	switch {
	case !task.Finished:
		return "unfinished"
	case task.Signal != "":
		return task.Signal
	case task.ExitCode != nil:
		return fmt.Sprint(*task.ExitCode)
	default:
		return "unknown"
	}
}

// overview writes a line on reads, writes and metadata, and one for each section that only --verbose shows in full.
func (p *printer) overview() {
	s, total := p.s, &p.s.Total
	if s.Profile != nil {
		p.transfers("Read", total.BytesRead, total.Reads, s.Profile.Read)
		p.transfers("Written", total.BytesWritten, total.Writes, s.Profile.Write)
	}
	if len(s.StorageNotKnown) > 0 && (p.Verbose || !total.Storage.Known()) {
		p.line("Cache     not known on %s, where the kernel does not count what a task fetches", analysis.JoinNames(s.StorageNotKnown, " and "))
	}
	text := fmt.Sprintf("%s of the I/O time; %s, %s, %s", share(total.MetaTime, total.Time),
		units.Counted(total.Opens, "open"), units.Counted(total.Stats, "stat"), units.Counted(total.Errors, "failed call"))
	if len(s.Failures) > 0 && s.Failures[0].Errno != analysis.UnknownErrno {
		text += fmt.Sprintf(" (%s %s)", units.Count(s.Failures[0].Count), s.Failures[0].Errno)
	}
	p.line("Metadata  %s", text)
	if p.Verbose {
		return
	}
	for _, file := range few(p, s.SharedFiles, 1) {
		p.line("Shared    %s on %s (%s writing): %s", units.Counted(file.Shared.Ranks, "rank"),
			units.Counted(file.Shared.Hosts, "node"), units.Count(file.Shared.Writers), p.path(file.Path))
	}
	for _, f := range few(p, s.Families, 1) {
		p.line("Per rank  %s of %s on %s: %s", units.Counted(f.Files, "file"), units.Counted(f.Ranks, "rank"),
			units.Counted(f.Hosts, "node"), p.path(f.Pattern))
	}
	if len(s.Phases) > 0 {
		phase := slices.MaxFunc(s.Phases, func(a, b *analysis.Phase) int { return cmp.Compare(a.Time, b.Time) })
		p.line("Phases    %s; %s has %s of the I/O time", units.Count(len(s.Phases)), phaseName(phase.Name), share(phase.Time, total.Time))
	}
	for _, call := range few(p, s.Slowest, 1) {
		p.line("Longest   %s %s at %s: %s", duration(call.Duration), call.Op, duration(call.Start), p.path(call.Path))
	}
}

func (p *printer) transfers(title string, bytes, calls int64, t *analysis.Transfers) {
	if t == nil {
		return
	}
	text := fmt.Sprintf("%s in %s, %s", units.Size(bytes), units.Counted(calls, "call"), bandwidth(t))
	if t.Latency != nil {
		text += ", median " + duration(t.Latency.P50)
	}
	if placed := t.Patterned(); placed > 0 {
		text += ", " + share(t.Sequential, placed) + " sequential"
	}
	if t.CachedShare != nil {
		text += ", " + cachedShare(t) + " cached"
	}
	p.line("%-9s %s", title, text)
}

func (p *printer) balance() {
	for _, step := range p.busiest(p.s.BalancedSteps(), 1) {
		b := step.Balance
		t := newTable([]string{""}, []string{"MIN", "MEAN", "MAX", "CV"})
		add := func(name string, s analysis.Spread, unit func(int64) string) {
			t.add(name, unit(s.Min), unit(int64(s.Mean+0.5)), unit(s.Max), fmt.Sprintf("%.2f", s.CV))
		}
		add("I/O time", b.Time, nanoseconds)
		if add("bytes", b.Bytes, units.Size); p.Verbose {
			add("calls", b.Calls, units.Count)
		}
		p.section(fmt.Sprintf("Across the %s of %s", units.Counted(b.Count, b.By), word(step.Title())), t, false)
		text := "  slowest: " + eventfmt.Printable(string(b.Slowest))
		if b.End > 0 {
			text += fmt.Sprintf(", from %s to %s; half were done at %s", duration(b.Start), duration(b.End), duration(b.MedianEnd))
		}
		p.line("%s", text)
	}
}

func (p *printer) findings() {
	if len(p.s.Findings) == 0 {
		p.line("\nFindings: none")
		return
	}
	findings := few(p, p.s.Findings, 2)
	p.line("\n%s, by the time at stake", heading("Findings", len(findings), len(p.s.Findings)))
	for _, f := range findings {
		lead, message := fmt.Sprintf("  %8s  ", duration(f.Stake)), eventfmt.Printable(string(f.Message))
		if f.Path != "" && p.Basenames {
			message = strings.ReplaceAll(message, word(f.Path), p.path(f.Path))
		} else if f.Path != "" && !strings.Contains(message, word(f.Path)) {
			message = word(f.Path) + ": " + message
		}
		p.paragraph(lead, message)
		p.paragraph(strings.Repeat(" ", len(lead)-3)+"-> ", eventfmt.Printable(string(f.Advice)))
	}
}

func (p *printer) path(name analysis.Name) string {
	if name == "" {
		return unnamedRow
	}
	if p.Basenames {
		name = analysis.Name(path.Base(string(name)))
	}
	return word(name)
}

func word(name analysis.Name) string { return eventfmt.Quote(string(name)) }

func words(names []analysis.Name) string { return analysis.JoinNames(names, " ") }
