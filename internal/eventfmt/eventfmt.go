// Package eventfmt renders events as lines of text, JSON or CSV, which stay well-formed whatever a file is called.
// docs/reading.md describes the three.
package eventfmt

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Format is a way to write events.
type Format int

// The formats.
const (
	Text Format = iota
	JSONL
	CSV
)

// formats holds all that differs between the formats.
var formats = [...]struct {
	name        string
	heading     func(Layout) string
	task        func(Layout, *tracelog.Header) string
	appendEvent func(*Formatter, []byte, *tracelog.Event) []byte
}{
	Text:  {"text", Layout.textHeading, Layout.textTask, (*Formatter).appendText},
	JSONL: {"jsonl", func(Layout) string { return "" }, asJSON.task, (*Formatter).appendJSON},
	CSV:   {"csv", func(Layout) string { return csvHeading }, asCSV.task, (*Formatter).appendCSV},
}

// ParseFormat returns the format of that name.
func ParseFormat(name string) (Format, error) {
	for i, format := range formats {
		if strings.ToLower(name) == format.name {
			return Format(i), nil
		}
	}
	return 0, fmt.Errorf("unknown format %q; use text, jsonl or csv", name)
}

// Layout is a format with column widths that suit a set of tasks.
type Layout struct {
	format                Format
	labelWidth, stepWidth int
}

// NewLayout returns a layout in which the lines of all the given tasks align.
func NewLayout(format Format, tasks ...*tracelog.Header) Layout {
	l := Layout{format: format, labelWidth: len("LABEL"), stepWidth: len("STEP")}
	for _, h := range tasks {
		l.labelWidth = max(l.labelWidth, len(Quote(h.Label())))
		l.stepWidth = max(l.stepWidth, len(stepName(h)))
	}
	return l
}

// Heading returns the line that names the columns, or "" in a format without one.
func (l Layout) Heading() string { return formats[l.format].heading(l) }

// secondLayout formats to the same length for every time that fits an int64 of nanoseconds.
const secondLayout = "2006-01-02T15:04:05"

// Formatter renders the events of one task. It is not safe for concurrent use.
type Formatter struct {
	format Format
	task   string // the part of each line that names the task

	second     int64                   // the last second that was formatted
	secondText [len(secondLayout)]byte // an array, not a slice, to save a cache miss for each line of a merge of many logs
	scratch    []byte
}

// Formatter returns a formatter for the events of the task that h describes.
func (l Layout) Formatter(h *tracelog.Header) *Formatter {
	return &Formatter{format: l.format, task: formats[l.format].task(l, h), second: math.MinInt64}
}

// Append appends e to b as one line, newline included.
func (f *Formatter) Append(b []byte, e *tracelog.Event) []byte {
	return formats[f.format].appendEvent(f, b, e)
}

// appendTime writes RFC 3339 in UTC with all nine digits, so that times sort as text.
func (f *Formatter) appendTime(b []byte, nanoseconds int64) []byte {
	t := time.Unix(0, nanoseconds)
	if t.Unix() != f.second {
		f.second = t.Unix()
		t.UTC().AppendFormat(f.secondText[:0], secondLayout)
	}
	return append(appendFraction(append(b, f.secondText[:]...), int64(t.Nanosecond())), 'Z')
}

// appendFraction writes a point and nine digits.
func appendFraction(b []byte, nanoseconds int64) []byte {
	point := len(b)
	b = appendInt(b, int64(time.Second)+nanoseconds)
	b[point] = '.'
	return b
}

func appendInt(b []byte, n int64) []byte { return strconv.AppendInt(b, n, 10) }

// appendFileID writes major:minor:inode:generation.
func appendFileID(b []byte, id tracelog.FileID) []byte {
	const minorBits = 20
	b = append(appendInt(b, int64(id.Device>>minorBits)), ':')
	b = append(appendInt(b, int64(id.Device&(1<<minorBits-1))), ':')
	b = append(strconv.AppendUint(b, id.Inode, 10), ':')
	return appendInt(b, int64(id.Generation))
}

var noFile tracelog.File

// OrNoFile returns the file, or in place of nil one whose fields are all empty. Callers must not change it.
func OrNoFile(file *tracelog.File) *tracelog.File {
	if file == nil {
		return &noFile
	}
	return file
}
