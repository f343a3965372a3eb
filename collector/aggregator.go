package collector

import (
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// aggregator adds a task's events, and the kernel's counters, to its totals.
type aggregator struct {
	totals
	verbose    bool
	probes     []string
	journal    *journal
	blindSpots *blindSpots
	links      *taskLinks
	layouts    layoutFinder
}

// wants reports whether the level counts a name. Only verbose counts pipes, sockets and devices.
func (a *aggregator) wants(name loader.NameID) bool { return a.verbose || !name.Pseudo() }

func (a *aggregator) wantsEvent(e *loader.Event) bool {
	return a.wants(e.Name) || e.Name2 != 0 && a.wants(e.Name2)
}

func (a *aggregator) addEvent(raw *loader.Event, first, second *file) {
	e := &raw.Event
	// This is the fast path: nearly every event is one more plain read or write of a file that was just counted.
	if r := first.row(e.Op, e.Rank); r != nil && first.dirty && first.layoutAt == 0 && e.Flags == 0 && e.Errno == 0 && (e.Op == tracelog.OpRead || e.Op == tracelog.OpWrite) {
		r.Calls++
		r.Bytes += max(e.Bytes, 0)
		r.Storage += max(e.Storage, 0)
		r.Time += e.Duration - e.Duration%tracelog.Tick
		return
	}
	if e.Op == tracelog.OpCopy && e.Flags&tracelog.Private != 0 {
		e = new(*e)
		e.File, e.File2 = standIn(raw.Name), standIn(raw.Name2)
	}
	e.Tally(func(_ *tracelog.File, op tracelog.Op, counts tracelog.Counts) {
		side, name := first, raw.Name
		if op != e.Op && op == tracelog.OpWrite {
			side, name = second, raw.Name2
		}
		// One end of a copy may be a pipe.
		if a.wants(name) {
			a.count(side, op, e.Rank, counts)
		}
	})
}

// standIn says of a file whose name is withheld whether it is a stream.
func standIn(name loader.NameID) *tracelog.File {
	if name.Pseudo() {
		return &tracelog.File{Flags: tracelog.Stream}
	}
	return nil
}

func (a *aggregator) count(f *file, op tracelog.Op, rank int32, counts tracelog.Counts) {
	if f == nil || !f.countsFetches {
		counts.Storage = 0
	}
	a.add(f, op, rank, counts)
	a.journal.touch(f)
	a.links.addCalls(f, op, counts)
	if f != nil && f.layoutAt != 0 {
		a.layouts.count(f, counts.Bytes)
	}
	if op == tracelog.OpMmap {
		a.blindSpots.addMappings(a.probes, f, counts)
	}
}
