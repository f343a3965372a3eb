package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

// unnamedRow cannot be mistaken for a path, which is quoted when it has a space.
const unnamedRow = "(no file, or name lost)"

func (p *printer) mounts() {
	t, mounts := p.newSumTable([]string{"TYPE"}, "MOUNT"), few(p, p.s.Mounts, 2)
	for _, mount := range mounts {
		t.addSums([]string{word(mount.FSType)}, &mount.Sums, mount.Profile, word(mount.Point))
	}
	t.print(heading("Mounts", len(mounts), len(p.s.Mounts)), !p.Verbose)
}

func (p *printer) files() {
	t, files, all := p.newSumTable(nil, "PATH"), p.s.Files, p.Verbose || p.AllFiles
	if !all {
		files = few(p, files, 5)
	}
	for _, file := range files {
		t.addSums(nil, &file.Sums, file.Profile, p.fileName(file))
	}
	if unnamed := &p.s.Unnamed; unnamed.Calls > 0 && all || unnamed.Bytes() > 0 {
		t.addSums(nil, unnamed, nil, unnamedRow)
	}
	t.print(heading("Files", len(files), p.s.FileCount), !all)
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
	for _, former := range file.FormerPaths {
		name += " (was " + p.path(former) + ")"
	}
	return name
}

func (p *printer) folders() {
	t := p.newSumTable([]string{"FILES"}, "FOLDER")
	for _, folder := range p.s.Folders {
		t.addSums([]string{units.Count(folder.Files)}, &folder.Sums, folder.Profile, p.boundPath(folder.Path, folder.HostPath))
	}
	t.print(heading("Folders", len(p.s.Folders), p.s.FolderCount), false)
}

func (p *printer) sharing() {
	t := p.newSumTable([]string{"RANKS", "WRITERS", "NODES"}, "PATH")
	for _, f := range p.s.SharedFiles {
		t.addSums([]string{fmt.Sprint(f.Shared.Ranks), fmt.Sprint(f.Shared.Writers), fmt.Sprint(f.Shared.Hosts)}, &f.Sums, f.Profile, p.fileName(f))
	}
	t.print(heading("Shared files", len(p.s.SharedFiles), p.s.SharedCount), false)
	t = p.newSumTable([]string{"STEP", "FILES", "RANKS", "NODES"}, "PATTERN")
	for _, f := range p.s.Families {
		t.addSums([]string{word(f.Title()), fmt.Sprint(f.Files), fmt.Sprint(f.Ranks), fmt.Sprint(f.Hosts)}, &f.Sums, f.Profile, p.path(f.Pattern))
	}
	t.print(heading("File-per-rank families", len(p.s.Families), p.s.FamilyCount), false)
}

func (p *printer) operations() {
	t := newTable([]string{"OP"}, []string{"CALLS", "ERRORS", "BYTES", "I/O TIME", "SHARE", "P50", "P90", "P99", "MAX"})
	for _, op := range p.s.Operations {
		t.add(append([]string{op.Op, units.Count(op.Calls), units.Count(op.Errors), units.Size(op.Bytes()), duration(op.Time),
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
	t := p.newSumTable([]string{"FROM", "TO", "I/O"}, "PHASE")
	for _, phase := range p.s.Phases {
		t.addSums([]string{duration(phase.Start), duration(phase.End), busyShare(&phase.Busy)}, &phase.Sums, phase.Profile, phaseName(phase.Name))
	}
	t.print("Phases", false)
}

func (p *printer) ranks() {
	t := p.newSumTable([]string{"STEP", "EXIT", "I/O"}, "TASK")
	for _, task := range p.s.Tasks {
		t.addSums([]string{word(task.Title()), ending(task), busyShare(&task.Busy)}, &task.Sums, task.Profile, word(task.Label))
	}
	t.print("Tasks", false)
	t = p.newSumTable([]string{"STEP", "I/O"}, "RANK")
	for _, rank := range p.s.Ranks {
		t.addSums([]string{word(rank.Title()), busyShare(&rank.Busy)}, &rank.Sums, rank.Profile, fmt.Sprint(rank.Rank, "@", word(rank.Host)))
	}
	t.print("Ranks", false)
}

func (p *printer) calls() {
	t := newTable([]string{"STEP", "TASK", "OP"}, []string{"TOOK", "AT", "RESULT"}, "PATH")
	for _, call := range p.s.Slowest {
		result := cmp.Or(call.Errno, units.Size(call.Bytes))
		if call.InFlight {
			result = "in flight"
		}
		t.add(word(call.Title()), word(call.Label), call.Op, duration(call.Duration), duration(call.Start), result, p.path(call.Path))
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

	t = newTable(nil, []string{"I/O TIME", "CALLS", "BYTES"}, "STACK")
	for _, site := range p.s.CallSites {
		figures := []string{duration(site.Time), units.Count(site.Calls), units.Size(site.Bytes())}
		for _, frame := range site.Stack {
			t.add(slices.Concat(figures, []string{word(frame)})...)
			clear(figures)
		}
	}
	p.section("Call sites", t, false)
}
