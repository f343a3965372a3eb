package syntax

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"
)

// Event holds the values of an event's line. A number that the line does not give is -1.
type Event struct {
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

var blank = Event{Duration: -1, PID: -1, TID: -1, Rank: -1, Offset: -1, Offset2: -1, Size: -1, Bytes: -1, Storage: -1}

// ParseEvent parses a line of either format, without its line ending.
func ParseEvent(line []byte) (Event, error) {
	if bytes.HasPrefix(line, []byte("{")) {
		return parseJSON(line)
	}
	return parseText(string(line))
}

// PeekTime returns the time that a line starts with, if it starts as iotrace writes an event. It does not check the
// rest of the line, so it is much faster than ParseEvent.
func PeekTime(line []byte) (t time.Time, ok bool) {
	const size = len("2006-01-02T15:04:05.000000000Z")
	line = bytes.TrimPrefix(line, []byte(`{"time":"`))
	ok = len(line) >= size && t.UnmarshalText(line[:size]) == nil
	return t, ok
}

// jsonLine adds the keys that hold the exact bytes of strings that are not UTF-8.
type jsonLine struct {
	Event
	ExactPath      []byte   `json:"path_base64"`
	ExactPath2     []byte   `json:"path2_base64"`
	ExactHostPath  []byte   `json:"host_path_base64"`
	ExactHostPath2 []byte   `json:"host_path2_base64"`
	ExactMount     []byte   `json:"mount_base64"`
	ExactFSType    []byte   `json:"fstype_base64"`
	ExactText      []byte   `json:"text_base64"`
	ExactArgv      [][]byte `json:"argv_base64"`
}

func parseJSON(line []byte) (Event, error) {
	j := jsonLine{Event: blank}
	err := json.Unmarshal(line, &j)
	j.Path, j.Path2 = cmp.Or(string(j.ExactPath), j.Path), cmp.Or(string(j.ExactPath2), j.Path2)
	j.Mount, j.FSType = cmp.Or(string(j.ExactMount), j.Mount), cmp.Or(string(j.ExactFSType), j.FSType)
	j.HostPath, j.HostPath2 = cmp.Or(string(j.ExactHostPath), j.HostPath), cmp.Or(string(j.ExactHostPath2), j.HostPath2)
	j.Text = cmp.Or(string(j.ExactText), j.Text)
	if j.ExactArgv != nil {
		j.Argv = []string{string(bytes.Join(j.ExactArgv, []byte{0}))}
	}
	return j.Event, err
}
