//go:build linux

package page

import (
	"fmt"
	"slices"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// column returns the cells under a heading of the table's current view.
func (b tab) column(table, heading string) []string {
	b.Helper()
	at := slices.Index(b.texts(table+" th:not([hidden])"), heading)
	if at < 0 {
		b.Fatalf("%s has no column %q", table, heading)
	}
	return b.texts(fmt.Sprintf("%s td:nth-child(%d)", table, at+1))
}

// press clicks the visible button of a table that has that text.
func (b tab) press(table, text string) {
	b.Helper()
	eval[bool](b, `![...document.querySelectorAll("%s button")].find((e) => e.textContent === %q && e.checkVisibility()).click()`, table, text)
}

func (b tab) search(table, text string) {
	b.Helper()
	b.click(table + " input")
	eval[bool](b, `!document.activeElement.select()`)
	b.do(chromedp.KeyEvent(text))
}

func regular(path string) *tracelog.File {
	return &tracelog.File{Path: path, Mount: "/data", FSType: "lustre", Kind: tracelog.KindRegular}
}

// call returns an event that begins that long after the start of the log.
func call(op tracelog.Op, at, took time.Duration, file *tracelog.File) tracelog.Event {
	e := tracelog.NewEvent(op, epoch+int64(at))
	e.File, e.Duration = file, took
	return e
}

func cutTable(b tab) {
	dir := harness.TempDir(b)
	writeLog(b, dir, tracelog.Header{Job: "7", Step: "0", Tasks: 1}, tracelog.Footer{}, func(add func(tracelog.Event)) {
		for n := range 5000 {
			e := call(tracelog.OpRead, time.Duration(n)*time.Millisecond, time.Microsecond, regular(fmt.Sprint("/data/bulk/", n)))
			e.Offset, e.Bytes = 0, 1<<20
			add(e)
		}
		add(call(tracelog.OpLock, 10*time.Second, 1900*time.Millisecond, regular("/data/z.lock")))
		for n := range 3 {
			add(call(tracelog.OpStat, time.Duration(20+n)*time.Second, 100, regular("/data/z.polled")))
		}
	})
	b.open(harness.Logs(dir).Read(b, "report", "--format", "html").Stdout)
	b.says("#files .note", "of 5,002", "by each numeric column")
	for heading, want := range map[string]string{"Summed time": "/data/z.lock", "Stats": "/data/z.polled"} {
		b.press("#files", heading)
		b.equal("the first by "+heading, b.column("#files", "File")[0], want)
	}
	b.search("#files", "LOCK")
	b.equal("found", b.column("#files", "File"), []string{"/data/z.lock"})
	b.search("#files", "lustre")
	b.equal("found in a hidden column", b.column("#files", "File"), []string{})
	b.says("#files .matched", "Nothing matches", "left out", "--path")
	b.press("#files", "Names")
	b.equal("found once the column shows", len(b.column("#files", "File")), 12)

	b.open(harness.Logs(dir).Read(b, "report", "--format", "html", "--top", "3").Stdout)
	b.says("#files .note", "Cut to 3 of 5,002", "--top")
}
