//go:build linux

package page

import (
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func (b tab) lacks(selector, part string) {
	b.Helper()
	if got := b.text(selector); strings.Contains(got, part) {
		b.Errorf("%s has %q: %.2000q", selector, part, got)
	}
}

// overlappingPage is that of two ranks in a run of 100 s. From 10 s, rank 0 has eight reads of 100 MiB in progress for 40 s,
// and rank 1 has one for 20 s.
func overlappingPage(t harness.T) string {
	dir, file := harness.TempDir(t), regular("/data/"+strings.Repeat("a-long-name/", 8)+"input")
	writeLog(t, dir, tracelog.Header{Job: "7", Step: "0", Tasks: 1}, tracelog.Footer{}, func(add func(tracelog.Event)) {
		for n := range 9 {
			e := call(tracelog.OpRead, 10*time.Second, time.Duration(40-n/8*20)*time.Second, file)
			e.Rank, e.TID, e.Offset, e.Bytes = int32(n/8), int32(100+n), int64(n)*100<<20, 100<<20
			add(e)
		}
	})
	return harness.Logs(dir).Read(t, "report", "--format", "html").Stdout
}

func overlap(b tab, html string) {
	b.open(html)
	b.equal("the heat map's highest value", b.text("#heat-most"), "100% of the time")
	b.choose("offsets-colour", "Colour by rank")
	b.equal("the key", b.texts("#offsets-key .key"), []string{"rank 0", "rank 1"})
	b.equal("the key's colours", eval[int](b, `new Set([...document.querySelectorAll("#offsets-key .key")]
		.map((key) => getComputedStyle(key, "::before").backgroundColor)).size`), 2)
}

func mappedFiles(b tab) {
	dir := harness.TempDir(b)
	harness.MakeFile(b, dir, "mapped", 1<<20)
	b.open(trace(b.T, dir, "", `"$1" map-read mapped 0 1048576; printf x >one`, harness.Workload(b)))
	b.choose("offsets-file", dir+"/mapped")
	b.says("#offsets-note", "1 mapping.")
	b.choose("offsets-file", dir+"/one")
	b.equal("note", b.text("#offsets-note"), "1 write.")
}

// paused has a run of 100 s that is paused from 40 s to 60 s, and idle but traced from 80 s.
func paused(b tab) {
	dir, file := harness.TempDir(b), regular("/data/f")
	writeLog(b, dir, tracelog.Header{Job: "7", Step: "0", Tasks: 1}, tracelog.Footer{}, func(add func(tracelog.Event)) {
		mark := func(at time.Duration, kind int64, text string) {
			e := call(tracelog.OpMark, at*time.Second, 0, nil)
			e.Arg, e.Text = kind, text
			add(e)
		}
		add(call(tracelog.OpStat, 10*time.Second, time.Second, file))
		mark(40, tracelog.MarkPause, "")
		mark(41, tracelog.MarkText, "unseen")
		mark(59, tracelog.MarkText, "seen")
		mark(60, tracelog.MarkResume, "")
		add(call(tracelog.OpStat, 70*time.Second, time.Second, file))
	})
	b.open(harness.Logs(dir).Read(b, "report", "--format", "html").Stdout)
	b.says("#gaps", "not known")
	b.hover("#heat .u-over", 0.5, 0.5)
	b.says("#heat-pointer", "not known")
	b.hover("#heat .u-over", 0.9, 0.5)
	b.says("#heat-pointer", ": 0% of the time")
	b.hover("#bandwidth .u-over", 0.5, 0.5)
	b.says("#bandwidth .u-legend", "not known")
}
