package eventfmt

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Column widths. A longer value pushes the rest of its line to the right.
const (
	timeWidth     = len("2006-01-02T15:04:05.000000000Z")
	pidWidth      = 7
	opWidth       = len("fallocate")
	callWidth     = len("newfstatat")
	durationWidth = len("0.000000000")
	offsetWidth   = 11
	sizeWidth     = 9
)

func stepName(h *tracelog.Header) string { return Quote(h.Job + "." + h.Step) }

func (l Layout) textHeading() string {
	return fmt.Sprintf("%-*s %-*s %-*s %*s %-*s %-*s %*s %*s %*s %*s PATH\n",
		timeWidth, "TIME", l.labelWidth, "LABEL", l.stepWidth, "STEP", pidWidth, "PID", opWidth, "OP", callWidth, "CALL",
		durationWidth, "SECONDS", offsetWidth, "OFFSET", sizeWidth, "SIZE", sizeWidth, "RESULT")
}

func (l Layout) textTask(h *tracelog.Header) string {
	return fmt.Sprintf(" %-*s %-*s", l.labelWidth, Quote(h.Label()), l.stepWidth, stepName(h))
}

func (f *Formatter) appendText(b []byte, e *tracelog.Event) []byte {
	b = append(f.appendTime(b, e.Start), f.task...)
	b = numberColumn(b, int64(e.PID), pidWidth)
	b = leftColumn(b, e.Op.String(), opWidth)
	b = leftColumn(b, e.Call.String(), callWidth)
	duration := max(e.Duration, 0)
	b = appendFraction(appendInt(append(b, ' '), int64(duration/time.Second)), int64(duration%time.Second))
	b = numberColumn(b, e.Offset, offsetWidth)
	b = numberColumn(b, e.Size, sizeWidth)
	switch {
	case e.Errno != 0:
		b = rightColumn(b, e.Errno.String(), sizeWidth)
	case e.Flags&(tracelog.InFlight|tracelog.ResultUnknown) != 0:
		b = rightColumn(b, "?", sizeWidth)
	case e.Bytes == tracelog.None && e.Op.Class() != tracelog.ClassTracer:
		b = rightColumn(b, "ok", sizeWidth)
	default:
		b = numberColumn(b, e.Bytes, sizeWidth)
	}
	b = appendPath(append(b, ' '), e.File)
	if e.File2 != nil {
		b = appendPath(append(b, " -> "...), e.File2)
	}
	if e.TID != e.PID {
		b = asWords.number(b, "tid", int64(e.TID))
	}
	b = asWords.number(b, "rank", int64(e.Rank))
	b = asWords.number(b, "offset2", e.Offset2)
	b = asWords.number(b, "storage_bytes", e.Storage)
	return append(asWords.details(b, e), '\n')
}

func appendPath(b []byte, file *tracelog.File) []byte {
	if file == nil || file.Path == "" {
		return append(b, '-')
	}
	return appendWord(b, file.Path)
}

var blanks = bytes.Repeat([]byte{' '}, offsetWidth)

func pad(b []byte, n int) []byte { return append(b, blanks[:max(n, 0)]...) }

func leftColumn(b []byte, s string, width int) []byte {
	s = cmp.Or(s, "-")
	return pad(append(append(b, ' '), s...), width-len(s))
}

func rightColumn[T string | []byte](b []byte, s T, width int) []byte {
	return append(pad(append(b, ' '), width-len(s)), s...)
}

func numberColumn(b []byte, n int64, width int) []byte {
	if n == tracelog.None {
		return rightColumn(b, "-", width)
	}
	var digits [20]byte
	return rightColumn(b, appendInt(digits[:0], n), width)
}
