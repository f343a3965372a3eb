package page

import (
	"github.com/hpc-iotrace/iotrace/internal/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Page is an analysis.Observer that gathers what the charts need, in memory that does not grow with the events.
type Page struct {
	axis          axis
	headers       []*tracelog.Header
	read, written series
	calls         [kinds]series
	heat          heat
	offsets       offsets
	marks         marks
	latencies     latencies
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
		x, row := p.axis.extent(e), p.heat.row(log, e.Rank)
		p.count(kind, row, x.first)
		row.time.spread(&x, int64(e.Duration))
		p.latencies.add(kind, e.Duration)
		if e.Op == tracelog.OpCopy {
			p.count(kindWrite, row, x.first)
		}
		if kind > kindWrite || e.Bytes <= 0 {
			continue
		}
		who := e.Rank
		if who == tracelog.None {
			who = task
		}
		file, offset := e.File, e.Offset
		if kind == kindRead {
			p.read.spread(&x, e.Bytes)
			row.read.spread(&x, e.Bytes)
			p.offsets.add(file, access{e.Start, offset, float32(e.Bytes), who})
			if e.Op != tracelog.OpCopy {
				continue
			}
			file, offset = e.File2, e.Offset2
		}
		p.written.spread(&x, e.Bytes)
		row.written.spread(&x, e.Bytes)
		p.offsets.add(file, access{e.Start, offset, -float32(e.Bytes), who})
	}
}

func (p *Page) count(kind uint8, row *heatRow, bin int) {
	p.charted++
	p.calls[kind].add(bin, 1)
	row.calls.add(bin, 1)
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
