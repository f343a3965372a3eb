package collector

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// How long a capture waits for lookups as it begins, and as it ends. A file system that hangs must not hold up a step.
const (
	firstLookupsTimeout = time.Second
	lastLookupsTimeout  = 2 * time.Second
)

// newCapture begins to look up the folders of path= and skip=.
func newCapture(c *Collector, step Step, skipped int64) *Capture {
	capture := &Capture{collector: c, step: step, skipped: skipped, done: make(chan struct{}), links: newLinkFinder(step.LookUp)}
	if finder := capture.links; finder != nil {
		for _, pattern := range slices.Concat(step.Options.Paths, step.Options.Skips) {
			if path.IsAbs(pattern) {
				finder.ask(viewPath{path: pattern}, true)
			}
		}
		finder.made.Store(finder.queued.Load())
	}
	return capture
}

// finishLookups looks up the paths of the tasks' last calls, and waits a little for all lookups.
func (c *Capture) finishLookups(tasks []*task, final map[loader.TaskID]*loader.Remains) {
	if c.links == nil {
		return
	}
	for _, t := range tasks {
		t.mu.Lock()
		for _, counter := range final[t.id].Tallies {
			t.links.addCalls(t.files.get(counter.Name), counter.Op, counter.Counts)
		}
		t.mu.Unlock()
	}
	c.links.recheck()
	c.links.await(lastLookupsTimeout)
	c.links.stop()
}

// checkPaths returns the blind spot for the patterns of path= that matched nothing in any of the tasks, if there are
// such patterns, and tells of that and of links that the filter could not follow.
func (c *Capture) checkPaths(tasks []*task) (spots []tracelog.BlindSpot, warning string) {
	unmatched, unfollowed := slices.Clone(c.step.Options.Paths), false
	for _, t := range tasks {
		t.mu.Lock()
		t.releaseHeld(len(t.held))
		t.filter.noteMatches(&t.files, &t.Matched)
		unmatched = slices.DeleteFunc(unmatched, func(pattern string) bool { return slices.Contains(t.Matched, pattern) })
		unfollowed = unfollowed || t.Unfollowed > 0
		t.mu.Unlock()
	}
	var warnings []string
	if len(unmatched) > 0 && len(tasks) > 0 {
		message := "path=" + strings.Join(unmatched, ",") + " matched none of the files that the step used on this node"
		spots, warnings = []tracelog.BlindSpot{{ID: blindPathUnmatched, Message: message, Count: int64(len(unmatched))}}, []string{message}
	}
	if unfollowed {
		warnings = append(warnings, blindMessages[blindFilterLinks])
	}
	return spots, strings.Join(warnings, "; ")
}
