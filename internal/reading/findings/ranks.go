package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	loneShare      = 0.9
	leastImbalance = 8 << 20 // bytes
	bytesFactor    = 4       // a rank often has some more to write than the others
	timeFactor     = 2
	leastLag       = 500 * time.Millisecond // more than a busy scheduler adds to a call
)

type step struct {
	key    analysis.StepID
	loads  []*load
	unread int // tasks
}

// load is one rank's I/O, without its start-up.
type load struct {
	task              *analysis.Task
	rank              int32
	bytes             [2]int64 // read, written
	time              time.Duration
	largest           [2]peak // by bytes read, written
	slowest           peak
	hasUnnamedTraffic bool
}

type peak struct {
	path  string
	value int64
}

func (p *peak) offer(path string, value int64) {
	if value > p.value {
		*p = peak{path, value}
	}
}

func (l *load) moved() int64 { return l.bytes[0] + l.bytes[1] }

type loads map[int32]*load

// newLoads returns a load for each rank, idle or not. If the log has launcher ranks, the launcher itself gets no load.
func newLoads(task *analysis.Task, totals []tracelog.Total, f facts) loads {
	all := loads{}
	if !f.hasRanks {
		all[tracelog.None] = &load{task: task, rank: tracelog.None, hasUnnamedTraffic: f.hasUnnamedTraffic}
	}
	for i := range totals {
		if rank := totals[i].Rank; rank != tracelog.None && all[rank] == nil {
			all[rank] = &load{task: task, rank: rank, hasUnnamedTraffic: f.hasUnnamedTraffic}
		}
	}
	return all
}

func (all loads) add(u *usage) {
	l := all[u.rank]
	if l == nil {
		return
	}
	// A rank that reads through a mapping is not idle.
	for i, bytes := range [...]int64{u.reads.Bytes + u.faults*usualBlockSize, u.writes.Bytes} {
		l.bytes[i] += bytes
		l.largest[i].offer(u.path, bytes)
	}
	l.time += u.time
	l.slowest.offer(u.path, int64(u.time))
}

// imbalances returns one finding for each kind of imbalance: that of the step with the most time at stake.
func imbalances(steps map[analysis.StepID]*step, problems []analysis.Problem) []analysis.Finding {
	partial := map[analysis.Name]bool{}
	for _, p := range problems {
		partial[p.Log] = partial[p.Log] || p.Kind != "lost"
	}
	worst, counts := map[string]analysis.Finding{}, map[string]float64{}
	for _, s := range steps {
		// A rank whose totals are only a lower bound would make the others look busy.
		known := slices.DeleteFunc(slices.Clone(s.loads), func(l *load) bool { return partial[l.task.Log] || l.hasUnnamedTraffic })
		var f *analysis.Finding
		if len(known) == len(s.loads) && s.unread <= 0 {
			f = s.loneRank()
		}
		if f == nil {
			f = s.straggler(known)
		}
		if f == nil {
			continue
		}
		counts[f.ID]++
		if old, found := worst[f.ID]; !found || cmp.Or(cmp.Compare(f.Stake, old.Stake), cmp.Compare(old.Rank, f.Rank)) > 0 {
			worst[f.ID] = *f
		}
	}
	for id, f := range worst {
		f.Evidence["steps"] = counts[id]
	}
	return slices.Collect(maps.Values(worst))
}

func (s *step) name(l *load) string { return rankName(s.key, l.task.Task, l.rank) }

func (s *step) loneRank() *analysis.Finding {
	ranks := len(s.loads)
	if ranks < 2 {
		return nil
	}
	var sums [2]int64
	for _, l := range s.loads {
		sums[0] += l.bytes[0]
		sums[1] += l.bytes[1]
	}
	for _, way := range []int{1, 0} {
		top := slices.MaxFunc(s.loads, func(a, b *load) int { return cmp.Compare(a.bytes[way], b.bytes[way]) })
		bytes := top.bytes[way]
		share := ratio(bytes, sums[way])
		if bytes < leastImbalance || share < loneShare || sums[way] < (sums[0]+sums[1])/10 {
			continue
		}
		return &analysis.Finding{
			ID: "one-rank-io", Path: analysis.Name(top.largest[way].path), Rank: analysis.Name(s.name(top)),
			Message: analysis.Name(fmt.Sprintf("one rank of %d does %.0f%% of the %s: %s moves %s",
				ranks, 100*share, [...]string{"reading", "writing"}[way], s.name(top), units.Size(bytes))),
			Advice:   "Let every rank, or one on each node, move its own part: collective MPI-IO, parallel HDF5, or a file for each.",
			Stake:    time.Duration(float64(top.time) * ratio(bytes, top.moved()) * ratio(int64(ranks-1), int64(ranks))),
			Evidence: evidence{"ranks": float64(ranks), "bytes": float64(bytes), "share": share},
		}
	}
	return nil
}

// outlier returns the load with the largest measure, and the median of the others. It returns nil unless that load is far
// above the median, and at most a quarter of the ranks are.
func outlier(all []*load, factor, least int64, measure func(*load) int64) (top *load, median int64) {
	all = slices.DeleteFunc(slices.Clone(all), func(l *load) bool { return measure(l) == 0 })
	if len(all) < 2 {
		return nil, 0
	}
	slices.SortStableFunc(all, func(a, b *load) int { return cmp.Compare(measure(b), measure(a)) })
	median = measure(all[(len(all)+1)/2])
	isFar := func(l *load) bool { return measure(l)/factor >= median && measure(l)-median >= least }
	if !isFar(all[0]) || isFar(all[max(len(all)/4, 1)]) {
		return nil, 0
	}
	return all[0], median
}

func (s *step) straggler(known []*load) *analysis.Finding {
	if top, median := outlier(known, bytesFactor, leastImbalance, (*load).moved); top != nil {
		largest := top.largest[0]
		largest.offer(top.largest[1].path, top.largest[1].value)
		return &analysis.Finding{
			ID: "straggler", Path: analysis.Name(largest.path), Rank: analysis.Name(s.name(top)),
			Message: analysis.Name(fmt.Sprintf("a straggler: %s moves %s, and the median of the others %s",
				s.name(top), units.Size(top.moved()), units.Size(median))),
			Advice:   "Divide the data more evenly among the ranks, or hand out work as ranks become free.",
			Stake:    time.Duration(float64(top.time) * ratio(top.moved()-median, top.moved())),
			Evidence: evidence{"ranks": float64(len(known)), "bytes": float64(top.moved()), "median_bytes": float64(median)},
		}
	}
	top, median := outlier(known, timeFactor, int64(leastLag), func(l *load) int64 { return int64(l.time) })
	if top == nil || top.time-time.Duration(median) < top.task.Wall/10 {
		return nil
	}
	return &analysis.Finding{
		ID: "straggler", Path: analysis.Name(top.slowest.path), Rank: analysis.Name(s.name(top)),
		Message: analysis.Name(fmt.Sprintf("a straggler: %s spends %v in I/O, and the median of the others %v",
			s.name(top), top.time.Round(time.Millisecond), time.Duration(median).Round(time.Microsecond))),
		Advice:   "Look at this rank's slowest calls: it may wait for a lock, a slow storage target or a sick node.",
		Stake:    top.time - time.Duration(median),
		Evidence: evidence{"ranks": float64(len(known)), "time_ns": float64(top.time), "median_time_ns": float64(median)},
	}
}
