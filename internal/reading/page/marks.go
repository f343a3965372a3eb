package page

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const markSlots, marksPerSlot = 256, 4

// marks keeps a few marks for each slot of time, so that a flood in one slot hides none in another. Equal marks in a
// slot, such as those of many ranks, are merged.
type marks struct {
	slots   [markSlots][]mark
	leftOut int64
}

type mark struct {
	At    float64 `json:"at"`
	Text  string  `json:"text"`
	Count int64   `json:"count"`
}

var markWords = map[int64]string{tracelog.MarkPause: "(pause)", tracelog.MarkResume: "(resume)", tracelog.MarkDump: "(dump)"}

func (m *marks) add(a *axis, e *tracelog.Event) {
	words, at := cmp.Or(e.Text, markWords[e.Arg]), a.seconds(e.Start)
	slot := &m.slots[int(a.place(e.Start))/(bins/markSlots)]
	for i := range *slot {
		if same := &(*slot)[i]; same.Text == words {
			same.At, same.Count = min(same.At, at), same.Count+1
			return
		}
	}
	// A text may be of any length in a log that another program wrote.
	const longest = 4096
	if len(*slot) == marksPerSlot || len(words) > longest {
		m.leftOut++
		return
	}
	*slot = append(*slot, mark{at, words, 1})
}

// data returns the marks, and with them the detected bursts and the ranks that were killed.
func (m *marks) data(a *axis, s *analysis.Summary) []mark {
	all := analysis.Map(slices.Concat(m.slots[:]...), func(one mark) mark { return mark{one.At, text(one.Text, 80), one.Count} })
	add := func(sinceStart time.Duration, words string) {
		all = append(all, mark{max(a.seconds(s.Start.Add(sinceStart).UnixNano()), 0), text(words, 80), 1})
	}
	for _, phase := range analysis.First(s.Phases, markSlots) {
		if phase.Detected {
			add(phase.Began, string(phase.Name))
		}
	}
	for _, k := range s.Killed {
		if k.Rank != nil && !analysis.IsRoutineSignal(k.Signal) {
			add(k.At, fmt.Sprintf("(%s in rank %d)", k.Signal, *k.Rank))
		}
	}
	slices.SortStableFunc(all, func(a, b mark) int { return cmp.Compare(a.At, b.At) })
	return all
}
