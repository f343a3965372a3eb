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
	"time"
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

// wordOrQuantity keeps a number on one line with its unit.
var wordOrQuantity = regexp.MustCompile(`[^ ]*[0-9] (?:[um]?s|(?:[KMGT]i)?B)\b[^ ]*|[^ ]+`)

// paragraph wraps text at the screen's width. The first line starts with lead, and the others are indented to match.
func (p *printer) paragraph(lead, text string) {
	line := lead
	for i, word := range wordOrQuantity.FindAllString(text, -1) {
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

// busiest returns the steps to show: all if there is room, and otherwise those with the most I/O time.
func (p *printer) busiest(steps []*analysis.Step, room int) []*analysis.Step {
	steps = slices.Clone(steps)
	if !p.Verbose && len(steps) > room {
		slices.SortStableFunc(steps, func(a, b *analysis.Step) int { return cmp.Compare(b.Busy.Time(), a.Busy.Time()) })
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
	steps := p.busiest(p.s.Steps, 3)
	figures := []string{"TASKS", "WALL", "I/O", "BUSIEST", "READ", "WRITE", "META", "SYNC"}
	const busiestColumn = 3
	hasRanks := slices.ContainsFunc(steps, func(s *analysis.Step) bool { return s.Balance != nil })
	shown := func(cells []string) []string {
		if hasRanks {
			return cells
		}
		return slices.Delete(cells, busiestColumn, busiestColumn+1)
	}
	t := newTable(first, shown(figures), "COMMAND")
	endings := map[analysis.StepID]string{}
	for _, task := range p.s.Tasks {
		if known := endings[task.StepID]; known == "" || known == "0" {
			endings[task.StepID] = ending(task)
		}
	}
	for _, step := range steps {
		row, b := []string{word(step.Title())}, &step.Busy
		if owner == "" {
			row = append(row, elide(word(step.User), 10), elide(word(step.JobName), 12))
		}
		part := func(d time.Duration) string {
			if b.NotKnown {
				return "?"
			}
			return share(d, b.Wall)
		}
		busiest := busyShare(&analysis.Busy{Wall: b.Wall, Read: time.Duration(max(b.Busiest, b.Share) * float64(b.Wall)),
			Estimated: b.Estimated, LowerBound: b.LowerBound, NotKnown: b.NotKnown})
		t.add(slices.Concat(row, []string{endings[step.StepID]}, shown([]string{units.Count(step.Logs), duration(step.Wall), busyShare(b), busiest,
			part(b.Read), part(b.Write), part(b.Meta), part(b.Sync)}), []string{launched(step)})...)
	}
	title := heading("Steps"+owner, len(steps), len(p.s.Steps)) + ", with the share of wall time in I/O"
	if hasRanks {
		title = heading("Steps"+owner, len(steps), len(p.s.Steps)) + ", with the ranks' mean share of wall time in I/O"
	}
	if p.s.Busy.Estimated {
		title += " (~ estimated from totals)"
	}
	p.section(title, t, !p.Verbose)
}

func ending(task *analysis.Task) string {
	if !task.Finished {
		return "unfinished"
	}
	return exit(task.ExitCode, task.Signal)
}

func exit(code *int, signal string) string {
	switch {
	case signal != "":
		return signal
	case code != nil:
		return fmt.Sprint(*code)
	default:
		return "unknown"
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
