package textlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// frameLines keeps a frame within what the binary format takes, of events and of totals.
const frameLines = min(1024, tracelog.MaxTotals)

// Detect reports whether a log that starts with head is one of lines.
func Detect(head []byte) bool {
	return bytes.HasPrefix(bytes.TrimPrefix(head, []byte(commentMark)), []byte(recordStart))
}

// startsLog is Detect for a head in which one byte may have changed.
func startsLog(head []byte) bool {
	for _, want := range []string{recordStart, commentMark + recordStart} {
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

// Decoder turns the lines of one log back into frames.
type Decoder struct {
	files map[tracelog.File]*tracelog.File
	begun bool // past the first line
}

// DecodeFrame is tracelog.DecodeFrame for lines: it takes a run of one kind, in the order written. A line that makes no
// sense is an error, with a frame that gives its size.
func (d *Decoder) DecodeFrame(data []byte) (tracelog.Frame, error) {
	var f tracelog.Frame
	d.files = map[tracelog.File]*tracelog.File{}
	for line := range bytes.Lines(data) {
		if line[len(line)-1] != '\n' {
			break
		}
		next, err := d.decodeLine(bytes.TrimRight(line, "\r\n"))
		d.begun = true
		joins := len(f.Events) > 0 && len(next.Events) > 0 || len(f.Totals) > 0 && len(next.Totals) > 0
		switch {
		case f.Size == 0:
			f = next
			if f.Size = len(line); err != nil {
				return f, err
			}
		case err != nil || !joins || len(f.Events)+len(f.Totals) == frameLines:
			return f, nil
		default:
			f.Size += len(line)
			f.Events, f.Totals = append(f.Events, next.Events...), append(f.Totals, next.Totals...)
		}
	}
	if f.Size == 0 {
		return f, io.ErrUnexpectedEOF
	}
	return f, nil
}

func (d *Decoder) decodeLine(line []byte) (f tracelog.Frame, err error) {
	if Detect(line) {
		return d.decodeRecord(bytes.TrimPrefix(line, []byte(commentMark)))
	}
	var values fields
	if bytes.HasPrefix(line, []byte("{")) {
		values, err = jsonFields(line)
	} else {
		values, err = textFields(string(line))
	}
	e, eventErr := d.event(&values)
	if err = errors.Join(err, eventErr); err == nil {
		f.Events = []tracelog.Event{e}
	}
	return f, err
}

// decodeRecord lets only the first line give the version: in any other, a new one is damage.
func (d *Decoder) decodeRecord(line []byte) (f tracelog.Frame, err error) {
	var r record
	if err = json.Unmarshal(line, &r); r.Version > tracelog.FormatVersion && !d.begun {
		return f, fmt.Errorf("%w: upgrade iotrace", tracelog.ErrNewerFormat)
	} else if err != nil {
		return f, err
	} else if r.Version != tracelog.FormatVersion {
		return f, fmt.Errorf("a line of version %d", r.Version)
	}
	f.Header, f.Footer = r.Header, r.Footer
	if r.Total != nil {
		if file := r.Total.File; file != nil {
			err = errors.Join(unquote(&file.Path), unquote(&file.HostPath))
		}
		f.Totals = []tracelog.Total{*r.Total}
	}
	return f, err
}

func unquote(path *string) (err error) {
	if strings.HasPrefix(*path, `"`) {
		*path, err = strconv.Unquote(*path)
	}
	return err
}
