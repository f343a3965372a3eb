//go:build linux

package page

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// Rank n writes 100(n+1) blocks of 4 KiB to a file of its own.
const ranksScript = `
for rank in 0 1 2; do
	"$I" ctl mark "turn $rank"
	RANK=$rank dd if=/dev/zero of=out$rank bs=4096 count=$((100 * (rank + 1))) 2>/dev/null
done`

// trace returns the page of a shell script that runs in dir.
func trace(t *testing.T, dir, flags, script string, args ...string) string {
	cmd, logs := harness.Shared(t).Prepare(t, dir, flags, append([]string{"sh", "-c", script, "sh"}, args...)...)
	cmd.Env = append(cmd.Env, "I="+harness.Iotrace(t))
	harness.Start(t, cmd).Succeed(t)
	return logs.Read(t, "report", "--format", "html").Stdout
}

func (b tab) equal(what string, got, want any) {
	b.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		b.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (b tab) says(selector string, parts ...string) {
	b.Helper()
	got := b.text(selector)
	for _, part := range parts {
		if !strings.Contains(got, part) {
			b.Errorf("%s lacks %q: %.2000q", selector, part, got)
		}
	}
}

// One browser serves all, because it is slow to start.
func TestPage(t *testing.T) {
	b, dir := startBrowser(t), harness.TempDir(t)
	ranks := trace(t, dir, "", ranksScript)
	b.run("content", func(b tab) { content(b, ranks) })
	b.run("zoom", func(b tab) { zoom(b, ranks) })
	b.run("file choice", func(b tab) { fileChoice(b, ranks, dir) })
	b.run("sort and filter", func(b tab) { sortAndFilter(b, ranks, dir) })
	b.run("cut table", cutTable)
	overlapping := overlappingPage(t)
	b.run("overlap", func(b tab) { overlap(b, overlapping) })
	b.run("keyboard", func(b tab) { keyboard(b, overlapping) })
	b.run("phone", func(b tab) { phone(b, overlapping) })
	b.run("dark theme", func(b tab) { darkTheme(b, overlapping) })
	b.run("printing", func(b tab) { printing(b, overlapping) })
	b.run("mapped and renamed", mappedAndRenamed)
	b.run("ranks out of step", ranksOutOfStep)
	b.run("start-up", func(b tab) { startUp(b, ranks, dir) })
	b.run("paused", paused)
	b.run("policy", func(b tab) { policy(b, ranks) })
	b.run("hostile names", hostileNames)
	b.run("terse", terse)
	b.run("many tasks", manyTasks)
	b.run("many ranks", manyRanks)
}

func content(b tab, html string) {
	b.open(html)
	b.says("#completeness", "The trace is complete.")
	b.says("footer", "Permission is hereby granted", "Leon Sorokin")
	b.equal("first sections", eval[[]string](b, `[...document.querySelectorAll("body > section")].map((s) => s.id)`),
		[]string{"completeness", "summary", "findings", "timeline", "histograms"})
	b.equal("charts", eval[[]string](b, `[...document.querySelectorAll(".uplot")].map((c) => c.parentNode.id)`),
		[]string{"heat", "bandwidth", "calls", "offsets", "sizes", "latencies"})
	b.equal("marks", eval[[]string](b, `JSON.parse(data.textContent).timeline.marks.map((m) => m.text)`),
		[]string{"turn 0", "turn 1", "turn 2"})
	for row, label := range []string{"task 0", "rank 0", "rank 1", "rank 2"} {
		b.hover("#heat .u-over", 0.5, (float64(row)+0.5)/4)
		b.says("#heat-pointer", label+" at ")
	}
	before := b.picture("heat")
	b.choose("heat-measure", "Bytes written")
	b.equal("the heat map changes with its measure", b.picture("heat") != before, true)
	b.hover("#sizes .u-over", 0.25, 0.5)
	b.says("#sizes .u-legend", "≤10 KiB", "write600")
}

func zoom(b tab, html string) {
	b.open(html)
	whole := map[string]string{}
	for _, id := range []string{"heat", "bandwidth", "calls", "offsets"} {
		whole[id] = b.picture(id)
	}
	start, end := b.span()
	left, y := b.point("#bandwidth .u-over", 0.25, 0.5)
	right, _ := b.point("#bandwidth .u-over", 0.75, 0.5)
	b.do(chromedp.DragAndDropXY(left, y, right, y, 3))
	from, to := b.span()
	if from, to = (from-start)/(end-start), (to-start)/(end-start); from < 0.24 || from > 0.26 || to < 0.74 || to > 0.76 {
		b.Errorf("a drag over the middle half shows %.3f to %.3f of the whole", from, to)
	}
	for id, picture := range whole {
		b.equal(id+" follows the zoom", b.picture(id) != picture, true)
	}
	b.click("#zoom-reset")
	from, to = b.span()
	b.equal("the span after zooming out", []float64{from, to}, []float64{start, end})
}

func fileChoice(b tab, html, dir string) {
	b.open(html)
	var pictures []string
	for rank := range 3 {
		b.choose("offsets-file", fmt.Sprint(dir, "/out", rank))
		b.equal("note", b.text("#offsets-note"), fmt.Sprint(100*(rank+1), " writes."))
		pictures = append(pictures, b.picture("offsets"))
	}
	b.equal("different pictures", len(slices.Compact(pictures)), 3)
}

func sortAndFilter(b tab, html, dir string) {
	b.open(html)
	written := fmt.Sprintf(":nth-child(%d)", 1+slices.Index(b.texts("#files th"), "Written"))
	b.click("#files th" + written + " button")
	b.equal("most written", b.texts("#files td" + written)[:3], []string{"1.17 MiB", "800 KiB", "400 KiB"})
	b.click("#files input")
	b.do(chromedp.KeyEvent("/OUT"))
	b.equal("filtered", b.texts("#files td:first-child"), []string{dir + "/out2", dir + "/out1", dir + "/out0"})
	b.click("#files th" + written + " button")
	b.equal("reversed", b.texts("#files td:first-child"), []string{dir + "/out0", dir + "/out1", dir + "/out2"})
	b.click("#files .tabs button:nth-child(4)")
	b.says("#files [aria-pressed=true]", "Writes")
	b.says("#files tbody", "100%")
}

// policy also shows that the other tests would hear a page that misbehaved.
func policy(b tab, html string) {
	b.open(strings.Replace(html, "<header>", `<script>window.ran = true</script><img src="absent.png"><header>`, 1))
	b.equal("a foreign script ran", eval[bool](b, `"ran" in window`), false)
	var heard string
	harness.Await(b, "the browser to refuse the script and the image", func() bool {
		heard += strings.Join(b.noise.take(), "\n")
		return strings.Contains(heard, "script-src") && strings.Contains(heard, "img-src")
	})
	b.open(html)
	b.noise.take()
}

func hostileNames(b tab) {
	dir := harness.TempDir(b)
	plain := []string{"</script><img src=x onerror=alert(1)>", "<!--<script>", "=cmd()", `a"b'&amp;`, "{{.Script}}",
		strings.Repeat(strings.Repeat("d", 199)+"/", 19) + "long"}
	quoted := []string{"new\nline", "\x1b[31mred", "bad\xff\xfe", "turned\u202e\u2028"}
	names := slices.Concat(plain, quoted)
	for _, name := range names {
		harness.Check(b, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	}
	b.open(trace(b.T, dir, "", `"$I" ctl mark "$1"; for name; do echo x >"$name"; test -e "$name.absent" || :; done`, names...))
	eval[bool](b, `[...document.querySelectorAll(".more")].every((more) => !more.click())`)
	for _, list := range []string{"#files td:first-child", "#offsets-file option"} {
		shown := b.texts(list)
		for _, name := range names {
			want := dir + "/" + name
			if slices.Contains(quoted, name) {
				want = strconv.Quote(want)
			}
			if len(name) > 400 && list == "#offsets-file option" {
				b.says("#offsets-file", "d…[cut]…d")
			} else if !slices.Contains(shown, want) {
				b.Errorf("%s lacks %q", list, want)
			}
		}
	}
	b.says("#phases", plain[0])
	b.equal("scripts and images", eval[[]int](b, `[document.scripts.length, document.images.length]`), []int{2, 0})
}

func terse(b tab) {
	dir := harness.TempDir(b)
	b.open(trace(b.T, dir, "terse", ranksScript))
	b.says("#timeline", "totals but no I/O events")
	b.says("#files", dir+"/out2", "1.17 MiB")
	b.equal("charts", len(b.texts("canvas")), 0)
}
