package findings

import (
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestWhatWasNotChecked(t *testing.T) {
	const ofReads = "small-reads repeated-reads random-access misaligned-access"
	hiding := func(flags string) func(*task, int) {
		return func(k *task, _ int) { k.flags, k.hidden = flags, hideAll }
	}
	for name, c := range map[string]struct {
		tasks       int
		filter      analysis.Filter
		prepare     func(k *task, n int)
		ids, reason string
	}{
		"whole":                    {2, analysis.Filter{}, func(*task, int) {}, "", ""},
		"terse":                    {1, analysis.Filter{}, hiding("level=terse"), ofReads, "terse"},
		"terse ranks":              {2, analysis.Filter{}, hiding("level=terse"), ofReads + " straggler", "terse"},
		"slow":                     {1, analysis.Filter{}, hiding("slow=1s"), ofReads, "slow="},
		"recorder":                 {1, analysis.Filter{}, hiding("last=10"), ofReads, "flight recorder"},
		"paused":                   {1, analysis.Filter{}, hiding("paused"), ofReads, "paused"},
		"a filter that drops none": {1, analysis.Filter{}, func(k *task, _ int) { k.flags = "path=/s" }, "", ""},
		"capped": {1, analysis.Filter{}, func(k *task, _ int) {
			k.hidden, k.footer.BlindSpots = hideAll, []tracelog.BlindSpot{{ID: "capped", Count: 1}}
		}, ofReads, "max="},
		"lost":       {1, analysis.Filter{}, func(k *task, _ int) { k.hidden, k.footer.Losses.Events = hideAll, 100 }, ofReads, "lost"},
		"missing":    {2, analysis.Filter{}, func(k *task, n int) { k.absent = n == 1 }, strings.Join(betweenRanks, " "), "missing"},
		"unfinished": {2, analysis.Filter{}, func(k *task, n int) { k.cut = n == 1 }, strings.Join(allIDs, " "), "unfinished"},
		"--task":     {2, analysis.Filter{Tasks: []options.Range{{}}}, func(*task, int) {}, strings.Join(betweenRanks, " "), "--task"},
	} {
		s := analyze(t, c.filter, c.tasks, func(k *task, n int) {
			for i := range 100 {
				k.read(i*8192, 8192)
			}
			c.prepare(k, n)
		})
		ids := analysis.Map(s.NotChecked, func(n analysis.NotChecked) string { return n.ID })
		if s.NotChecked == nil || strings.Join(ids, " ") != c.ids ||
			slices.ContainsFunc(s.NotChecked, func(n analysis.NotChecked) bool { return !strings.Contains(n.Reason, c.reason) }) {
			t.Errorf("%s: want %q because of %q, got %+v", name, c.ids, c.reason, s.NotChecked)
		}
	}
}

func isUnchecked(s *analysis.Summary, id string) bool {
	return slices.ContainsFunc(s.NotChecked, func(n analysis.NotChecked) bool { return n.ID == id })
}

func TestAFilterOfTheReportMakesNoFinding(t *testing.T) {
	writes := analysis.Filter{Ops: []tracelog.Op{tracelog.OpWrite}}
	s := analyze(t, writes, 2, func(k *task, _ int) {
		k.do(tracelog.OpOpen, "/s/f").Arg = 1 | oAppend
		k.write(0, 100)
	})
	if len(s.Findings) > 0 || !isUnchecked(s, overlappingWrites) || !isUnchecked(s, "small-reads") || isUnchecked(s, "small-writes") {
		t.Errorf("appends without their opens: %+v, and not checked: %+v", s.Findings, s.NotChecked)
	}
	s = analyze(t, writes, 1, func(k *task, _ int) {
		k.flags, k.hidden = "slow=1ms", func(i int, _ *tracelog.Event) bool { return mix(uint64(i))%30 != 0 }
		for i := range 40000 {
			k.write(i*8192, 8192)
		}
	})
	if len(s.Findings) > 0 || !isUnchecked(s, "random-access") {
		t.Errorf("a sample of a sequence: %+v, and not checked: %+v", s.Findings, s.NotChecked)
	}
}

func TestCopiesAreEvents(t *testing.T) {
	s := analyze(t, analysis.Filter{}, 1, func(k *task, _ int) {
		out := k.do(tracelog.OpOpen, "/s/out").File
		for i := range 100 {
			k.move(tracelog.OpCopy, "/s/f", i*mib, mib).File2 = out
		}
	})
	if len(s.NotChecked) > 0 {
		t.Errorf("%+v", s.NotChecked)
	}
}
