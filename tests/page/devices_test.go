//go:build linux

package page

import (
	"fmt"
	"math"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// span returns the seconds between which the charts lie.
func (b tab) span() (from, to float64) {
	b.Helper()
	_, err := fmt.Sscanf(b.text("#zoom-span"), "%f s to %f s", &from, &to)
	harness.Check(b, err)
	return from, to
}

// awaitSpan waits until the charts show about that span, because the browser delivers touches in its own time.
func (b tab) awaitSpan(after string, from, to float64) {
	b.Helper()
	harness.Await(b, fmt.Sprintf("%v s to %v s after %s", from, to, after), func() bool {
		gotFrom, gotTo := b.span()
		return math.Abs(gotFrom-from) < 1 && math.Abs(gotTo-to) < 1
	})
}

// emulate sets the medium, screen or print, and the colour scheme that the user prefers. Empty ones are the defaults.
func (b tab) emulate(medium, scheme string) {
	b.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: medium, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	harness.Check(b, err)
}

// touch moves fingers along a chart. Each goes from one share of its width to another.
func (b tab) touch(selector string, fingers ...[2]float64) {
	b.Helper()
	left, y := b.point(selector, 0, 0.5)
	right, _ := b.point(selector, 1, 0.5)
	send := func(kind input.DispatchTouchEventType, progress float64, fingers [][2]float64) {
		points := []*input.TouchPoint{}
		for id, f := range fingers {
			points = append(points, &input.TouchPoint{ID: new(float64(id)), X: left + (right-left)*(f[0]+progress*(f[1]-f[0])), Y: y})
		}
		_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: kind, TouchPoints: points})
		harness.Check(b, err)
	}
	send(input.DispatchTouchEventTypeTouchStart, 0, fingers)
	send(input.DispatchTouchEventTypeTouchMove, 0.5, fingers)
	send(input.DispatchTouchEventTypeTouchMove, 1, fingers)
	send(input.DispatchTouchEventTypeTouchEnd, 1, nil)
}

// overflowing returns the elements that reach beyond their section. On a screen, tables scroll within theirs.
func (b tab) overflowing(except string) []string {
	b.Helper()
	return eval[[]string](b, `[...document.querySelectorAll("section *:not(%s)")]
		.filter((e) => e.getBoundingClientRect().right > e.closest("section").getBoundingClientRect().right)
		.map((e) => e.outerHTML.slice(0, 80))`, except)
}

func keyboard(b tab, html string) {
	b.open(html)
	b.do(chromedp.Focus(chromedp.CSS("#bandwidth")))
	for _, c := range []struct {
		key      string
		from, to float64
	}{{"+", 25, 75}, {kb.ArrowRight, 37.5, 87.5}, {kb.ArrowLeft, 25, 75}, {"+", 37.5, 62.5}, {"-", 25, 75}, {"0", 0, 100}} {
		b.do(chromedp.KeyEvent(c.key))
		b.awaitSpan(fmt.Sprintf("the key %q", c.key), c.from, c.to)
	}
	b.click("#zoom-in")
	b.awaitSpan("the button", 25, 75)
}

func phone(b tab, html string) {
	b.do(chromedp.EmulateViewport(390, 844, chromedp.EmulateMobile, chromedp.EmulateTouch))
	defer b.do(chromedp.ResetViewport())
	b.open(html)
	b.equal("the page's width", eval[int](b, `document.documentElement.scrollWidth`), 390)
	b.equal("too wide", b.overflowing(".scroll *"), []string{})
	b.equal("the plot has most of the width", eval[bool](b, `document.querySelector("#heat .u-over").clientWidth > 220`), true)
	b.touch("#bandwidth .u-over", [2]float64{0.2, 0.8})
	b.awaitSpan("a drag", 20, 80)
	b.touch("#bandwidth .u-over", [2]float64{0.3, 0.1}, [2]float64{0.7, 0.9})
	b.awaitSpan("a pinch", 35, 65)
}

// brightness returns that of the page's background, and that of the ink of the time axis, from 0 to 255.
const brightness = `((canvas) => {
	const copy = new OffscreenCanvas(canvas.width, 16).getContext("2d");
	copy.drawImage(canvas, 0, 16 - canvas.height);
	const pixels = copy.getImageData(0, 0, canvas.width, 16).data;
	let strongest = 0;
	for (let i = 0; i < pixels.length; i += 4) if (pixels[i + 3] > pixels[strongest + 3]) strongest = i;
	return [Number(getComputedStyle(document.querySelector("#summary")).backgroundColor.match(/\d+/)[0]), pixels[strongest]];
})(document.querySelector("#bandwidth canvas"))`

func darkTheme(b tab, html string) {
	defer b.emulate("", "")
	b.open(html)
	for _, scheme := range []string{"light", "dark", "light"} {
		b.emulate("", scheme)
		harness.Await(b, "the "+scheme+" theme", func() bool {
			got := eval[[2]int](b, "%s", brightness)
			return (got[0] < 128) == (scheme == "dark") && (got[1] > 128) == (scheme == "dark")
		})
	}
}

func printing(b tab, html string) {
	b.emulate("", "dark")
	defer b.emulate("", "")
	b.open(html)
	eval[bool](b, `!addEventListener("beforeprint", () => { window.printed = [...%s, document.querySelector("#heat .u-wrap").clientWidth] })`, brightness)
	_, err := chromedp.Run(b.ctx, chromedp.PrintToPDF())
	harness.Check(b, err)
	if got := eval[[3]int](b, "window.printed"); got[0] < 128 || got[1] > 128 || got[2] > 720 {
		b.Errorf("printed with a background of %d and ink of %d, %d px wide; want dark on light, on A4", got[0], got[1], got[2])
	}

	// No script runs between a browser's layout for paper and its printing, so the style alone must fit the charts.
	b.emulate("print", "")
	b.equal("charts wider than the paper", eval[int](b, `(document.body.style.width = "600px",
		[...document.querySelectorAll("canvas")].filter((c) => c.getBoundingClientRect().width > 600).length)`), 0)
	eval[string](b, `document.body.style.width = "700px"`)
	b.equal("too wide for the paper", b.overflowing(".uplot *"), []string{})
}
