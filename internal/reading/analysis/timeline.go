package analysis

import (
	"slices"
	"sort"
)

const (
	mostPieces = 1 << 16
	// resolution is how many pieces a call-filled wall time is cut into, so that no piece averages over much of it.
	resolution = 1 << 12
)

// piece is a span in which calls are taken to be spread evenly.
type piece struct {
	span
	busy float64 // nanoseconds in which any call was in progress
	load float64 // the same, summed over files and logs
}

// part returns what of p lies in s.
func (p piece) part(s span) piece {
	s = p.within(s)
	share := float64(s.length()) / float64(max(p.length(), 1))
	return piece{s, p.busy * share, p.load * share}
}

// timeline records when calls were in progress, as pieces in order of time. It is exact until it holds mostPieces. Then
// it closes its shortest gaps, which keeps its length but blurs how it overlaps another timeline.
type timeline struct {
	pieces  []piece
	grain   int64 // gaps up to this are closed
	longest int64 // a piece that has reached this length takes no more
}

// add records a call. Calls must come in start order.
func (t *timeline) add(call span, load int64) {
	if n := len(t.pieces); n > 0 {
		last := &t.pieces[n-1]
		call = call.within(span{last.last, max(call.last, last.last)})
		if call.length() == 0 {
			last.load += float64(load)
			return
		}
	}
	t.push(piece{call, float64(call.length()), float64(load)})
	t.bound()
}

func (t *timeline) push(p piece) {
	if n := len(t.pieces); n > 0 {
		if last := &t.pieces[n-1]; p.first-last.last <= t.grain && p.last-last.first <= t.longest {
			last.last, last.busy, last.load = p.last, last.busy+p.busy, last.load+p.load
			return
		}
	}
	t.pieces = append(t.pieces, p)
}

func (t *timeline) bound() {
	if len(t.pieces) < mostPieces {
		return
	}
	for len(t.pieces) > mostPieces/2 && t.grain < 1<<61 {
		t.grain = 2*t.grain + 1
		t.longest = max(t.longest, t.grain)
		old := t.pieces
		t.pieces = old[:0]
		for _, p := range old {
			t.push(p)
		}
	}
}

// union returns the time in which either timeline is busy. Where both are blurred, it takes them to be independent.
func union(a, b timeline) timeline {
	both := timeline{pieces: make([]piece, 0, len(a.pieces)+len(b.pieces)), longest: max(a.longest, b.longest)}
	for x, y := a.pieces, b.pieces; len(x)+len(y) > 0; {
		if len(x) == 0 || len(y) > 0 && (y[0].first < x[0].first || y[0].first == x[0].first && y[0].last < x[0].last) {
			x, y = y, x
		}
		switch p := x[0]; {
		case len(y) == 0 || p.last <= y[0].first:
			both.push(p)
			x = x[1:]
		case p.first < y[0].first:
			both.push(p.part(span{p.first, y[0].first}))
			x[0] = p.part(span{y[0].first, p.last})
		default:
			q := y[0].part(p.span)
			both.push(piece{p.span, p.busy + q.busy - p.busy*q.busy/float64(max(p.length(), 1)), p.load + q.load})
			x, y[0] = x[1:], y[0].part(span{p.last, y[0].last})
		}
	}
	both.bound()
	return both
}

// jobTimeline is the union of the timelines of many logs.
type jobTimeline struct {
	// parts are joined two at a time, once they are of like size, so that each log does not cost a pass over the whole.
	parts []timeline
	sums  []piece // of all pieces before each
}

// include takes over a log's timeline.
func (j *jobTimeline) include(t timeline) {
	for n := len(j.parts); n > 0 && len(j.parts[n-1].pieces) <= 2*len(t.pieces); n-- {
		t, j.parts = union(j.parts[n-1], t), j.parts[:n-1]
	}
	j.parts = append(j.parts, t)
}

// finish prepares for calls of during.
func (j *jobTimeline) finish() {
	var all timeline
	for _, part := range slices.Backward(j.parts) {
		all = union(part, all)
	}
	j.parts, j.sums = []timeline{all}, make([]piece, len(all.pieces)+1)
	for i, p := range all.pieces {
		j.sums[i+1] = piece{busy: j.sums[i].busy + p.busy, load: j.sums[i].load + p.load}
	}
}

// during returns the busy time and the load within s.
func (j *jobTimeline) during(s span) (busy, load float64) {
	pieces := j.parts[0].pieces
	until := func(at int64) piece {
		i := sort.Search(len(pieces), func(i int) bool { return pieces[i].last > at })
		sum := j.sums[i]
		if i < len(pieces) {
			rest := pieces[i].part(span{pieces[i].first, at})
			sum.busy, sum.load = sum.busy+rest.busy, sum.load+rest.load
		}
		return sum
	}
	from, to := until(s.first), until(s.last)
	return to.busy - from.busy, to.load - from.load
}
