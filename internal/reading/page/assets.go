package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"regexp"
	"strings"
)

// The files in third_party/uplot are those of the npm package uplot 1.6.32, unchanged.
//
//go:embed assets/*.js assets/page.css assets/page.html third_party/uplot/*.min.* third_party/uplot/LICENSE
var assets embed.FS

// The page runs the modules as one, so their top-level names must differ. main.js comes last.
var (
	scripts = []string{
		"third_party/uplot/uPlot.iife.min.js",
		"assets/dom.js", "assets/theme.js", "assets/units.js", "assets/chart.js", "assets/gestures.js", "assets/zoom.js",
		"assets/rates.js", "assets/heat.js", "assets/offsets.js", "assets/histograms.js", "assets/tables.js", "assets/main.js",
	}
	styles = []string{"third_party/uplot/uPlot.min.css", "assets/page.css"}
)

// bundle joins embedded files. It normalizes line ends, as a browser does before it checks a hash of the content
// security policy.
func bundle(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		content, err := assets.ReadFile(name)
		if err != nil {
			panic(err) // The names are constants.
		}
		all.Write(content)
	}
	return regexp.MustCompile(`(?m)^import .*\n`).ReplaceAllString(strings.ReplaceAll(all.String(), "\r\n", "\n"), "")
}

// policy lets the page run this script and this style, and fetch nothing.
func policy(script, style string) string {
	hash := func(s string) string {
		sum := sha256.Sum256([]byte(s))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; " +
		"script-src " + hash(script) + "; style-src " + hash(style)
}
