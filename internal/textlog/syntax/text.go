package syntax

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"
)

// words reads a line of the text format from left to right, and keeps the first error.
//
// The key=value words look like logfmt, but a logfmt parser rejects them: quoted values use Go's escapes, such as
// \xff, a bare value may hold "=", and a list holds spaces and quotes.
type words struct {
	rest string
	err  error
}

// skip takes prefix, and reports whether it was there.
func (w *words) skip(prefix string) (found bool) {
	w.rest, found = strings.CutPrefix(w.rest, prefix)
	return found
}

// next takes a Go string literal, or else all up to the next space.
func (w *words) next() string {
	w.rest = strings.TrimLeft(w.rest, " ")
	if !strings.HasPrefix(w.rest, `"`) {
		word, _, _ := strings.Cut(w.rest, " ")
		w.rest = w.rest[len(word):]
		return word
	}
	quoted, err := strconv.QuotedPrefix(w.rest)
	if w.rest = w.rest[len(quoted):]; err != nil {
		w.rest, w.err = "", err
	}
	word, _ := strconv.Unquote(quoted)
	return word
}

// list takes the items after a "[".
func (w *words) list() []string {
	var items []string
	for w.rest != "" {
		quoted := strings.HasPrefix(strings.TrimLeft(w.rest, " "), `"`)
		item := w.next()
		ends := quoted && w.skip("]")
		if !quoted {
			item, ends = strings.CutSuffix(item, "]")
		}
		if items = append(items, item); ends {
			return items
		}
	}
	w.err = errors.New("a list has no end")
	return nil
}

// column takes the word of a column, in which "-" stands for an empty value.
func (w *words) column() string {
	if word := w.next(); word != "-" {
		return word
	}
	return ""
}

func (w *words) number(word string) int64 {
	n, err := strconv.ParseInt(cmp.Or(word, "-1"), 10, 64)
	w.err = cmp.Or(w.err, err)
	return n
}

func parseText(line string) (Event, error) {
	f, w := blank, &words{rest: line}
	f.Time, _, _ = w.column(), w.column(), w.column() // the label and the step are also in the header
	f.PID, f.Op, f.Call = w.number(w.column()), w.column(), w.column()
	duration, err := time.ParseDuration(w.column() + "s")
	f.Duration, f.Offset, f.Size = int64(duration), w.number(w.column()), w.number(w.column())
	switch result := w.column(); {
	case result == "" || '0' <= result[0] && result[0] <= '9':
		f.Bytes = w.number(result)
	case result != "ok" && result != "?":
		f.Errno = result
	}
	f.Path = w.column()
	if w.skip(" -> ") {
		f.Path2 = w.column()
	}
	for {
		w.rest = strings.TrimLeft(w.rest, " ")
		end := strings.IndexAny(w.rest, " =")
		if end < 0 {
			return f, errors.Join(w.err, err)
		}
		key := w.rest[:end]
		switch w.rest = w.rest[end:]; {
		case key == "argv" && w.skip("=["):
			f.Argv = w.list()
		case key == "stack" && w.skip("=["):
			f.Stack = w.list()
		case w.skip("="):
			f.takeValue(key, w)
		}
	}
}

// takeValue reads what follows "key=". Keys that only spell out the numbers in raw are skipped, as are unknown ones.
func (f *Event) takeValue(key string, w *words) {
	switch word := w.next(); key {
	case "tid":
		f.TID = w.number(word)
	case "rank":
		f.Rank = w.number(word)
	case "offset2":
		f.Offset2 = w.number(word)
	case "storage_bytes":
		f.Storage = w.number(word)
	case "text":
		f.Text = word
	case "host_path":
		f.HostPath = word
	case "host_path2":
		f.HostPath2 = word
	case "raw":
		f.Raw = word
	}
}
