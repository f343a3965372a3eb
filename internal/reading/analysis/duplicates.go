package analysis

import (
	"fmt"
	"os"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// captureKey is equal for copies of one log, even if one was made while the task still ran.
type captureKey struct {
	StepID
	task  int
	host  string
	clock tracelog.Clock
	size  int64 // only for a log without the kernel's clock, which no capture wrote
}

// dropCopies keeps one copy of each log, and warns of the others. That is the first, unless a later one has more.
func (t *Trace) dropCopies() {
	type holder struct {
		index int
		size  int64
	}
	first, copies, example := map[captureKey]holder{}, 0, ""
	for i, log := range t.logs {
		info, err := os.Stat(log.path)
		if err != nil || log.header.Task == tracelog.None {
			continue
		}
		key := captureKey{StepID: StepOf(log.header), task: log.header.Task, host: log.header.Host, clock: log.header.Clock}
		if key.clock.Monotonic == 0 {
			key.size = info.Size()
		}
		old, seen := first[key]
		if !seen {
			first[key] = holder{i, info.Size()}
			continue
		}
		if kept := t.logs[old.index]; kept.isFaulty() && (!log.isFaulty() || info.Size() > old.size) {
			t.logs[old.index], log, first[key] = log, kept, holder{old.index, info.Size()}
		}
		if t.logs[i] = nil; copies == 0 {
			example = eventfmt.Quote(log.path) + " repeats " + eventfmt.Quote(t.logs[old.index].path)
		}
		copies++
	}
	if t.logs = slices.DeleteFunc(t.logs, func(l *Log) bool { return l == nil }); copies > 0 {
		t.warnings = append(t.warnings, Name(fmt.Sprintf("%s left out, so that each task counts once: %s", units.Counted(copies, "duplicate log"), example)))
	}
}

func (l *Log) isFaulty() bool { return l.Verify() != nil || l.Damage().Any() }
