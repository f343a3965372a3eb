//go:build linux

package page

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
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
	b.equal("figures", b.texts("#summary .value")[:3], []string{"100 s", "30%", "22.5 MiB/s"})
	b.says("#summary", "40% for the busiest rank", "900 MiB read in 40 s", "calls on 1 file")
	b.equal("the file's times", []string{b.column("#files", "Elapsed")[0], b.column("#files", "Summed time")[0]}, []string{"40 s", "340 s"})
	b.equal("the ranks of the slowest calls", b.column("#slowest", "Rank")[7:], []string{"0", "1"})
	b.says("#phases", "bursts", "10 s", "40 s")
	b.hover("#heat .u-over", 0.9, 0.5)
	b.says("#heat-pointer", "rank 0", ": 0% of the time")
	b.equal("the heat map's highest value", b.text("#heat-most"), "100% of the time")
	b.choose("offsets-colour", "Colour by rank")
	b.equal("the key", b.texts("#offsets-key .key"), []string{"rank 0", "rank 1"})
	b.equal("the key's colours", eval[int](b, `new Set([...document.querySelectorAll("#offsets-key .key")]
		.map((key) => getComputedStyle(key, "::before").backgroundColor)).size`), 2)
}

func mappedAndRenamed(b tab) {
	dir := harness.TempDir(b)
	harness.MakeFile(b, dir, "mapped", 1<<20)
	b.open(trace(b.T, dir, "", `"$1" map-read mapped 0 1048576; printf x >draft; mv draft one; cat one >/dev/null`, harness.Workload(b)))
	b.choose("offsets-file", dir+"/mapped")
	b.says("#offsets-note", "1 mapping.")
	b.choose("offsets-file", dir+"/one")
	b.equal("note", b.text("#offsets-note"), "1 read and 1 write.")
	b.lacks("#offsets-file", "draft")
}

// In paused, the phase "unseen" has calls but no events.
func paused(b tab) {
	dir := harness.TempDir(b)
	b.open(trace(b.T, dir, "", `echo x >a; "$I" ctl pause; "$I" ctl mark unseen; echo x >b; sleep 0.3
		"$I" ctl mark seen; "$I" ctl resume; echo x >c`))
	b.says("#gaps", "not known")
	row := slices.Index(b.column("#phases", "Phase"), "unseen")
	b.equal("the paused phase's share and bytes", []string{b.column("#phases", "In I/O")[row], b.column("#phases", "Written")[row]},
		[]string{"not known", "–"})
	middle := eval[float64](b, `(({marks, seconds}) =>
		marks.filter(({text}) => text.endsWith("seen")).reduce((sum, {at}) => sum + at, 0) / 2 / seconds)(JSON.parse(data.textContent).timeline)`)
	b.hover("#heat .u-over", middle, 0.5)
	b.says("#heat-pointer", "not known")
	b.hover("#bandwidth .u-over", middle, 0.5)
	b.says("#bandwidth .u-legend", "not known")
}

// ranksOutOfStep has two ranks that mark their own phases. Rank 1 is killed, and the log is given twice.
func ranksOutOfStep(b tab) {
	dir := harness.TempDir(b)
	writeLog(b, dir, tracelog.Header{Job: "7", Step: "0", Tasks: 1}, tracelog.Footer{}, func(add func(tracelog.Event)) {
		for n, phase := range []string{"a", "a", "b", "b"} {
			at, rank := time.Duration(n+1)*10*time.Second, int32(n%2)
			mark := call(tracelog.OpMark, at, 0, nil)
			mark.Rank, mark.PID, mark.Arg, mark.Text = rank, 100+rank, tracelog.MarkText, phase
			write := call(tracelog.OpWrite, at, time.Second, regular(fmt.Sprint("/data/t/", phase, "/", rank)))
			write.Rank, write.PID, write.Offset, write.Bytes = rank, 100+rank, 0, int64(n/2+1)<<20
			add(mark)
			add(write)
		}
		exit := call(tracelog.OpExit, 50*time.Second, 0, nil)
		exit.Rank, exit.PID, exit.Arg = 1, 101, 9
		add(exit)
	})
	log, err := os.ReadFile(filepath.Join(dir, "0.iot"))
	harness.Check(b, err)
	harness.Check(b, os.WriteFile(filepath.Join(dir, "copy.iot"), log, 0o600))
	b.open(harness.Logs(dir).Read(b, "report", "--format", "html").Stdout)
	b.says("#completeness.caution", "Warning:")
	b.says("#killed.bad", "1 process was killed", "rank 1: SIGKILL at 50 s")
	b.equal("how the ranks ended", slices.Sorted(slices.Values(b.column("#ranks", "End"))), []string{"", "killed by SIGKILL"})
	b.equal("phases", [][]string{b.column("#phases", "Phase"), b.column("#phases", "Start"), b.column("#phases", "Written")},
		[][]string{{"a", "b"}, {"10 s", "30 s"}, {"2 MiB", "4 MiB"}})
	b.equal("the first phase's duration", b.column("#phases", "Duration")[0], "20 s")
	b.equal("the first folder", []string{b.column("#folders", "Folder")[0], b.column("#folders", "Written")[0]}, []string{"/data/t", "6 MiB"})
}

func startUp(b tab, html, dir string) {
	b.open(html)
	b.says("#summary", "Start-up: ")
	b.lacks("#files tbody", "libc.so")
	b.equal("the first file of the offsets", b.texts("#offsets-file option")[0], dir+"/out2")
	b.search("#files", "libc.so")
	b.says("#files tbody", "libc.so")
}
