package textlog

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// fields are the values of an event's line, by the keys of jsonl. The items of a list are separated by NUL.
type fields map[string]string

func jsonFields(line []byte) (fields, error) {
	var members map[string]any
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	if err := decoder.Decode(&members); err != nil {
		return nil, err
	}
	f := fields{}
	for key, value := range members {
		if members[key+"_base64"] != nil {
			continue
		}
		list, ok := value.([]any)
		if !ok {
			list = []any{value}
		}
		key, encoded := strings.CutSuffix(key, "_base64")
		items := make([]string, len(list))
		for i, item := range list {
			if items[i] = fmt.Sprint(item); encoded {
				exact, err := base64.StdEncoding.DecodeString(items[i])
				if err != nil {
					return nil, err
				}
				items[i] = string(exact)
			}
		}
		f[key] = strings.Join(items, "\x00")
	}
	return f, nil
}

// words reads a line of the text format.
type words struct {
	rest string
	err  error
}

// next takes a word, which may be quoted. A bare one ends at a space.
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
func (w *words) list() string {
	var items []string
	for w.rest != "" {
		quoted := strings.HasPrefix(strings.TrimLeft(w.rest, " "), `"`)
		item := w.next()
		ends := quoted && strings.HasPrefix(w.rest, "]")
		if ends {
			w.rest = w.rest[1:]
		} else if !quoted && strings.HasSuffix(item, "]") {
			item, ends = item[:len(item)-1], true
		}
		if items = append(items, item); ends {
			return strings.Join(items, "\x00")
		}
	}
	w.err = errors.New("a list has no end")
	return ""
}

var columns = []string{"time", "label", "step", "pid", "op", "call", "seconds", "offset", "size", "result", "path"}

func textFields(line string) (fields, error) {
	f, w := fields{}, &words{rest: line}
	for _, key := range columns {
		if word := w.next(); word != "-" {
			f[key] = word
		}
	}
	if rest, ok := strings.CutPrefix(w.rest, " -> "); ok {
		w.rest = rest
		f["path2"] = strings.TrimPrefix(w.next(), "-")
	}
	for w.rest != "" {
		w.rest = strings.TrimLeft(w.rest, " ")
		end := strings.IndexAny(w.rest, " =")
		if end < 0 {
			break
		}
		key := w.rest[:end]
		if w.rest = w.rest[end:]; w.rest[0] != '=' {
			continue
		}
		if rest, ok := strings.CutPrefix(w.rest, "=["); ok && (key == "argv" || key == "stack") {
			w.rest = rest
			f[key] = w.list()
		} else {
			w.rest = w.rest[1:]
			f[key] = w.next()
		}
	}
	duration, err := time.ParseDuration(f["seconds"] + "s")
	f["dur_ns"] = strconv.FormatInt(int64(duration), 10)
	if result := f["result"]; result != "ok" && result != "?" {
		key := "errno"
		if result == "" || '0' <= result[0] && result[0] <= '9' {
			key = "bytes"
		}
		f[key] = result
	}
	return f, errors.Join(w.err, err)
}
