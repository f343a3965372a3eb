package eventfmt

import (
	"encoding/base64"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// pairs is a syntax in which to append keys and their values.
type pairs uint8

const (
	asWords pairs = iota // " key=value" words of a line
	asJSON               // members of an open object
	asCSV                // cells of a row, whose keys are in the heading; for numbers and texts only
)

func (p pairs) key(b []byte, key string) []byte {
	switch p {
	case asJSON:
		return append(append(append(b, ',', '"'), key...), '"', ':')
	case asCSV:
		return append(b, ',')
	}
	return append(append(append(b, ' '), key...), '=')
}

// quoteMark appends the quote that JSON needs on each side of a string. The string must need no escapes.
func (p pairs) quoteMark(b []byte) []byte {
	if p == asJSON {
		return append(b, '"')
	}
	return b
}

func (p pairs) number(b []byte, key string, n int64) []byte {
	switch {
	case n != tracelog.None:
		return appendInt(p.key(b, key), n)
	case p == asCSV:
		return append(b, ',')
	}
	return b
}

func (p pairs) text(b []byte, key, s string) []byte {
	switch {
	case p == asCSV:
		return textCell(b, s)
	case s == "":
		return b
	case p == asWords:
		return appendWord(p.key(b, key), s)
	}
	b = appendJSONString(p.key(b, key), s)
	if !utf8.ValidString(s) {
		b = appendBase64(p.key(b, key+"_base64"), s)
	}
	return b
}

func (p pairs) flag(b []byte, key string, on bool) []byte {
	switch {
	case !on:
		return b
	case p == asJSON:
		return append(p.key(b, key), "true"...)
	}
	return append(append(b, ' '), key...)
}

func (p pairs) bits(b []byte, key, first string, bits int64, names []bitName) []byte {
	b = p.quoteMark(p.key(b, key))
	return p.quoteMark(appendBits(append(b, first...), len(b), bits, names))
}

// list appends items that are separated by NUL.
func (p pairs) list(b []byte, key, items string) []byte {
	if p == asWords {
		return appendList(p.key(b, key), items, ' ', appendItem)
	}
	return appendList(p.key(b, key), items, ',', appendJSONString)
}

func (p pairs) argv(b []byte, text string) []byte {
	if text == "" {
		return b
	}
	text = strings.TrimSuffix(text, "\x00")
	if b = p.list(b, "argv", text); p == asJSON && !utf8.ValidString(text) {
		b = appendList(p.key(b, "argv_base64"), text, ',', appendBase64)
	}
	return b
}

// appendItem also quotes a word that would look like the end of its list.
func appendItem(b []byte, s string) []byte {
	if strings.HasSuffix(s, "]") {
		return strconv.AppendQuote(b, s)
	}
	return appendWord(b, s)
}

func appendList(b []byte, text string, separator byte, appendOne func([]byte, string) []byte) []byte {
	b = append(b, '[')
	for item := range strings.SplitSeq(text, "\x00") {
		b = append(appendOne(b, item), separator)
	}
	b[len(b)-1] = ']'
	return b
}

func appendBase64(b []byte, s string) []byte {
	return append(base64.StdEncoding.AppendEncode(append(b, '"'), []byte(s)), '"')
}

// details appends the keys that only some events have: the argument, text, stack, flags and host paths.
func (p pairs) details(b []byte, e *tracelog.Event) []byte {
	if e.Arg != tracelog.None {
		b = p.argument(b, e.Op, e.Call, e.Arg)
	}
	if e.Op == tracelog.OpExec {
		b = p.argv(b, e.Text)
	} else {
		b = p.text(b, "text", e.Text)
	}
	b = p.stack(b, e.Stack)
	if e.Flags != 0 {
		b = p.flag(b, "offset_uncertain", e.Flags&tracelog.OffsetUncertain != 0)
		b = p.flag(b, "in_flight", e.Flags&tracelog.InFlight != 0)
		b = p.flag(b, "result_unknown", e.Flags&tracelog.ResultUnknown != 0)
		b = p.flag(b, "private", e.Flags&tracelog.Private != 0)
		b = p.flag(b, "text_cut", e.Flags&tracelog.TextCut != 0)
		b = p.flag(b, "interrupted", e.Flags&tracelog.Interrupted != 0)
	}
	file, file2 := OrNoFile(e.File), OrNoFile(e.File2)
	b = p.text(p.text(b, "host_path", file.HostPath), "host_path2", file2.HostPath)
	return p.fileFlags(p.fileFlags(b, "path", file.Flags), "path2", file2.Flags)
}

func (p pairs) fileFlags(b []byte, key string, flags tracelog.FileFlags) []byte {
	if flags == 0 {
		return b
	}
	b = p.flag(b, key+"_cut", flags&tracelog.PathCut != 0)
	b = p.flag(b, key+"_lost", flags&tracelog.PathLost != 0)
	return p.flag(b, key+"_outside_root", flags&tracelog.OutsideRoot != 0)
}
