// Package syntax splits the lines of a text or jsonl log into their values. docs/format.md describes the lines.
//
// It uses no type of package tracelog, so that both tracelog, which reads these logs, and textlog, which writes them,
// can import it.
package syntax

import (
	"bytes"
	"encoding/json"
)

const (
	// CommentMark goes before each record in the text format.
	CommentMark = "# "
	recordStart = `{"iotrace":`
)

// Record is a line that is not an event. Each member points to the tracelog type of that name. A line has one of them.
type Record struct {
	Version int `json:"iotrace"`
	Header  any `json:"header,omitempty"`
	Total   any `json:"total,omitempty"` // its paths are Go string literals where needed, since JSON cannot hold every byte
	Footer  any `json:"footer,omitempty"`
}

// Parse decodes a line into the values that the members of r point to.
func (r *Record) Parse(line []byte) error { return json.Unmarshal(uncomment(line), r) }

func uncomment(line []byte) []byte { return bytes.TrimPrefix(line, []byte(CommentMark)) }

// IsRecord reports whether a line starts as a Record does.
func IsRecord(line []byte) bool { return bytes.HasPrefix(uncomment(line), []byte(recordStart)) }

// IsTotal reports whether a line starts as a total of version 1 does. It does not check the rest of the line.
func IsTotal(line []byte) bool {
	return bytes.HasPrefix(uncomment(line), []byte(recordStart+`1,"total":{`))
}

// StartsLog reports whether head is the start of a text or jsonl log. One of its bytes may be damaged.
func StartsLog(head []byte) bool {
	for _, want := range []string{recordStart, CommentMark + recordStart} {
		alike := 0
		for i := range min(len(head), len(want)) {
			if head[i] == want[i] {
				alike++
			}
		}
		if alike >= len(want)-1 {
			return true
		}
	}
	return false
}
