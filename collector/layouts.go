package collector

import (
	"sync"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Each lookup may be a request to a metadata server, so a capture makes only a few. They are spent in tiers of size, so
// that many medium files leave some lookups for the largest.
const layoutsInTier = 32

var layoutTiers = [...]int64{1 << 20, 64 << 20, 1 << 30} // the bytes that a task must have moved

// layoutBudget is the files whose layouts a capture's tasks have asked for.
type layoutBudget struct {
	mu    sync.Mutex
	asked map[tracelog.FileID]bool
}

// grant reports whether to look a file up, and if not, at how many bytes to ask again: 0 for never.
func (b *layoutBudget) grant(id tracelog.FileID, moved int64) (granted bool, again int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch tier := len(b.asked) / layoutsInTier; {
	case b.asked[id]:
		return true, 0
	case tier == len(layoutTiers):
		return false, 0
	case moved < layoutTiers[tier]:
		return false, layoutTiers[tier]
	}
	if b.asked == nil {
		b.asked = map[tracelog.FileID]bool{}
	}
	b.asked[id] = true
	return true, 0
}

// layoutFinder asks a task's log for the layouts of striped files.
type layoutFinder struct {
	enabled bool
	budget  *layoutBudget
	log     *taskLog
}

// count asks as soon as a file has moved enough bytes, because the job may delete it before the step ends.
func (l *layoutFinder) count(f *file, bytes int64) {
	if f.moved += bytes; f.moved < f.layoutAt {
		return
	}
	granted := false
	if f.layoutAt = 0; l.enabled {
		granted, f.layoutAt = l.budget.grant(f.ID, f.moved)
	}
	if granted {
		l.log.out.FindLayout(f.File)
	}
}
