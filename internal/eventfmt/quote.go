package eventfmt

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Quote returns s as one word that is safe on a terminal: unchanged if it is one already, or else as a Go string
// literal, from which strconv.Unquote recovers every byte.
func Quote(s string) string {
	if isWord(s) {
		return s
	}
	return strconv.Quote(s)
}

// Printable returns s with escapes in place of line breaks, terminal control codes and other unprintable characters.
func Printable(s string) string {
	if isPrintable(s) {
		return s
	}
	return Escape(s)
}

// Escape returns s as in a Go string literal, but with no quotes around it and none escaped. Unlike Printable, it always
// doubles a backslash.
func Escape(s string) string {
	quoted := strconv.Quote(s)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}

func appendWord(b []byte, s string) []byte {
	if isWord(s) {
		return append(b, s...)
	}
	return strconv.AppendQuote(b, s)
}

func isWord(s string) bool {
	return s != "" && strings.IndexByte(s, ' ') < 0 && strings.IndexByte(s, '"') < 0 && isPrintable(s)
}

func isPrintable(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return utf8.ValidString(s[i:]) && !strings.ContainsFunc(s[i:], func(r rune) bool { return !strconv.IsPrint(r) })
		}
	}
	return true
}

// appendJSONString writes U+FFFD for each invalid byte, and escapes more than JSON requires: any character that
// could control a terminal, or that some programs take for a line break.
func appendJSONString(b []byte, s string) []byte {
	const hex = "0123456789abcdef"
	b = append(b, '"')
	copied := 0
	for i, r := range s {
		if ' ' <= r && r <= '~' && r != '"' && r != '\\' {
			continue
		}
		if r > '~' && r != utf8.RuneError && !unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			continue
		}
		b = append(b, s[copied:i]...)
		_, size := utf8.DecodeRuneInString(s[i:])
		copied = i + size
		switch r {
		case '"', '\\':
			b = append(b, '\\', s[i])
		case '\n':
			b = append(b, `\n`...)
		default:
			b = append(b, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		}
	}
	return append(append(b, s[copied:]...), '"')
}

// JSONString returns s as a JSON string that is safe on a terminal. Bytes that are not UTF-8 become U+FFFD.
func JSONString(s string) []byte { return appendJSONString(make([]byte, 0, len(s)+2), s) }
