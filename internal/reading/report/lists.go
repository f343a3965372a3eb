package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

// unnamedRow cannot be mistaken for a path, which is quoted when it has a space.
const unnamedRow = "(no file, or name lost)"

func (p *printer) mounts() {
	mounts := p.s.Mounts
	if withData := slices.DeleteFunc(slices.Clone(mounts), func(m *analysis.Mount) bool { return !m.HasData }); !p.Verbose && len(withData) > 0 {
		mounts = withData
	}
	t, shown := p.newSumTable([]string{"TYPE"}, "MOUNT"), few(p, mounts, 2)
	for _, mount := range shown {
		t.addSums([]string{word(mount.FSType)}, &mount.Sums, mount.Elapsed, mount.Profile, word(mount.Point))
	}
	t.print(heading("Mounts", len(shown), len(mounts)), !p.Verbose)
}

func (p *printer) files() {
	t, files, count, all := p.newSumTable(nil, "PATH"), p.s.Files, p.s.FileCount, p.Verbose || p.AllFiles
	if !all {
		files, count = few(p, p.s.DataFiles, 5), p.s.Data.Files
	}
	for _, file := range files {
		t.addSums(nil, &file.Sums, file.Elapsed, file.Profile, p.fileName(file))
	}
	if unnamed := &p.s.Unnamed; unnamed.Calls > 0 && all || unnamed.Bytes() > 0 {
		lacked := t.lacksElapsed
		t.addSums(nil, unnamed, 0, nil, unnamedRow)
		t.lacksElapsed = lacked || !t.hasElapsed // this row alone does not call for another column
	}
	t.print(heading("Files", len(files), count), !all)
}

func (p *printer) boundPath(path, onHost analysis.Name) string {
	if onHost == "" || p.Basenames {
		return p.path(path)
	}
	return word(path) + " (on the host " + word(onHost) + ")"
}

func (p *printer) fileName(file *analysis.File) string {
	name := p.boundPath(file.Path, file.HostPath)
	if l := file.Layout; l != nil {
		name += fmt.Sprintf(" (%s of %s)", units.Counted(l.StripeCount, "stripe"), units.Size(l.StripeSize))
	}
	if file.PathCut {
		name += " (cut)"
	}
	if file.OutsideRoot {
		name += " (outside the task's root)"
	}
	if file.Host != "" {
		name += " (on " + word(file.Host) + ")"
	}
	if file.Namesakes > 0 {
		name += " (" + units.Count(file.Namesakes) + " files of this name)"
	}
	return name + p.otherNames("was", file.FormerPaths) + p.otherNames("also", file.OtherPaths)
}

func (p *printer) otherNames(relation string, names []analysis.Name) (text string) {
	const most = 3
	if !p.Verbose && !p.AllFiles && len(names) > 0 {
		return " (" + relation + " " + word(analysis.Name(path.Base(string(names[0])))) + ")"
	}
	for _, name := range names[:min(len(names), most)] {
		text += " (" + relation + " " + p.path(name) + ")"
	}
	if len(names) > most {
		text += " (and " + units.Counted(len(names)-most, "other name") + ")"
	}
	return text
}

func (p *printer) folders() {
	t := p.newSumTable([]string{"FILES"}, "FOLDER")
	for _, folder := range slices.SortedFunc(slices.Values(p.s.Folders), p.s.Order.CompareTrees) {
		profile := folder.Profile // that of its own files, so it fits only a folder without others below it
		if folder.Files != folder.Tree.Files {
			profile = nil
		}
		t.addSums([]string{units.Count(folder.Tree.Files)}, &folder.Tree.Sums, folder.Tree.Elapsed, profile, p.boundPath(folder.Path, folder.HostPath))
	}
	t.print(heading("Folders, each with all below it", len(p.s.Folders), p.s.FolderCount), false)
}

func (p *printer) sharing() {
	t := p.newSumTable([]string{"RANKS", "WRITERS", "NODES"}, "PATH")
	for _, f := range p.s.SharedFiles {
		t.addSums([]string{fmt.Sprint(f.Shared.Ranks), fmt.Sprint(f.Shared.Writers), fmt.Sprint(f.Shared.Hosts)}, &f.Sums, f.Elapsed, f.Profile, p.fileName(f))
	}
	t.print(heading("Shared files", len(p.s.SharedFiles), p.s.SharedCount), false)
	t = p.newSumTable([]string{"STEP", "FILES", "RANKS", "NODES"}, "PATTERN")
	for _, f := range p.s.Families {
		t.addSums([]string{word(f.Title()), fmt.Sprint(f.Files), fmt.Sprint(f.Ranks), fmt.Sprint(f.Hosts)}, &f.Sums, f.Elapsed, f.Profile, p.path(f.Pattern))
	}
	t.print(heading("File-per-rank families", len(p.s.Families), p.s.FamilyCount), false)
}

func (p *printer) operations() {
	t := newTable([]string{"OP"}, []string{"CALLS", "ERRORS", "BYTES", "ELAPSED", "SUMMED", "OF SUM", "P50", "P90", "P99", "MAX"})
	for _, op := range p.s.Operations {
		t.add(append([]string{op.Op, units.Count(op.Calls), units.Count(op.Errors), units.Size(op.Bytes()), elapsedText(op.Elapsed, &op.Sums), duration(op.Time),
			share(op.Time, p.s.Total.Time)}, percentiles(op.Latency)...)...)
	}
	p.section("Operations", t, false)
	t = newTable([]string{""}, sizeBins[:])
	add := func(way string, x *analysis.Transfers) {
		if x != nil && x.Sizes != nil {
			t.add(append([]string{way}, analysis.Map(x.Sizes, units.Count)...)...)
		}
	}
	if p.s.Profile != nil {
		add("read", p.s.Profile.Read)
		add("write", p.s.Profile.Write)
	}
	p.section("Access sizes, in bytes", t, false)
}

func phaseName(name analysis.Name) string {
	if name == "" {
		return analysis.UnnamedPhase
	}
	return word(name)
}

func (p *printer) phases() {
	t, title := p.newSumTable([]string{"BEGAN", "TOOK", "I/O"}, "PHASE"), "Phases"
	for _, phase := range p.s.Phases {
		before := []string{duration(phase.Began), duration(phase.Duration), busyShare(&phase.Busy)}
		if phase.Detected {
			title = "Phases: the bursts of I/O, from first open to last close"
		}
		t.addSums(before, &phase.Sums, phase.Elapsed, phase.Profile, phaseName(phase.Name))
		if row := t.rows[len(t.rows)-1]; phase.Busy.NotKnown {
			copy(row[t.firstNumber:], slices.Repeat([]string{"?"}, t.numbers))
		}
	}
	t.print(title, false)
}

// ownElapsed returns the elapsed time in I/O of a task or rank, or 0 if it is only estimated.
func ownElapsed(b *analysis.Busy) time.Duration {
	if b.Estimated {
		return 0
	}
	return b.Time()
}

func (p *printer) ranks() {
	t := p.newSumTable([]string{"STEP", "EXIT", "I/O"}, "TASK")
	for _, task := range p.s.Tasks {
		t.addSums([]string{word(task.Title()), ending(task), busyShare(&task.Busy)}, &task.Sums, ownElapsed(&task.Busy), task.Profile, word(task.Label))
	}
	t.print("Tasks", false)
	t = p.newSumTable([]string{"STEP", "EXIT", "I/O"}, "RANK")
	for _, rank := range p.s.Ranks {
		t.addSums([]string{word(rank.Title()), exit(rank.ExitCode, rank.Signal), busyShare(&rank.Busy)}, &rank.Sums, ownElapsed(&rank.Busy), rank.Profile,
			fmt.Sprint(rank.Rank, "@", word(rank.Host)))
	}
	t.print("Ranks", false)
}

// who names a task, with the launcher's rank if there is one.
func who(task analysis.Name, rank *int32) string {
	if rank == nil {
		return word(task)
	}
	return fmt.Sprint("rank ", *rank, " of ", word(task))
}

func (p *printer) calls() {
	t := newTable([]string{"STEP", "TASK", "OP"}, []string{"TOOK", "AT", "RESULT"}, "PATH")
	for _, call := range p.s.Slowest {
		result := cmp.Or(call.Errno, units.Size(call.Bytes))
		if call.InFlight {
			result = "in flight"
		}
		t.add(word(call.Title()), who(call.Label, call.Rank), call.Op, duration(call.Duration), duration(call.Start), result, p.path(call.Path))
	}
	p.section("Slowest calls", t, false)

	t = newTable([]string{"ERRNO"}, []string{"CALLS"}, "PATH")
	for _, failure := range p.s.Failures {
		t.add(failure.Errno, units.Count(failure.Count), "(on "+units.Counted(failure.PathCount, "path")+")")
		for _, failed := range failure.Paths {
			t.add("", units.Count(failed.Count), p.path(failed.Path))
		}
	}
	p.section("Errors", t, false)

	t = newTable(nil, []string{"SUMMED", "CALLS", "BYTES"}, "STACK")
	for _, site := range p.s.CallSites {
		figures := []string{duration(site.Time), units.Count(site.Calls), units.Size(site.Bytes())}
		for _, frame := range site.Stack {
			t.add(slices.Concat(figures, []string{word(frame)})...)
			clear(figures)
		}
	}
	p.section("Call sites", t, false)
}
