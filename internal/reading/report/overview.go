package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

// overview writes a line on each way in which the job used its data, and one for each section that only --verbose shows.
func (p *printer) overview() {
	s, data := p.s, &p.s.Data
	p.elapsed()
	if data.Profile != nil {
		p.transfers("Read", data.BytesRead, data.Reads, data.ReadOpens, data.Profile.Read)
		p.transfers("Written", data.BytesWritten, data.Writes, data.WriteOpens, data.Profile.Write)
		if m := data.Profile.Mapped; m != nil && data.FaultStorage.Known() {
			p.item("Mapped", units.Size(data.FaultStorage.Bytes)+" fetched by page faults "+rates(m.ElapsedBandwidth, m.BurstBandwidth))
		} else if m != nil {
			p.item("Mapped", duration(m.Elapsed)+" in page faults that waited for storage")
		}
	}
	if len(s.StorageNotKnown) > 0 && (p.Verbose || !data.Storage.Known()) {
		p.line("Cache     not known on %s, where the kernel does not count what a task fetches", analysis.JoinNames(s.StorageNotKnown, " and "))
	}
	p.metadata()
	p.startUp()
	if s.PipeWait > s.Wall/100 {
		p.item("Pipes", duration(s.PipeWait)+" summed in calls on pipes, sockets and terminals, which is not file I/O")
	}
	if !p.Verbose {
		p.highlights()
	}
}

// elapsed writes the time in which the job did any I/O, which is what a program's own timer shows.
func (p *printer) elapsed() {
	s := p.s
	if s.IOTime == 0 {
		return
	}
	text := fmt.Sprintf("%s of %s (%s) had a call in progress", duration(s.IOTime), duration(s.Wall), share(s.IOTime, s.Wall))
	if s.Busy.LowerBound {
		text = "at least " + text
	}
	if s.BurstTime > s.IOTime+s.Wall/20 {
		text += fmt.Sprintf("; %s (%s) was in bursts of I/O", duration(s.BurstTime), share(s.BurstTime, s.Wall))
	}
	p.item("I/O", text)
}

func (p *printer) item(title, text string) { p.paragraph(fmt.Sprintf("%-9s ", title), text) }

// rates shows a burst's own rate only where that is clearly lower, because time passed between the calls.
func rates(inCalls, inBursts *float64) string {
	switch {
	case inCalls == nil:
		return "at a rate that is not known"
	case inBursts != nil && *inBursts < 0.9**inCalls:
		return "at " + rate(inBursts) + " from open to close (" + rate(inCalls) + " in the calls)"
	}
	return "at " + rate(inCalls)
}

// leastForRate keeps a few lines of output from being shown as a bandwidth.
const leastForRate = 16 << 10

func (p *printer) transfers(title string, bytes, calls, opens int64, t *analysis.Transfers) {
	if t == nil {
		return
	}
	text := units.Size(bytes) + " " + rates(t.ElapsedBandwidth, t.BurstBandwidth)
	if bytes < leastForRate {
		text = units.Size(bytes)
	} else if t.ElapsedBandwidth == nil && t.Elapsed == 0 && t.Bandwidth > 0 {
		text = units.Size(bytes) + " at " + rate(&t.Bandwidth) + " over the calls' summed time, without syncs"
	}
	text += "; " + units.Counted(calls, "call")
	if t.Latency != nil {
		text += ", median " + duration(t.Latency.P50)
	}
	// Small files are each read from their start, in whatever order the job picks them.
	const fewCallsEach, manyOpens = 8, 16
	if placed := t.Patterned(); opens >= manyOpens && opens <= 2*calls && calls < fewCallsEach*opens {
		text += ", a few for each open"
	} else if placed > 0 && 10*t.Latency.Events >= 9*calls {
		text += ", " + share(t.Sequential, placed) + " sequential"
	}
	if t.CachedShare != nil {
		text += ", " + cachedShare(t) + " cached"
	}
	p.item(title, text)
}

func (p *printer) metadata() {
	data := &p.s.Data
	if data.Calls == 0 {
		return
	}
	text := fmt.Sprintf("%s of the summed time; %s, %s, %s", share(data.MetaTime, data.Time),
		units.Counted(data.Opens, "open"), units.Counted(data.Stats, "stat"), units.Counted(data.Errors, "failed call"))
	for _, failure := range few(p, p.s.Failures, 1) {
		// The failures of start-up are counted in the same list.
		if least := failure.Count - (p.s.Total.Errors - data.Errors); failure.Errno != analysis.UnknownErrno && 2*least > data.Errors {
			text += " (mostly " + failure.Errno + ")"
		}
	}
	p.item("Metadata", text)
}

func (p *printer) startUp() {
	if g := &p.s.StartUp; g.Files > 0 && p.s.Data.Files < p.s.FileCount {
		took := duration(g.Elapsed)
		if g.Elapsed == 0 {
			took = duration(g.Time) + " summed"
		}
		p.item("Start-up", fmt.Sprintf("%s on %s of libraries and the system; %s read, %s", took,
			units.Counted(g.Files, "path"), units.Size(g.BytesRead), units.Counted(g.Errors, "failed call")))
	}
}

func (p *printer) highlights() {
	s := p.s
	if i := slices.IndexFunc(s.SharedFiles, func(f *analysis.File) bool { return !f.StartUp }); i >= 0 {
		file := s.SharedFiles[i]
		p.line("Shared    %s on %s (%s writing): %s", units.Counted(file.Shared.Ranks, "rank"),
			units.Counted(file.Shared.Hosts, "node"), units.Count(file.Shared.Writers), p.path(file.Path))
	}
	if i := slices.IndexFunc(s.Families, func(f *analysis.Family) bool { return !analysis.IsStartUpPath(string(f.Pattern)) }); i >= 0 {
		f := s.Families[i]
		p.line("Per rank  %s of %s on %s: %s", units.Counted(f.Files, "file"), units.Counted(f.Ranks, "rank"),
			units.Counted(f.Hosts, "node"), p.path(f.Pattern))
	}
	p.busiestPhases()
	if i := slices.IndexFunc(s.Slowest, func(c *analysis.SlowCall) bool {
		return c.Duration > s.Wall/10 || !analysis.IsStartUpPath(string(c.Path))
	}); i >= 0 {
		call := s.Slowest[i]
		p.line("Longest   %s %s at %s: %s", duration(call.Duration), call.Op, duration(call.Start), p.path(call.Path))
	}
}

func (p *printer) busiestPhases() {
	const most = 2
	phases := slices.Clone(p.s.Phases)
	if len(phases) == 0 {
		return
	}
	slices.SortStableFunc(phases, func(a, b *analysis.Phase) int { return cmp.Compare(b.Elapsed, a.Elapsed) })
	phases = phases[:min(len(phases), most)]
	slices.SortStableFunc(phases, func(a, b *analysis.Phase) int { return cmp.Compare(a.Began, b.Began) })
	text := strings.Join(analysis.Map(phases, func(phase *analysis.Phase) string {
		text := fmt.Sprintf("%s at %s for %s", elide(phaseName(phase.Name), 24), duration(phase.Began), duration(phase.Duration))
		if !phase.Detected {
			text += " (I/O " + busyShare(&phase.Busy) + ")"
		}
		return text
	}), "; ")
	if more := len(p.s.Phases) - len(phases); more > 0 {
		text += "; " + units.Count(more) + " more"
	}
	p.item("Phases", text)
}

func (p *printer) balance() {
	for _, step := range p.busiest(p.s.BalancedSteps(), 1) {
		b, timeName := step.Balance, "I/O time"
		if step.Busy.NotKnown {
			continue
		} else if step.Busy.Estimated {
			timeName = "~ I/O time"
		}
		t := newTable([]string{""}, []string{"MIN", "MEAN", "MAX", "CV"})
		add := func(name string, s analysis.Spread, unit func(int64) string) {
			t.add(name, unit(s.Min), unit(int64(s.Mean+0.5)), unit(s.Max), fmt.Sprintf("%.2f", s.CV))
		}
		add(timeName, b.Elapsed, nanoseconds)
		if add("bytes", b.Bytes, units.Size); p.Verbose {
			add("calls", b.Calls, units.Count)
		}
		p.section(fmt.Sprintf("Across the %s of %s", units.Counted(b.Count, b.By), word(step.Title())), t, false)
		if step.Busy.Estimated {
			p.line("  which is slowest is not known: without events, calls that overlap are added up")
			continue
		}
		text := "  slowest: " + eventfmt.Printable(string(b.Slowest))
		if b.End > 0 {
			text += fmt.Sprintf(", from %s to %s; half were done at %s", duration(b.Start), duration(b.End), duration(b.MedianEnd))
		}
		p.line("%s", text)
	}
}
