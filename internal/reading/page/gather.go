package page

import (
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Page is an analysis.Observer that gathers what the charts need, in memory that does not grow with the events.
type Page struct {
	axis      axis
	headers   []*tracelog.Header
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

// The kinds of operation that the charts tell apart.
const (
	kindRead = iota
	kindWrite
	kindMetadata
	kindSync
	kindMapped
	kinds
	notIO = kinds
)

var kindNames = [kinds]string{"read", "write", "metadata", "sync", "mapped"}

var kindOf = func() (table [256]uint8) {
	for i := range table {
		switch op := tracelog.Op(i); {
		case op == tracelog.OpRead || op == tracelog.OpCopy:
			table[i] = kindRead
		case op == tracelog.OpWrite:
			table[i] = kindWrite
		case op.Class() == tracelog.ClassSync:
			table[i] = kindSync
		case op.Class() == tracelog.ClassMmap:
			table[i] = kindMapped
		case op.Class()&(tracelog.ClassProcess|tracelog.ClassLifecycle|tracelog.ClassTracer) != 0:
			table[i] = notIO
		default:
			table[i] = kindMetadata
		}
	}
	return table
}()

// New returns a Page that has seen no events.
func New() *Page { return &Page{} }

// Begin implements analysis.Observer.
func (p *Page) Begin(headers []*tracelog.Header, first, last int64) {
	p.axis, p.headers = newAxis(first, last), headers
	p.heat.begin(headers)
}

// Events implements analysis.Observer.
func (p *Page) Events(log int, events []tracelog.Event) {
	task := int32(p.headers[log].Task)
	for i := range events {
		e := &events[i]
		kind := kindOf[e.Op]
		if kind == notIO || e.Flags&tracelog.InFlight != 0 {
			if e.Op == tracelog.OpMark {
				p.marks.add(&p.axis, e)
			}
			continue
		}
		read, written, calls := int64(0), int64(0), int64(1)
		if kind <= kindWrite && e.Bytes > 0 {
			if kind == kindRead {
				read = e.Bytes
				p.offsets.add(e.File, e.Offset, e, task, 1)
			} else {
				written = e.Bytes
				p.offsets.add(e.File, e.Offset, e, task, -1)
			}
			if e.Op == tracelog.OpCopy {
				written = e.Bytes
				p.offsets.add(e.File2, e.Offset2, e, task, -1)
			}
		}
		if e.Start < p.binStart || e.Start >= p.binEnd {
			p.bin, p.binStart, p.binEnd = p.axis.binAround(e.Start)
		}
		p.calls[kind][p.bin]++
		p.latencies.add(kind, e.Duration)
		if e.Op == tracelog.OpCopy {
			p.calls[kindWrite][p.bin]++
			calls++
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
		x := p.axis.extent(e)
		lane.row.read.spread(&x, read)
		lane.row.written.spread(&x, written)
		lane.row.time.spread(&x, int64(e.Duration))
	}
}

// EndLog implements analysis.Observer.
func (p *Page) EndLog(_ int, _ *analysis.Task, totals []tracelog.Total) {
	p.heat.endLog()
	for i := range totals {
		if kindOf[totals[i].Op] != notIO {
			p.counted += totals[i].Calls
		}
	}
}

// Finish implements analysis.Observer. The page adds nothing to the summary.
func (p *Page) Finish(*analysis.Summary) {}
