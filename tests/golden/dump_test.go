package golden

import (
	"fmt"
	"strings"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// dump names each field that the reader had in format 1, and gives constants as numbers. So neither a new field nor a
// new wording changes it.
type dump struct {
	strings.Builder
	files  map[*tracelog.File]int
	stacks map[string]int
}

func dumpOf(r *tracelog.Reader) (string, error) {
	d := &dump{files: map[*tracelog.File]int{nil: 0}, stacks: map[string]int{}}
	d.header(r.Header())
	d.line("# event: start-wall duration pid tid rank op call errno flags file file2 offset offset2 size bytes storage arg stack text")
	for e, err := range r.Events() {
		if err != nil {
			return "", err
		}
		d.line("event", e.Start-r.Header().Clock.Wall, int64(e.Duration), e.PID, e.TID, e.Rank, int(e.Op), int(e.Call), int(e.Errno),
			int(e.Flags), d.file(e.File), d.file(e.File2), e.Offset, e.Offset2, e.Size, e.Bytes, e.Storage, e.Arg, d.stack(e.Stack), e.Text)
	}
	totals, err := r.Totals()
	if err != nil {
		return "", err
	}
	d.line("# total: file op rank calls errors bytes storage time")
	for _, t := range totals {
		d.line("total", d.file(t.File), int(t.Op), t.Rank, t.Calls, t.Errors, t.Bytes, t.Storage, int64(t.Time))
	}
	if f := r.Footer(); f != nil {
		d.footer(f)
	}
	harm := r.Damage()
	d.line("damage", harm.Unfinished, harm.HeaderLost, harm.MissingFrames, harm.CorruptFrames, harm.MissingEvents, harm.SkippedBytes, harm.TrailingBytes)
	return d.String(), nil
}

func (d *dump) line(name string, values ...any) {
	d.WriteString(name)
	for _, value := range values {
		switch value.(type) {
		case string, []string:
			fmt.Fprintf(d, " %+q", value)
		default:
			fmt.Fprint(d, " ", value)
		}
	}
	d.WriteByte('\n')
}

func (d *dump) header(h *tracelog.Header) {
	d.line("task", h.Label(), h.Job, h.JobName, h.Step, h.Task, h.Tasks, h.Host, h.User, h.UID)
	d.line("command", h.Command, h.WorkDir, h.Flags)
	d.line("tracer", h.Tracer, h.Kernel, h.Arch, h.Probes)
	d.line("clock", h.Clock.Wall, h.Clock.Monotonic)
	for _, m := range h.Mounts {
		d.line("mount", m.Point, m.FSType, m.Source)
	}
}

func (d *dump) footer(f *tracelog.Footer) {
	d.line("footer", f.End, f.Events)
	if f.Exit != nil {
		d.line("exit", f.Exit.Code, f.Exit.Signal)
	}
	d.line("losses", f.Losses.Events, f.Losses.Unattributed, f.Losses.UntracedThreads, f.Losses.Unobserved)
	for _, spot := range f.BlindSpots {
		d.line("blind-spot", spot.ID, spot.Message, spot.Count)
	}
}

// file numbers files by address, which also holds the reader to giving equal files one.
func (d *dump) file(f *tracelog.File) int {
	if _, known := d.files[f]; !known {
		d.files[f] = len(d.files)
		d.line("file", d.files[f], f.Path, f.Mount, f.FSType, f.ID.Device, f.ID.Generation, f.ID.Inode, int(f.Kind), int(f.Flags))
	}
	return d.files[f]
}

func (d *dump) stack(s *tracelog.Stack) int {
	if s == nil {
		return 0
	}
	var values []any
	for _, f := range s.Frames {
		values = append(values, f.Module, f.Offset, f.Function, f.File, f.Line)
	}
	key := fmt.Sprintf("%#v", values)
	if d.stacks[key] == 0 {
		d.stacks[key] = len(d.stacks) + 1
		d.line("stack", append([]any{d.stacks[key]}, values...)...)
	}
	return d.stacks[key]
}
