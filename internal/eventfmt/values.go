package eventfmt

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Detail is a key that only some events have in jsonl. Its Value is a string, an int64, true or a []string.
type Detail struct {
	Key   string
	Value any
}

// DetailsID is equal for events with the same details, so that a format can convert them once. It is zero for an
// event with none.
type DetailsID struct {
	op          tracelog.Op
	call        tracelog.Call
	flags       tracelog.EventFlags
	file, file2 tracelog.FileFlags
	arg         int64
	text        string
	hostPaths   [2]string
	stack       *tracelog.Stack
}

// IdentifyDetails returns the DetailsID of e.
func IdentifyDetails(e *tracelog.Event) DetailsID {
	file, file2 := OrNoFile(e.File), OrNoFile(e.File2)
	id := DetailsID{e.Op, e.Call, e.Flags, file.Flags, file2.Flags, e.Arg, e.Text, [2]string{file.HostPath, file2.HostPath}, e.Stack}
	if id == (DetailsID{op: e.Op, call: e.Call, arg: tracelog.None}) {
		return DetailsID{}
	}
	return id
}

// HostPathBytes returns the total length of the host paths in the details.
func (id DetailsID) HostPathBytes() int { return len(id.hostPaths[0]) + len(id.hostPaths[1]) }

// Details returns the details of e. It parses them back from jsonl, so that every export agrees with that format.
func Details(e *tracelog.Event) []Detail {
	object := append(asJSON.details(nil, e), '}')
	object[0] = '{' // in place of the first comma
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.UseNumber()
	next := func() json.Token {
		token, _ := decoder.Token() // well-formed, so the only error is the end
		return token
	}
	var details []Detail
	for next(); decoder.More(); {
		key, _ := next().(string)
		var value any = next()
		switch token := value.(type) {
		case json.Number:
			value, _ = token.Int64()
		case json.Delim:
			var list []string
			for item, ok := next().(string); ok; item, ok = next().(string) {
				list = append(list, item)
			}
			value = list
		}
		details = append(details, Detail{key, value})
	}
	return details
}

// ValidText returns s with U+FFFD for each byte that is not UTF-8, as jsonl has it.
func ValidText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string([]rune(s))
}

// FileID returns major:minor:inode:generation, or "" for none.
func FileID(id tracelog.FileID) string {
	if id == (tracelog.FileID{}) {
		return ""
	}
	return string(appendFileID(nil, id))
}
