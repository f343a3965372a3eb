package tracelog

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/textlog/syntax"
)

// byName inverts the String method of the first count values.
func byName[T interface {
	~uint8 | ~uint16
	fmt.Stringer
}](count int) func() map[string]T {
	return sync.OnceValue(func() map[string]T {
		values := map[string]T{"": 0}
		for i := 1; i < count; i++ {
			values[T(i).String()] = T(i)
		}
		return values
	})
}

var (
	opsByName    = byName[Op](256)
	callsByName  = byName[Call](256)
	errnosByName = byName[Errno](4096)
)

func (d *lineDecoder) event(text []byte) (Event, error) {
	f, syntaxErr := syntax.ParseEvent(text)
	start, timeErr := time.Parse(time.RFC3339Nano, f.Time)
	e := NewEvent(opsByName()[f.Op], start.UnixNano())
	e.Call, e.Errno, e.Duration = callsByName()[f.Call], errnosByName()[f.Errno], time.Duration(f.Duration)
	e.PID, e.TID, e.Rank = int32(f.PID), int32(f.TID), int32(f.Rank)
	if e.TID == None {
		e.TID = e.PID
	}
	e.Offset, e.Offset2, e.Size, e.Bytes, e.Storage = f.Offset, f.Offset2, f.Size, f.Bytes, f.Storage
	e.Text, e.Stack = cmp.Or(strings.Join(f.Argv, "\x00"), f.Text), parseStack(f.Stack)
	raw, rawErr := fourNumbers(cmp.Or(f.Raw, "-1:0:0:0"), [4]int{signed, 16, 8, 8})
	id, idErr := fourNumbers(cmp.Or(f.FileID, "0:0:0:0"), [4]int{32, 32, 64, 32})
	e.Arg, e.Flags = raw[0], EventFlags(raw[1])
	e.File = d.file(File{
		Path: f.Path, HostPath: f.HostPath, Mount: f.Mount, FSType: f.FSType, Flags: FileFlags(raw[2]),
		ID: FileID{Device: uint32(id[0]<<20 | id[1]), Inode: uint64(id[2]), Generation: uint32(id[3])},
	})
	e.File2 = d.file(File{Path: f.Path2, HostPath: f.HostPath2, Flags: FileFlags(raw[3])})
	if e.Op == 0 {
		return e, fmt.Errorf("unknown operation %q", f.Op)
	}
	return e, errors.Join(syntaxErr, timeErr, rawErr, idErr)
}

// signed is the width of a number that may be negative.
const signed = 0

// fourNumbers reads "a:b:c:d", where each number must fit its width in bits.
func fourNumbers(text string, widths [4]int) (numbers [4]int64, err error) {
	for i, width := range widths {
		word := text
		if i < len(widths)-1 {
			word, text, _ = strings.Cut(text, ":")
		}
		if width == signed {
			numbers[i], err = strconv.ParseInt(word, 10, 64)
		} else {
			var n uint64
			n, err = strconv.ParseUint(word, 10, width)
			numbers[i] = int64(n)
		}
		if err != nil {
			break
		}
	}
	return numbers, err
}

// framePattern matches "function at file:line in module+0x1f", in which the first parts are optional.
var framePattern = regexp.MustCompile(`(?s)^(?:(.*?)(?: at (.*):(\d+))? in )?(.*)\+0x([0-9a-f]+)$`)

func parseStack(frames []string) *Stack {
	if len(frames) == 0 {
		return nil
	}
	s := new(Stack)
	for _, text := range frames {
		if m := framePattern.FindStringSubmatch(text); m != nil {
			f := StackFrame{Function: strings.TrimPrefix(m[1], "?"), File: m[2], Module: m[4]}
			f.Line, _ = strconv.Atoi(m[3])
			f.Offset, _ = strconv.ParseUint(m[5], 16, 64)
			s.Frames = append(s.Frames, f)
		}
	}
	return s
}
