package page

import (
	"cmp"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Page is an analysis.Observer that gathers what the charts need, in memory that does not grow with the events.
type Page struct {
	axis      axis
	calls     [kinds][bins]int64
	pagedIn   series // the bytes that page faults fetched from storage
	heat      heat
	offsets   offsets
	marks     marks
	latencies latencies
	lastCall  int64 // the start of the current log's latest call
	// The bin of the latest event, which most others share.
	bin              int
	binStart, binEnd int64
	// The totals also count operations that have no event, and so no place in a chart.
	charted, counted int64
}

// The series of the charts of calls. They are the kinds of I/O, except that mappings and page faults have a series of
// their own: they move no counted bytes, and would hide the read calls.
const (
	kindRead = iota
	kindWrite
	kindMetadata
	kindSync
	kindMapped
	kinds
)

var (
	kindNames = [kinds]string{"read", "write", "metadata", "sync", "mapped"}
	seriesOf  = [...]uint8{tracelog.OpKindRead: kindRead, tracelog.OpKindWrite: kindWrite, tracelog.OpKindMeta: kindMetadata, tracelog.OpKindSync: kindSync}
)

// New returns a Page that has seen no events.
func New() *Page { return &Page{} }

// Begin implements analysis.Observer.
func (p *Page) Begin(headers []*tracelog.Header, first, last int64) {
	p.axis = newAxis(first, last)
	p.heat.begin(headers)
}

// Events implements analysis.Observer.
func (p *Page) Events(log int, events []tracelog.Event) {
	task := int32(p.heat.headers[log].Task)
	for i := range events {
		e := &events[i]
		if !e.Op.Kind().IsIO() {
			if e.Op == tracelog.OpMark {
				p.marks.add(&p.axis, e)
			}
			continue
		}
		lane := p.heat.lane(log, e.Rank)
		busyFrom, end := lane.cover(e)
		if e.Flags&tracelog.InFlight != 0 {
			// A call that hangs takes time, but is counted only when it returns.
			lane.row.time.spread(p.axis.place(busyFrom), p.axis.place(end), end-busyFrom)
			continue
		}
		if e.Start < p.binStart || e.Start >= p.binEnd {
			p.bin, p.binStart, p.binEnd = p.axis.binAround(e.Start)
		}
		var read, written int64
		calls := int64(1)
		if e.Op.Kind() == tracelog.OpKindCopy {
			// The data flows in and out throughout the call, so both sides are drawn over all of its time.
			from, to := e.SplitCopy()
			to.Start = from.Start
			read, _ = p.addCall(&from, task)
			_, written = p.addCall(&to, task)
			calls++
		} else {
			read, written = p.addCall(e, task)
		}
		p.charted, p.lastCall = p.charted+calls, max(p.lastCall, e.Start)

		if lane.bin != p.bin {
			lane.flush()
			lane.bin = p.bin
		}
		lane.calls += calls
		if end < p.binEnd {
			lane.read += read
			lane.written += written
			lane.time += end - busyFrom
			continue
		}
		from, to := p.axis.place(e.Start), p.axis.place(end)
		lane.row.read.spread(from, to, read)
		lane.row.written.spread(from, to, written)
		lane.row.time.spread(p.axis.place(busyFrom), to, end-busyFrom)
	}
}

// addCall counts an event, or one side of a copy, in the current bin. It returns the bytes that the call moved.
func (p *Page) addCall(e *tracelog.Event, task int32) (read, written int64) {
	series := seriesOf[e.Op.Kind()]
	if e.Op.Class() == tracelog.ClassMmap {
		series = kindMapped
	}
	p.calls[series][p.bin]++
	p.latencies.add(series, e.Duration)
	if e.Op == tracelog.OpFault && e.Storage > 0 {
		p.pagedIn.spread(p.axis.place(e.Start), p.axis.place(e.Start+int64(e.Duration)), e.Storage)
	}
	if series == kindMapped && e.Size > 0 && e.Errno == 0 {
		p.offsets.add(&p.axis, e, e.Size, task)
	}
	if series > kindWrite || e.Bytes <= 0 {
		return 0, 0
	}
	p.offsets.add(&p.axis, e, e.Bytes, task)
	if series == kindRead {
		return e.Bytes, 0
	}
	return 0, e.Bytes
}

// EndLog implements analysis.Observer.
func (p *Page) EndLog(log int, task *analysis.Task, totals []tracelog.Total) {
	for i := range totals {
		if totals[i].Op.Kind().IsIO() {
			p.counted += totals[i].Calls
		}
	}
	if task == nil || !task.Finished {
		// Other tasks may have run on after this log was cut.
		p.heat.addGap(log, int(p.axis.place(p.lastCall)), bins-1)
	}
	for _, dark := range cmp.Or(task, &analysis.Task{}).Dark {
		p.heat.addGap(log, int(p.axis.place(dark[0])), int(p.axis.place(dark[1])))
	}
	p.heat.endLog()
	p.lastCall = p.axis.first
}

// Finish implements analysis.Observer. It shortens the summary's longest lists, so the page must be the last observer.
func (p *Page) Finish(s *analysis.Summary) {
	files := func(all []*analysis.File) []*analysis.File {
		return shortlist(all, func(f *analysis.File) *analysis.Sums { return &f.Sums },
			func(f *analysis.File) float64 { return float64(f.Tasks) },
			func(f *analysis.File) float64 { return float64(f.Elapsed) })
	}
	s.Files, s.SharedFiles = files(s.Files), files(s.SharedFiles)
	s.Folders = shortlist(s.Folders, func(f *analysis.Folder) *analysis.Sums { return &f.Tree.Sums },
		func(f *analysis.Folder) float64 { return float64(f.Tree.Files) },
		func(f *analysis.Folder) float64 { return float64(f.Tree.Elapsed) },
		func(f *analysis.Folder) float64 { return float64(f.Files) },
		func(f *analysis.Folder) float64 { return float64(f.Time) })
	s.Families = shortlist(s.Families, func(f *analysis.Family) *analysis.Sums { return &f.Sums },
		func(f *analysis.Family) float64 { return float64(f.Files) })
}
