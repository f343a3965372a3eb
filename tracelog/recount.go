package tracelog

import "slices"

// stretch is some chunks and the run of totals frames that covers them.
type stretch struct {
	chunks, totals []*frame
	doubtful       bool // some of its totals may be gone
}

// Totals returns one row for each file, operation and rank. The rows of an intact log are exact, whichever events were
// filtered or dropped. Where a log is unfinished or damaged, its events stand in for the missing totals, and the rows
// are a lower bound.
func (r *Reader) Totals() ([]Total, error) {
	var all ledger
	badLines := false
	for _, s := range r.stretches() {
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
		if s.doubtful || !intact || badLines || len(s.totals) == 0 {
			counted, err := r.sumEvents(s.chunks)
			if err != nil {
				return nil, err
			}
			// Either may lack something, and to mix them could count an operation twice.
			if counted.calls > stored.calls {
				stored = counted
			}
		}
		if len(all.rows) == 0 {
			all = stored
		} else {
			all.add(stored.rows...)
		}
	}
	return all.rows, nil
}

func (r *Reader) stretches() []*stretch {
	current := new(stretch)
	all := []*stretch{current}
	for i := range r.frames {
		f := &r.frames[i]
		current.doubtful = current.doubtful || f.afterGap
		switch f.kind {
		case kindChunk:
			if len(current.totals) > 0 {
				current = &stretch{doubtful: f.afterGap}
				all = append(all, current)
			}
			current.chunks = append(current.chunks, f)
		case kindTotals:
			current.totals = append(current.totals, f)
		case kindHeader, kindFooter:
		}
	}
	current.doubtful = current.doubtful || r.footer == nil
	return all
}

func (r *Reader) sumTotals(frames []*frame) (sum ledger, intact bool, err error) {
	intact = true
	for _, f := range frames {
		rows, err := r.readTotals(f)
		intact = intact && err == nil
		if err := r.noteDamage(f, err); err != nil {
			return ledger{}, false, err
		}
		sum.add(rows...)
	}
	return sum, intact, nil
}

func (r *Reader) sumEvents(chunks []*frame) (ledger, error) {
	var sum ledger
	for _, f := range chunks {
		d, err := r.openChunk(f)
		for i := 0; err == nil && i < d.count; i++ {
			if d.next() {
				sum.tally(&d.event)
			} else {
				err = errMalformed
			}
		}
		if err := r.noteDamage(f, err); err != nil {
			return ledger{}, err
		}
	}
	return sum, nil
}
