package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// work is a group of operations to which the same advice applies.
type work int

const (
	reading work = iota
	writing
	flushing // syncs that end a large write, and so are a part of it
	syncing
	faulting
	locking
	removing
	opening
	checking
	missing
	listing
	creating
	otherWork
	works
)

var workNames = [works]string{
	reading: "reading", writing: "writing", flushing: "flushing to storage", syncing: "syncing",
	faulting: "faulting in mapped pages", locking: "waiting for locks", removing: "removing files and folders",
	opening: "opening and closing", checking: "checking attributes (stat)", missing: "looking for missing names",
	listing: "listing folders", creating: "making and renaming folders and names", otherWork: "other metadata work",
}

// metadataWork is what goes to a metadata server.
var metadataWork = []work{removing, opening, checking, listing, creating, otherWork}

func workOf(op tracelog.Op) work {
	switch op {
	case tracelog.OpRead:
		return reading
	case tracelog.OpWrite:
		return writing
	case tracelog.OpSync:
		return syncing
	case tracelog.OpFault:
		return faulting
	case tracelog.OpLock:
		return locking
	case tracelog.OpUnlink, tracelog.OpRmdir:
		return removing
	case tracelog.OpOpen, tracelog.OpClose:
		return opening
	case tracelog.OpStat, tracelog.OpAccess, tracelog.OpReadlink, tracelog.OpStatfs, tracelog.OpXattr:
		return checking
	case tracelog.OpReaddir:
		return listing
	case tracelog.OpMkdir, tracelog.OpRename, tracelog.OpLink, tracelog.OpSymlink, tracelog.OpMknod:
		return creating
	}
	return otherWork
}

// cost is the calls of one kind of work.
type cost struct {
	calls, bytes int64
	time         time.Duration // summed
	site         vote[*site]
}

func (c *cost) add(other cost) {
	c.calls += other.calls
	c.bytes += other.bytes
	c.time += other.time
	c.site.add(other.site)
}

type costs [works]cost

func (c *costs) add(other *costs) {
	for w := range other {
		if other[w].calls != 0 || other[w].time != 0 {
			c[w].add(other[w])
		}
	}
}

// take moves some kinds of work out of c, so that no call is reported twice.
func (c *costs) take(which ...work) (taken costs) {
	for _, w := range which {
		taken[w], c[w] = c[w], cost{}
	}
	return taken
}

func (c *costs) time() (sum time.Duration) {
	for w := range c {
		sum += c[w].time
	}
	return sum
}

func (c *costs) costliest() (most work) {
	for w := range works {
		if c[w].time > c[most].time {
			most = w
		}
	}
	return most
}

// breakdown names the three costliest kinds of work, each with its share of the time.
func (c *costs) breakdown() string {
	var order []work
	for w := range works {
		if c[w].time > c.time()/20 {
			order = append(order, w)
		}
	}
	slices.SortStableFunc(order, func(a, b work) int { return cmp.Compare(c[b].time, c[a].time) })
	var parts []string
	for _, w := range order[:min(len(order), 3)] {
		parts = append(parts, fmt.Sprintf("%.0f%% %s", 100*ratio(c[w].time, c.time()), workNames[w]))
	}
	return strings.Join(parts, ", ")
}

// vote finds the value that has over half of the weight, if one has, in constant space. It is Boyer and Moore's
// majority vote.
type vote[T comparable] struct {
	value T
	lead  int64
}

func (v *vote[T]) add(other vote[T]) {
	switch {
	case v.value == other.value:
		v.lead += other.lead
	case v.lead >= other.lead:
		v.lead -= other.lead
	default:
		v.value, v.lead = other.value, other.lead-v.lead
	}
}
