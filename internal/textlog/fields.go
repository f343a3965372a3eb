package textlog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// fields are the values of an event's line.
type fields struct {
	Time      string `json:"time"`
	Duration  int64  `json:"dur_ns"`
	PID       int64  `json:"pid"`
	TID       int64  `json:"tid"`
	Rank      int64  `json:"rank"`
	Op        string `json:"op"`
	Call      string `json:"call"`
	Errno     string `json:"errno"`
	Offset    int64  `json:"offset"`
	Offset2   int64  `json:"offset2"`
	Size      int64  `json:"size"`
	Bytes     int64  `json:"bytes"`
	Storage   int64  `json:"storage_bytes"`
	Path      string `json:"path"`
	Path2     string `json:"path2"`
	HostPath  string `json:"host_path"`
	HostPath2 string `json:"host_path2"`
	Mount     string `json:"mount"`
	FSType    string `json:"fstype"`
	FileID    string `json:"file_id"`
	Text      string `json:"text"`
	Raw       string `json:"raw"`

	Argv  []string `json:"argv"`
	Stack []string `json:"stack"`
}

func newFields() fields {
	const none = tracelog.None
	return fields{Duration: none, PID: none, TID: none, Rank: none, Offset: none, Offset2: none, Size: none, Bytes: none, Storage: none}
}

// jsonLine adds the exact bytes of the strings that are not UTF-8.
type jsonLine struct {
	fields
	ExactPath      []byte   `json:"path_base64"`
	ExactPath2     []byte   `json:"path2_base64"`
	ExactHostPath  []byte   `json:"host_path_base64"`
	ExactHostPath2 []byte   `json:"host_path2_base64"`
	ExactMount     []byte   `json:"mount_base64"`
	ExactFSType    []byte   `json:"fstype_base64"`
	ExactText      []byte   `json:"text_base64"`
	ExactArgv      [][]byte `json:"argv_base64"`
}

func jsonFields(line []byte) (fields, error) {
	j := jsonLine{fields: newFields()}
	err := json.Unmarshal(line, &j)
	j.Path, j.Path2 = cmp.Or(string(j.ExactPath), j.Path), cmp.Or(string(j.ExactPath2), j.Path2)
	j.Mount, j.FSType = cmp.Or(string(j.ExactMount), j.Mount), cmp.Or(string(j.ExactFSType), j.FSType)
	j.HostPath, j.HostPath2 = cmp.Or(string(j.ExactHostPath), j.HostPath), cmp.Or(string(j.ExactHostPath2), j.HostPath2)
	j.Text = cmp.Or(string(j.ExactText), j.Text)
	if j.ExactArgv != nil {
		j.Argv = []string{string(bytes.Join(j.ExactArgv, []byte{0}))}
	}
	return j.fields, err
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
func (w *words) list() []string {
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
			return items
		}
	}
	w.err = errors.New("a list has no end")
	return nil
}

// column takes a word for which "-" stands if it is empty.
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

func textFields(line string) (fields, error) {
	f, w := newFields(), &words{rest: line}
	f.Time, _, _ = w.column(), w.column(), w.column() // the header has the label and the step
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
	if rest, ok := strings.CutPrefix(w.rest, " -> "); ok {
		w.rest = rest
		f.Path2 = w.column()
	}
	for w.rest != "" {
		w.rest = strings.TrimLeft(w.rest, " ")
		end := strings.IndexAny(w.rest, " =")
		if end < 0 {
			break
		}
		key := w.rest[:end]
		if w.rest = w.rest[end:]; w.rest[0] == '=' {
			w.rest = w.rest[1:]
			f.takeValue(key, w)
		}
	}
	return f, errors.Join(w.err, err)
}

// takeValue reads what follows "key=".
func (f *fields) takeValue(key string, w *words) {
	if rest, ok := strings.CutPrefix(w.rest, "["); ok && key == "argv" {
		w.rest = rest
		f.Argv = w.list()
		return
	} else if ok && key == "stack" {
		w.rest = rest
		f.Stack = w.list()
		return
	}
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
