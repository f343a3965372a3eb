//go:build linux

package page

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	mostBytes = 5_000_000
	epoch     = int64(1_700_000_000e9)
)

func writeLog(t harness.T, dir string, h tracelog.Header, footer tracelog.Footer, events func(add func(tracelog.Event))) {
	var log bytes.Buffer
	h.Clock.Wall, footer.End = epoch, epoch+100e9
	w, err := tracelog.NewWriter(&log, &h)
	harness.Check(t, err)
	events(func(e tracelog.Event) { harness.Check(t, w.Write(&e)) })
	harness.Check(t, w.Close(&footer))
	harness.Check(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(h.Task, ".iot")), log.Bytes(), 0o600))
}

func transfer(n int, at int64, file *tracelog.File) tracelog.Event {
	e := tracelog.NewEvent(tracelog.OpRead+tracelog.Op(n%2), epoch+at)
	e.File, e.Offset, e.Size, e.Bytes, e.Duration = file, int64(n)<<30, 1<<30, 1<<30, time.Duration(n)*time.Microsecond
	return e
}

func (b tab) openAll(dir string) {
	b.Helper()
	html := harness.Logs(dir).Read(b, "report", "--format", "html", "--top", "0").Stdout
	if b.Logf("%d bytes", len(html)); len(html) >= mostBytes {
		b.Errorf("the page has %d bytes, want under %d", len(html), mostBytes)
	}
	b.open(html)
}

// manyTasks has more of everything than fits, in the characters that take most room when escaped.
func manyTasks(b tab) {
	const tasks = 2560
	dir, long := harness.TempDir(b), strings.Repeat("<", 4000)
	for task := range tasks {
		header := tracelog.Header{Job: "7", Step: fmt.Sprint(task / 10), Task: task, Tasks: 10, Host: long[:60], Command: []string{long}}
		footer := tracelog.Footer{Losses: tracelog.Losses{Events: 1},
			BlindSpots: []tracelog.BlindSpot{{ID: fmt.Sprint(task), Message: long[:500], Count: 1}}}
		writeLog(b, dir, header, footer, func(add func(tracelog.Event)) {
			at := int64(task) * 30e6
			own := &tracelog.File{Path: fmt.Sprint("/", task, "/", long[:1000], "/f"), Mount: fmt.Sprint("/", task), Kind: tracelog.KindRegular}
			shared := &tracelog.File{Path: fmt.Sprint("/", long, task%100), Mount: "/", Kind: tracelog.KindRegular}
			for n := range 20 {
				e := transfer(task+n, at+int64(n)*1e6, shared)
				e.Rank = int32(task)
				if n < 4 {
					e.File, e.Errno, e.Bytes = own, tracelog.Errno(1+task%100), 0
				}
				add(e)
			}
			for n := range 4 {
				mark := tracelog.NewEvent(tracelog.OpMark, epoch+at+int64(n)*5e6)
				mark.Arg, mark.Text = tracelog.MarkText, fmt.Sprint(task, n, long[:240])
				add(mark)
			}
		})
	}
	b.openAll(dir)
	b.says("#completeness", "The trace is incomplete.", "2,560 events lost", "Cut to 100 of", "Cut to 30 of 101")
	b.says("#files .note", "Cut to", "of 2,660")
	b.says("#tasks .note", "Cut to", "of 2,560")
	b.says("#timeline", "marks left out")
	b.hover("#heat .u-over", 0.5, 128.5/256) // A row is two pixels high, so a neighbour may answer.
	b.says("#heat-pointer", "step 12", " tasks 12", "9 at ")
}

func manyRanks(b tab) {
	const ranks = 10_000
	dir, file := harness.TempDir(b), &tracelog.File{Path: "/shared", Mount: "/", Kind: tracelog.KindRegular}
	writeLog(b, dir, tracelog.Header{Job: "7", Step: "batch", Tasks: 1}, tracelog.Footer{}, func(add func(tracelog.Event)) {
		for rank := range ranks {
			e := transfer(rank, int64(rank)*1e6, file)
			e.Rank = int32(rank)
			add(e)
		}
	})
	b.openAll(dir)
	b.says("#ranks .note", "of 10,000")
	b.says("#offsets-note", "A sample of 2,048 from 5,000 reads and 5,000 writes.")
	b.equal("the note on groups is hidden", eval[bool](b, `document.getElementById("heat-grouped").hidden`), false)
	b.hover("#heat .u-over", 0.5, 156.5/314) // 313 groups of 32 ranks, and the task
	b.says("#heat-pointer", "ranks 49")
}
