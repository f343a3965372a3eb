package page

import (
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Page is an analysis.Observer that gathers what the charts need, in memory that does not grow with the events.
type Page struct {
	axis      axis
	calls     [kinds][bins]int64
	heat      heat
	offsets   offsets
	marks     marks
	latencies latencies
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
		if !e.Op.Kind().IsIO() || e.Flags&tracelog.InFlight != 0 {
			if e.Op == tracelog.OpMark {
				p.marks.add(&p.axis, e)
			}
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
		p.charted += calls

		lane := p.heat.lane(log, e.Rank)
		if lane.bin != p.bin {
			lane.flush()
			lane.bin = p.bin
		}
		lane.calls += calls
		if e.Start+int64(e.Duration) < p.binEnd {
			lane.read += read
			lane.written += written
			lane.time += int64(e.Duration)
			continue
		}
		from, to := p.axis.place(e.Start), p.axis.place(e.Start+int64(e.Duration))
		lane.row.read.spread(from, to, read)
		lane.row.written.spread(from, to, written)
		lane.row.time.spread(from, to, int64(e.Duration))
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
	if series > kindWrite || e.Bytes <= 0 {
		return 0, 0
	}
	p.offsets.add(e, task)
	if series == kindRead {
		return e.Bytes, 0
	}
	return 0, e.Bytes
}

// EndLog implements analysis.Observer.
func (p *Page) EndLog(_ int, _ *analysis.Task, totals []tracelog.Total) {
	p.heat.endLog()
	for i := range totals {
		if totals[i].Op.Kind().IsIO() {
			p.counted += totals[i].Calls
		}
	}
}

// Finish implements analysis.Observer. The page adds nothing to the summary.
func (p *Page) Finish(*analysis.Summary) {}
