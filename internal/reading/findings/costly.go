package findings

import (
	"fmt"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
)

const (
	lockWaits    = "lock-waits"
	slowRemoval  = "slow-removal"
	slowSyncs    = "slow-syncs"
	slowFaults   = "slow-page-faults"
	slowMetadata = "slow-metadata"
	costlyFolder = "costly-folder"
	slowStartUp  = "slow-start-up"

	leastBusy     = 0.05
	manyFiles     = 1000
	leastFairSize = 8 << 10 // of a request; what C and Python buffer by default
)

// rest is the work that no rule explains, on the job's own files and on those that programs need to start.
type rest struct{ own, startUp places }

func (r *rest) of(startUp bool) *places {
	if startUp {
		return &r.startUp
	}
	return &r.own
}

func (f *figures) moved() cost {
	sum := f.costs[reading]
	sum.add(f.costs[writing])
	return sum
}

// isLarge reports whether a stake deserves a finding for its time alone. The least times keep one hiccup of a short job
// from making one.
func isLarge(stake, wall time.Duration, calls int64) bool {
	return stake >= wall/10 && stake >= 200*time.Millisecond || stake >= wall/3 && stake >= 100*time.Millisecond && calls >= 20
}

// isVeryLarge is the test for work that every job has, and that has no fault.
func isVeryLarge(stake, wall time.Duration) bool { return stake >= wall/4 && stake >= time.Second }

// suspect is the place that has most of the time of some work.
type suspect struct {
	*figures
	where   place
	outside []*family
	stake   time.Duration
	s       *analysis.Summary
}

// costliest returns nil if the families took no time. Only files that pass the test count as having had the work.
func costliest(families []*family, s *analysis.Summary, test func(*analysis.File) bool) *suspect {
	c := &suspect{where: dominant(families, byTime), s: s}
	c.figures, c.outside = c.where.split(families)
	if c.costs.time() == 0 {
		return nil
	}
	c.stake = s.Elapsed(c.costs.time(), func(f *analysis.File) bool { return test(f) && c.where.picks(f) })
	return c
}

func anyFile(*analysis.File) bool { return true }

func (c *suspect) calls() int64 { return c.costs[c.costs.costliest()].calls }

// took says how long the work took. Without events, overlapping calls cannot be told from consecutive ones.
func (c *suspect) took() string {
	bound := ""
	if c.s.Busy.Estimated {
		bound = "up to "
	}
	return fmt.Sprintf("takes %s%v, %.0f%% of the wall time", bound, brief(c.stake), 100*ratio(c.stake, c.s.Wall))
}

func (c *suspect) finding(id, message, advice string) finding {
	f := newFinding(id, c.where, c.figures, message, advice, evidence{"calls": float64(c.calls()), "wall_share": ratio(c.stake, c.s.Wall)})
	f.Stake = c.stake
	return f
}

// describeWork is for a suspect that is not about moving data.
func (c *suspect) describeWork(id string) finding {
	w := c.costs.costliest()
	message := fmt.Sprintf("%s %s, in %s of %v on average", workNames[w], c.took(), counted(c.calls(), "call"),
		brief(c.costs[w].time/time.Duration(max(c.calls(), 1))))
	if ratio(c.costs[w].time, c.costs.time()) < 0.9 {
		message = fmt.Sprintf("I/O with little data %s: %s", c.took(), c.costs.breakdown())
	}
	return c.finding(id, message, adviseWork(c.figures))
}

// findings names whatever takes a large share of the wall time: first the kinds of work that have advice of their own,
// and then the costliest trees of what is left.
func (r *rest) findings(s *analysis.Summary) (found []finding) {
	// Among thousands of ranks some call is always in progress, even if no rank spends much time in them.
	if busiest := s.Busy.Busiest; 0 < busiest && busiest < leastBusy {
		return nil
	}
	own, startUp := r.own.list(), r.startUp.list()
	for _, kind := range []struct {
		id    string
		work  work
		among []*family
		test  func(*analysis.File) bool
	}{
		{lockWaits, locking, slices.Concat(own, startUp), anyFile},
		{slowRemoval, removing, own, anyFile},
		{slowSyncs, syncing, own, func(f *analysis.File) bool { return f.SyncTime > 0 }},
		{slowFaults, faulting, own, func(f *analysis.File) bool { return f.Faults > 0 }},
	} {
		var only []*family
		for _, f := range kind.among {
			if cost := f.costs[kind.work]; cost.time > 0 {
				only = append(only, &family{f.name, f.many, figures{traits: f.traits}})
				only[len(only)-1].costs[kind.work] = cost
			}
		}
		if c := costliest(only, s, kind.test); c != nil && isLarge(c.stake, s.Wall, c.calls()) {
			found = append(found, c.describeWork(kind.id))
			for _, f := range kind.among {
				if c.where.holds(f.name) {
					f.costs.take(kind.work)
				}
			}
		}
	}
	if c := costliest(startUp, s, anyFile); c != nil && isVeryLarge(c.stake, s.Wall) {
		f := c.finding(slowStartUp, fmt.Sprintf("loading libraries, modules and system files %s: %s", c.took(), c.costs.breakdown()),
			"Put the software in a container or SquashFS image, or on node-local storage, and start fewer programs.")
		f.StartUp = true
		found = append(found, f)
	}
	return append(found, costlyTrees(own, s)...)
}

// costlyTrees looks at input, output and the other files apart, so that a finding's figures describe one thing. If none of
// them is large alone, they may still be together.
func costlyTrees(families []*family, s *analysis.Summary) (found []finding) {
	var input, output, others []*family
	for _, f := range families {
		switch {
		case f.moved().bytes == 0:
			others = append(others, f)
		case f.writesMost():
			output = append(output, f)
		default:
			input = append(input, f)
		}
	}
	for i, group := range [][]*family{input, output, others, families} {
		if i == 3 && len(found) > 0 {
			break
		}
		if c := costliest(group, s, anyFile); c != nil {
			found = append(found, c.describeTree()...)
		}
	}
	return found
}

func (c *suspect) describeTree() []finding {
	moved := c.moved()
	read, wrote := c.costs[reading].bytes > 0, c.costs[writing].bytes > 0
	var files, opens, bytes int64 // of the place, with what other findings explain
	for _, f := range c.s.Files {
		if (read && f.BytesRead > 0 || wrote && f.BytesWritten > 0) && c.where.picks(f) {
			files, opens = files+1, opens+max(f.Opens, 1)
			bytes += f.BytesRead*min(c.costs[reading].bytes, 1) + f.BytesWritten*min(c.costs[writing].bytes, 1)
		}
	}
	eachOpen := bytes / max(opens, 1)
	movesMost := 2*(moved.time+c.costs[flushing].time) >= c.costs.time()
	large, advice := isLarge(c.stake, c.s.Wall, c.calls()), adviseWork(c.figures)
	switch {
	case files >= manyFiles/10 && eachOpen < largeSize:
		// So many files cost far more on a busy parallel file system than they did here.
		large = large || files >= manyFiles && c.stake >= max(c.s.Wall/100, leastStake)
		advice = adviseFewerFiles(c.figures)
	case !movesMost && large:
		return []finding{c.describeWork(slowMetadata)}
	case eachOpen >= largeSize && moved.bytes/moved.calls >= leastFairSize:
		large, advice = isVeryLarge(c.stake, c.s.Wall), adviseBulk(c.figures)
	}
	if !large {
		return nil
	}
	doing := "reading and writing"
	if !wrote {
		doing = "reading"
	} else if !read {
		doing = "writing"
	}
	what := fmt.Sprintf("%s in requests of %s", units.Size(moved.bytes), units.Size(moved.bytes/max(moved.calls, 1)))
	if files > 1 {
		what = fmt.Sprintf("%d files, %s each time one is opened and %s in all,", files, units.Size(eachOpen), units.Size(bytes))
		if ratio(moved.bytes, bytes) < 0.99 {
			what = units.Size(moved.bytes) + " of " + what
		}
	}
	rate := float64(moved.bytes) / c.stake.Seconds()
	message := fmt.Sprintf("%s %s %s, at %s/s", doing, what, c.took(), units.Size(int64(rate)))
	if ratio(c.costs[c.costs.costliest()].time, c.costs.time()) < 0.9 {
		message += ": " + c.costs.breakdown()
	}
	f := c.finding(costlyFolder, message, advice)
	f.Evidence["files"], f.Evidence["bytes"], f.Evidence["mean_bytes"] = float64(files), float64(moved.bytes), float64(eachOpen)
	f.Evidence["elapsed_bytes_per_s"] = rate
	return []finding{f}
}
