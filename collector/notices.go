package collector

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Notices say which conditions are told, and how often.
type Notices struct {
	Threshold options.Severity
	Interval  time.Duration // between two notices of one condition
	Slow      time.Duration // what a call must take to be one; 0 for no notice
	// Tell gets each line besides the log. It may be nil, and must not block.
	Tell func(task int, severity options.Severity, line string)
}

// maxConditions bounds a task's memory. Past it, errors are no longer told apart by mount.
const maxConditions = 256

const maxErrno = 133

func severityOf(errno tracelog.Errno) options.Severity {
	switch unix.Errno(errno) {
	case unix.EIO, unix.ENOSPC, unix.EDQUOT, unix.ESTALE, unix.ENOTCONN, unix.ETIMEDOUT, unix.ESHUTDOWN, unix.EUCLEAN:
		return options.Error
	case unix.EACCES, unix.EPERM, unix.EROFS, unix.EMFILE, unix.ENFILE, unix.ENOMEM, unix.EFBIG, unix.ENOLCK:
		return options.Warning
	default: // programs look for files that are not there all the time
		return options.Info
	}
}

// errors returns the error numbers that the collector must hear of.
func (n *Notices) errors(recording bool) []tracelog.Errno {
	var wanted []tracelog.Errno
	for errno := tracelog.Errno(1); errno <= maxErrno; errno++ {
		if severityOf(errno).Reaches(n.Threshold) || recording && slices.Contains(dumpErrors, errno) {
			wanted = append(wanted, errno)
		}
	}
	return wanted
}

type condition struct {
	event string
	errno tracelog.Errno
	mount string
}

// repeats is a condition that has been told, and what has happened since.
type repeats struct {
	condition
	severity options.Severity
	told     int64 // when
	count    int64
	path     string // of the last one
}

// concern reports whether an event is a loss, or an operation that failed, was slow or hangs.
func (n *Notices) concern(e *tracelog.Event) bool {
	return e.Errno != 0 || e.Op == tracelog.OpLost || e.Flags&tracelog.InFlight != 0 || n.isSlow(e)
}

func (n *Notices) isSlow(e *tracelog.Event) bool { return n.Slow > 0 && e.Duration >= n.Slow }

func (t *task) noticeEvent(e *tracelog.Event) {
	switch {
	case e.Op == tracelog.OpLost:
		t.notice(condition{event: "lost"}, options.Warning, e.Arg, nil)
	case e.Flags&tracelog.InFlight != 0:
		t.notice(condition{event: "hung"}, options.Error, 1, e.File)
	case t.capture.step.Notices.isSlow(e):
		t.notice(condition{event: "slow"}, options.Warning, 1, e.File)
	}
	if e.Errno != 0 {
		t.notice(condition{event: "error", errno: e.Errno}, severityOf(e.Errno), 1, e.File)
	}
}

func (t *task) notice(c condition, severity options.Severity, count int64, f *tracelog.File) {
	if !severity.Reaches(t.capture.step.Notices.Threshold) {
		return
	}
	path := ""
	if f != nil {
		path, c.mount = f.Path, cmp.Or(f.Mount, t.capture.mounts(&t.header).Holding(filesystem.HostPath(f)).Point)
	}
	find := func() int { return slices.IndexFunc(t.conditions, func(r repeats) bool { return r.condition == c }) }
	i := find()
	if i < 0 && len(t.conditions) >= maxConditions {
		c.mount = ""
		i = find()
	}
	if i >= 0 {
		t.conditions[i].count += count
		t.conditions[i].path = path
		return
	}
	t.conditions = append(t.conditions, repeats{condition: c, severity: severity, count: count, path: path})
	t.tell(len(t.conditions) - 1)
}

// tellRepeats tells what has gathered for at least an interval.
func (t *task) tellRepeats(interval time.Duration) {
	for i := range t.conditions {
		if r := &t.conditions[i]; r.count > 0 && t.now()-r.told >= int64(interval) {
			t.tell(i)
		}
	}
}

func (t *task) tell(index int) {
	r, h, now := &t.conditions[index], &t.header, t.now()
	var line strings.Builder
	fmt.Fprintf(&line, "time=%s", time.Unix(0, now).UTC().Format("2006-01-02T15:04:05.000Z"))
	add := func(key, value string) {
		if quoted := strconv.Quote(value); quoted != `"`+value+`"` || strings.ContainsAny(value, " =") {
			value = quoted
		}
		if value != "" {
			line.WriteString(" " + key + "=" + value)
		}
	}
	add("job", h.Job)
	add("step", h.Step)
	add("task", strconv.Itoa(h.Task))
	add("host", h.Host)
	add("severity", r.severity.String())
	add("event", r.event)
	if r.errno != 0 {
		add("errno", r.errno.String())
	}
	add("count", strconv.FormatInt(r.count, 10))
	add("mount", r.mount)
	add("path", r.path)
	if r.told != 0 {
		add("repeated", fmt.Sprintf("count %d in %.1f seconds", r.count, time.Duration(now-r.told).Seconds()))
	}
	e := tracelog.NewEvent(tracelog.OpNotice, now)
	e.Text, e.Arg = line.String(), r.count
	r.told, r.count = now, 0
	if tell := t.capture.step.Notices.Tell; tell != nil {
		tell(h.Task, r.severity, e.Text)
	}
	t.write(&e, 0)
}
