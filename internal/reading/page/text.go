package page

import (
	"strings"
	"unicode/utf8"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
)

const cutSign = "…[cut]…"

// name is like text, but for a file name. A name with anything unprintable becomes a Go string literal, as on a terminal.
func name[S ~string](s S, room int) string {
	if strings.HasPrefix(string(s), `"`) || eventfmt.Printable(string(s)) != string(s) {
		return clip(eventfmt.Quote(string(s)), room)
	}
	return clip(string(s), room)
}

// text makes words from a log printable, and short enough to take about room bytes of the page.
func text[S ~string](s S, room int) string { return clip(eventfmt.Printable(string(s)), room) }

// clip shortens s to about room bytes of the page. It removes the middle, because the two ends of a path say the most.
func clip(s string, room int) string {
	whole := 0
	for i := range len(s) {
		whole += escapedSize(s[i])
	}
	if whole <= room {
		return s
	}
	head, tail := 0, len(s)
	for used := escapedSize(s[head]); used <= room/2; used += escapedSize(s[head]) {
		head++
	}
	for used := escapedSize(s[tail-1]); used <= room/2; used += escapedSize(s[tail-1]) {
		tail--
	}
	for head > 0 && !utf8.RuneStart(s[head]) {
		head--
	}
	for tail < len(s) && !utf8.RuneStart(s[tail]) {
		tail++
	}
	return s[:head] + cutSign + s[tail:]
}

// escapedSize is the most that a byte takes in JSON or HTML.
func escapedSize(b byte) int {
	switch b {
	case '<', '>', '&', '"', '\'', '+':
		return 6
	case '\\':
		return 2
	}
	return 1
}
