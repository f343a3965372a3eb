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
	loneRank  = "one-rank-io"
	straggler = "straggler"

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
	aggregation
}

// load is one rank's I/O, without its start-up.
type load struct {
	task              *analysis.Task
	rank              int32
	bytes             [2]int64      // read, written
	time              time.Duration // summed
	largest           [2]peak       // by bytes read, written
	slowest           peak
	hasUnnamedTraffic bool
	undecided         []portion          // of files that MPI-IO may have gathered, until all of the step's logs are read
	activity          *analysis.Activity // known only then, too
}

// portion is what one file adds to a load.
type portion struct {
	path   string
	hash   uint64
	bytes  [2]int64
	time   time.Duration
	work   work // the costliest
	site   *site
	traits traits
}

type peak struct {
	portion
	value int64
}

func (p *peak) offer(from portion, value int64) {
	if value > p.value {
		*p = peak{from, value}
	}
}

// elapsed returns the time in which the rank had a call in progress, however many it had at once.
func (l *load) elapsed() time.Duration { return min(l.time, l.activity.Busy.Time()) }

func (l *load) moved() int64 { return l.bytes[0] + l.bytes[1] }

type loads map[int32]*load

// newLoads returns a load for each rank, idle or not. If the log has launcher ranks, the launcher itself gets no load.
func newLoads(task *analysis.Task, totals []tracelog.Total, f *facts) loads {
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

func (s *step) add(l *load, u *usage, room *int) {
	w := u.costs.costliest()
	// A rank that reads through a mapping is not idle.
	bytes := [2]int64{u.reads.Bytes + u.costs[faulting].calls*usualBlockSize, u.writes.Bytes}
	p := portion{u.path, u.hash, bytes, u.costs.time(), w, u.costs[w].site.value, u.traits}
	if s.aggregation.add(u, room) && *room > 0 && (u.askedFileSystem || u.bytes() >= largeSize || p.time >= leastStake) {
		*room--
		l.undecided = append(l.undecided, p)
		return
	}
	l.add(p)
}

func (l *load) add(p portion) {
	for way, bytes := range p.bytes {
		l.bytes[way] += bytes
		l.largest[way].offer(p, bytes)
	}
	l.time += p.time
	l.slowest.offer(p, int64(p.time))
}

type rankKey struct {
	analysis.StepID
	rank int32
}

// settle completes the loads. What MPI-IO gathered is no rank's own load, so it is left out.
func (s *step) settle(ranks map[rankKey]*analysis.Rank) {
	for _, l := range s.loads {
		l.activity = &l.task.Activity
		if rank := ranks[rankKey{s.key, l.rank}]; rank != nil {
			l.activity = &rank.Activity
		}
		for _, p := range l.undecided {
			for way := range p.bytes {
				if s.gathers(p.hash, way) {
					p.bytes[way], p.time = 0, 0
				}
			}
			l.add(p)
		}
	}
}

// imbalances returns one finding for each kind of imbalance: that of the step with the most time at stake. thinned says
// why logs may lack events.
func imbalances(steps map[analysis.StepID]*step, summary *analysis.Summary, hidden unchecked, thinned string) []finding {
	partial, ranks := map[analysis.Name]bool{}, map[rankKey]*analysis.Rank{}
	for _, p := range summary.Problems {
		partial[p.Log] = partial[p.Log] || p.Kind != "lost"
	}
	for _, r := range summary.Ranks {
		ranks[rankKey{r.StepID, r.Rank}] = r
	}
	worst, counts := map[string]finding{}, map[string]float64{}
	for _, s := range steps {
		s.settle(ranks)
		// A rank whose totals are only a lower bound would make the others look busy.
		known := slices.DeleteFunc(slices.Clone(s.loads), func(l *load) bool { return partial[l.task.Log] || l.hasUnnamedTraffic })
		if s.unread > 0 {
			hidden.add("only some of a step's tasks were traced or read", loneRank, straggler, overlappingWrites)
		}
		if len(s.loads) > 1 && slices.ContainsFunc(s.loads, func(l *load) bool { return l.hasUnnamedTraffic }) {
			hidden.add("the names of some files were lost", loneRank, straggler)
		}
		if len(known) > 1 && slices.ContainsFunc(known, (*load).mayOverlapUnseen) {
			hidden.add(thinned, straggler)
		}
		var f *finding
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

// finding blames a rank, and names the file of one of its peaks.
func (s *step) finding(id string, l *load, on peak, message, advice string, stake time.Duration, numbers evidence) *finding {
	f := &finding{work: on.work, Finding: analysis.Finding{ID: id, Path: analysis.Name(on.path), Rank: analysis.Name(s.name(l)),
		Message: analysis.Name(message), Advice: analysis.Name(advice), Stake: stake, Evidence: numbers}}
	f.calledFrom(on.site)
	return f
}

func (s *step) loneRank() *finding {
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
		message := fmt.Sprintf("one rank of %d does %.0f%% of the %s: %s moves %s", ranks, 100*share, workNames[way], s.name(top), units.Size(bytes))
		stake := time.Duration(float64(top.elapsed()) * ratio(bytes, top.moved()) * ratio(int64(ranks-1), int64(ranks)))
		return s.finding(loneRank, top, top.largest[way], message, adviseSpreading(top.largest[way].traits, way == 1), stake,
			evidence{"ranks": float64(ranks), "bytes": float64(bytes), "share": share})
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

// mayOverlapUnseen reports whether only the sum of the rank's calls is known, and they are of a kind that programs queue.
func (l *load) mayOverlapUnseen() bool {
	return l.activity.Busy.Estimated && l.slowest.work <= faulting
}

func (s *step) straggler(known []*load) *finding {
	if top, median := outlier(known, bytesFactor, leastImbalance, (*load).moved); top != nil {
		largest := top.largest[0]
		largest.offer(top.largest[1].portion, top.largest[1].value)
		return s.finding(straggler, top, largest,
			fmt.Sprintf("a straggler: %s moves %s, and the median of the others %s", s.name(top), units.Size(top.moved()), units.Size(median)),
			"Divide the data more evenly among the ranks, or hand out work as ranks become free.",
			time.Duration(float64(top.elapsed())*ratio(top.moved()-median, top.moved())),
			evidence{"ranks": float64(len(known)), "bytes": float64(top.moved()), "median_bytes": float64(median)})
	}
	top, median := outlier(known, timeFactor, int64(leastLag), func(l *load) int64 { return int64(l.elapsed()) })
	if top == nil || top.mayOverlapUnseen() {
		return nil
	}
	lag := top.elapsed() - time.Duration(median)
	if lag < top.task.Wall/10 || endsEarly(top, known, lag) {
		return nil
	}
	advice := "Look at this rank's slowest calls: it may wait for a slow storage target or a sick node."
	if top.slowest.work == locking {
		advice = lockAdvice
	}
	return s.finding(straggler, top, top.slowest,
		fmt.Sprintf("a straggler: %s spends %v in I/O, mostly %s, and the median of the others %v",
			s.name(top), brief(top.elapsed()), workNames[top.slowest.work], brief(time.Duration(median))),
		advice, lag, evidence{"ranks": float64(len(known)), "time_ns": float64(top.elapsed()), "median_time_ns": float64(median)})
}

// endsEarly reports whether most other ranks go on well after a rank's last call, so that they cannot be waiting for it.
func endsEarly(top *load, all []*load, lag time.Duration) bool {
	later := 0
	for _, l := range all {
		if l.activity.End > top.activity.End+lag/2 {
			later++
		}
	}
	return !top.activity.Busy.Estimated && 2*later >= len(all)
}
