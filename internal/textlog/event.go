package textlog

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hpc-iotrace/iotrace/tracelog"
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
	ops    = byName[tracelog.Op](256)
	calls  = byName[tracelog.Call](256)
	errnos = byName[tracelog.Errno](4096)
)

func (d *Decoder) event(f fields) (tracelog.Event, error) {
	start, err := time.Parse(time.RFC3339Nano, f["time"])
	errs := []error{err}
	number := func(key string) int64 {
		n, err := strconv.ParseInt(cmp.Or(f[key], "-1"), 10, 64)
		errs = append(errs, err)
		return n
	}
	e := tracelog.NewEvent(ops()[f["op"]], start.UnixNano())
	e.Call, e.Errno, e.Duration = calls()[f["call"]], errnos()[f["errno"]], time.Duration(number("dur_ns"))
	e.PID, e.TID, e.Rank = int32(number("pid")), int32(number("tid")), int32(number("rank"))
	if e.TID == tracelog.None {
		e.TID = e.PID
	}
	e.Offset, e.Offset2, e.Size, e.Bytes, e.Storage = number("offset"), number("offset2"), number("size"), number("bytes"), number("storage_bytes")
	e.Text, e.Stack = cmp.Or(f["argv"], f["text"]), parseStack(f["stack"])
	first, second := tracelog.File{Path: f["path"], Mount: f["mount"], FSType: f["fstype"]}, tracelog.File{Path: f["path2"]}
	if f["raw"] != "" {
		_, err := fmt.Sscanf(f["raw"], rawFormat, &e.Arg, &e.Flags, &first.Flags, &second.Flags)
		errs = append(errs, err)
	}
	if f["file_id"] != "" {
		var major, minor uint32
		_, err := fmt.Sscanf(f["file_id"], "%d:%d:%d:%d", &major, &minor, &first.ID.Inode, &first.ID.Generation)
		first.ID.Device, errs = major<<20|minor, append(errs, err)
	}
	e.File, e.File2 = d.file(first), d.file(second)
	if e.Op == 0 {
		errs = append(errs, fmt.Errorf("unknown operation %q", f["op"]))
	}
	return e, errors.Join(errs...)
}

// file gives equal files of one frame one address.
func (d *Decoder) file(f tracelog.File) *tracelog.File {
	if f != (tracelog.File{}) && d.files[f] == nil {
		d.files[f] = &f
	}
	return d.files[f]
}

var framePattern = regexp.MustCompile(`(?s)^(?:(.*?)(?: at (.*):(\d+))? in )?(.*)\+0x([0-9a-f]+)$`)

func parseStack(list string) *tracelog.Stack {
	if list == "" {
		return nil
	}
	s := new(tracelog.Stack)
	for text := range strings.SplitSeq(list, "\x00") {
		if m := framePattern.FindStringSubmatch(text); m != nil {
			f := tracelog.StackFrame{Function: strings.TrimPrefix(m[1], "?"), File: m[2], Module: m[4]}
			f.Line, _ = strconv.Atoi(m[3])
			f.Offset, _ = strconv.ParseUint(m[5], 16, 64)
			s.Frames = append(s.Frames, f)
		}
	}
	return s
}
