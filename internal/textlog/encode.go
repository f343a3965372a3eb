// Package textlog writes logs as lines of text or JSON. Package tracelog reads them, and docs/format.md describes them.
package textlog

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/textlog/syntax"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Encoder turns the frames of one log into lines.
type Encoder struct {
	format eventfmt.Format
	events *eventfmt.Formatter
}

// NewEncoder takes eventfmt.Text or eventfmt.JSONL.
func NewEncoder(format eventfmt.Format) *Encoder { return &Encoder{format: format} }

// Append appends the lines of a frame. The header must come first.
func (e *Encoder) Append(b []byte, f *tracelog.Frame) []byte {
	if f.Footer != nil {
		footer := *f.Footer
		footer.Links, footer.Renames = slices.Clone(footer.Links), slices.Clone(footer.Renames)
		for _, path := range footer.Paths() {
			if *path != "" {
				*path = eventfmt.Quote(*path)
			}
		}
		return e.appendRecord(b, syntax.Record{Footer: &footer})
	}
	if f.Header != nil {
		e.events = eventfmt.NewLayout(e.format, f.Header).Formatter(f.Header)
		return e.appendRecord(b, syntax.Record{Header: f.Header})
	}
	for i := range f.Events {
		b = e.appendEvent(b, &f.Events[i])
	}
	for _, total := range f.Totals {
		if total.File != nil {
			total.File = new(*total.File)
			total.File.Path = eventfmt.Quote(total.File.Path)
			if total.File.HostPath != "" {
				total.File.HostPath = eventfmt.Quote(total.File.HostPath)
			}
		}
		b = e.appendRecord(b, syntax.Record{Total: &total})
	}
	return b
}

// appendEvent appends the line that cat prints. That line gives the argument and the flags by name, so the key raw adds
// their numbers for the reader.
func (e *Encoder) appendEvent(b []byte, event *tracelog.Event) []byte {
	b = e.events.Append(b, event)
	first, second := lineFlags(event.File), lineFlags(event.File2)
	if event.Arg == tracelog.None && event.Flags == 0 && first|second == 0 {
		return b
	}
	raw := fmt.Sprintf("%d:%d:%d:%d", event.Arg, event.Flags, first, second)
	if e.format == eventfmt.JSONL {
		return append(b[:len(b)-len("}\n")], `,"raw":"`+raw+"\"}\n"...)
	}
	return append(b[:len(b)-1], " raw="+raw+"\n"...)
}

// lineFlags returns a file's flags. A line has no kind of file, so they also mark a stream that its path does not show.
func lineFlags(f *tracelog.File) tracelog.FileFlags {
	if f.IsStream() && !(&tracelog.File{Path: f.Path}).IsStream() {
		return f.Flags | tracelog.Stream
	}
	return eventfmt.OrNoFile(f).Flags
}

func (e *Encoder) appendRecord(b []byte, r syntax.Record) []byte {
	r.Version = tracelog.FormatVersion
	line, _ := json.Marshal(r) // cannot fail for these types
	if e.format == eventfmt.Text {
		b = append(b, syntax.CommentMark...)
	}
	return append(append(b, line...), '\n')
}
