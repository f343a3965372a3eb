package collector

import (
	"sync"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// LayoutOutput is an Output that can look up how a file is striped, with the rights of the file's user.
type LayoutOutput interface {
	Output
	// FindLayout has the file's layout added to the footer, if it can be read by then.
	FindLayout(tracelog.File)
}

// Each lookup may ask a metadata server, so a capture has few. It spends them in tiers, so that many files of middling
// size leave some for the largest.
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

// countTowardsLayout asks as soon as a striped file has moved enough, because a job may remove it before long.
func (t *task) countTowardsLayout(f *file, bytes int64) {
	if f.moved += bytes; f.moved < f.layoutAt {
		return
	}
	out, able := t.log.out.(LayoutOutput)
	granted := false
	if f.layoutAt = 0; able && t.capture.step.FindsLayouts {
		granted, f.layoutAt = t.capture.layouts.grant(f.ID, f.moved)
	}
	if granted {
		out.FindLayout(f.File)
	}
}
