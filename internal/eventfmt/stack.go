package eventfmt

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// frameText gives "function at file:line in module+0x1f", without the parts that are not known.
func frameText(f tracelog.StackFrame) string {
	text := fmt.Sprintf("%s+%#x", f.Module, f.Offset)
	switch {
	case f.File != "":
		return fmt.Sprintf("%s at %s:%d in %s", cmp.Or(f.Function, "?"), f.File, f.Line, text)
	case f.Function != "":
		return f.Function + " in " + text
	default:
		return text
	}
}

func (p pairs) stack(b []byte, s *tracelog.Stack) []byte {
	if s == nil || len(s.Frames) == 0 {
		return b
	}
	frames := make([]string, len(s.Frames))
	for i, f := range s.Frames {
		frames[i] = frameText(f)
	}
	return p.list(b, "stack", strings.Join(frames, "\x00"))
}
