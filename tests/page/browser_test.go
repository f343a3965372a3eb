//go:build linux

// Package page checks the HTML report in a real browser.
package page

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A tab shows one page at a time.
type tab struct {
	*testing.T
	ctx   context.Context
	noise *noise
}

// noise is whatever a page logged, requested or asked of the user.
type noise struct {
	sync.Mutex
	lines []string
}

func (n *noise) hear(event any) {
	n.Lock()
	defer n.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if e.Type != network.ResourceTypeDocument && e.Request.URL != "data:," {
			n.lines = append(n.lines, "request for "+e.Request.URL)
		}
	case *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown, *log.EventEntryAdded, *cdppage.EventJavascriptDialogOpening:
		details, _ := json.Marshal(e)
		n.lines = append(n.lines, fmt.Sprintf("%T %s", e, details))
	}
}

func (n *noise) take() []string {
	n.Lock()
	defer n.Unlock()
	lines := n.lines
	n.lines = nil
	return lines
}

func startBrowser(t *testing.T) tab {
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(harness.Tool(t, "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.WSURLReadTimeout(harness.Timeout),
	})
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopAllocator)
	ctx, stopBrowser := chromedp.NewContext(ctx)
	t.Cleanup(stopBrowser)
	b := tab{t, ctx, &noise{}}
	harness.Check(t, chromedp.Listen(ctx, b.noise.hear))
	return b
}

// run is a subtest, which fails on any noise.
func (b tab) run(name string, test func(tab)) {
	b.Run(name, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(b.ctx, harness.Timeout)
		defer cancel()
		defer func() {
			for _, line := range b.noise.take() {
				t.Errorf("the page was not silent: %s", line)
			}
		}()
		test(tab{t, ctx, b.noise})
	})
}

func (b tab) open(html string) {
	b.Helper()
	path := filepath.Join(b.TempDir(), "report.html")
	harness.Check(b, os.WriteFile(path, []byte(html), 0o600))
	b.do(chromedp.Navigate("file://" + path))
	if eval[string](b, `document.body.dataset.ready ?? ""`) != "true" {
		b.Fatalf("the page's script did not run to its end")
	}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	harness.Check(b, chromedp.Do(b.ctx, steps...))
}

// eval waits for a frame first, so that the charts are drawn.
func eval[T any](b tab, format string, args ...any) T {
	b.Helper()
	script := "new Promise(requestAnimationFrame).then(() => (" + fmt.Sprintf(format, args...) + "))"
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	harness.Check(b, err)
	return value
}

func (b tab) texts(selector string) []string {
	b.Helper()
	return eval[[]string](b, `[...document.querySelectorAll(%q)].map((e) => e.textContent)`, selector)
}

func (b tab) text(selector string) string {
	b.Helper()
	return eval[string](b, `document.querySelector(%q).textContent`, selector)
}

// picture returns what a chart has drawn.
func (b tab) picture(id string) string {
	b.Helper()
	return eval[string](b, `document.querySelector("#%s canvas").toDataURL()`, id)
}

// point scrolls to an element, and returns the place that lies at those shares of its width and height.
func (b tab) point(selector string, across, down float64) (x, y float64) {
	b.Helper()
	box := eval[struct{ X, Y, Width, Height float64 }](b, `((e) => {
		e.scrollIntoView({block: "center"});
		const {x: X, y: Y, width: Width, height: Height} = e.getBoundingClientRect();
		return {X, Y, Width, Height};
	})(document.querySelector(%q))`, selector)
	eval[bool](b, "true") // uPlot learns of the scrolling with the next frame.
	return box.X + across*box.Width, box.Y + down*box.Height
}

func (b tab) click(selector string) {
	b.Helper()
	b.do(chromedp.MouseClickXY(b.point(selector, 0.5, 0.5)))
}

func (b tab) hover(selector string, across, down float64) {
	b.Helper()
	x, y := b.point(selector, across, down)
	b.do(chromedp.MouseEvent(chromedp.MouseMoved, x-1, y), chromedp.MouseEvent(chromedp.MouseMoved, x, y))
}

func (b tab) choose(id, option string) {
	b.Helper()
	if !eval[bool](b, `((select) => {
		select.selectedIndex = [...select.options].findIndex((o) => o.textContent === %q);
		return select.selectedIndex >= 0 && select.dispatchEvent(new Event("change"));
	})(document.getElementById(%q))`, option, id) {
		b.Fatalf("#%s has no option %q", id, option)
	}
}
