package tracelog

import "slices"

// section is a run of chunks, and the run of totals frames after it, which counts their events.
type section struct {
	chunks, totals []*frame
	suspect        bool // some of its totals may be missing
}

// Totals returns one row for each file, operation and rank. The rows of an intact log are exact, whichever events were
// filtered or dropped. Where a log is unfinished or damaged, its events stand in for the missing totals, and the rows
// are a lower bound.
func (r *Reader) Totals() ([]Total, error) {
	var all totalsTable
	badLines := false
	for _, s := range r.sections() {
		stored, intact, err := r.sumTotals(s.totals)
		if err != nil {
			return nil, err
		}
		if r.lines && !badLines {
			// A damaged line, even an event's, may have swallowed any totals that followed it.
			if badLines, err = r.hasBadLines(slices.Concat(s.totals, s.chunks)...); err != nil {
				return nil, err
			}
		}
		if s.suspect || !intact || badLines || len(s.totals) == 0 {
			counted, err := r.sumEvents(s.chunks)
			if err != nil {
				return nil, err
			}
			// Either sum may be incomplete, but adding them could count an operation twice, so the larger one is used.
			if counted.calls > stored.calls {
				stored = counted
			}
		}
		if len(all.rows) == 0 {
			all = stored // most logs have one section, which then need not be summed again
		} else {
			all.add(stored.rows...)
		}
	}
	return all.rows, nil
}

func (r *Reader) sections() []*section {
	current := new(section)
	all := []*section{current}
	for i := range r.frames {
		f := &r.frames[i]
		current.suspect = current.suspect || f.afterGap
		switch f.kind {
		case kindChunk:
			if len(current.totals) > 0 {
				current = &section{suspect: f.afterGap}
				all = append(all, current)
			}
			current.chunks = append(current.chunks, f)
		case kindTotals:
			current.totals = append(current.totals, f)
		case kindHeader, kindFooter:
		}
	}
	current.suspect = current.suspect || r.footer == nil
	return all
}

func (r *Reader) sumTotals(frames []*frame) (sum totalsTable, intact bool, err error) {
	intact = true
	for _, f := range frames {
		rows, err := r.readTotals(f)
		intact = intact && err == nil
		if err := r.noteDamage(f, err); err != nil {
			return totalsTable{}, false, err
		}
		sum.add(rows...)
	}
	return sum, intact, nil
}

func (r *Reader) sumEvents(chunks []*frame) (totalsTable, error) {
	var sum totalsTable
	for _, f := range chunks {
		d, err := r.openChunk(f)
		for i := 0; err == nil && i < d.count; i++ {
			if d.next() {
				sum.addEvent(&d.event)
			} else {
				err = errMalformed
			}
		}
		if err := r.noteDamage(f, err); err != nil {
			return totalsTable{}, err
		}
	}
	return sum, nil
}
