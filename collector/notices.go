package collector

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/internal/node/logfile"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Notices say which conditions are reported, and how often.
type Notices struct {
	Threshold Severity
	Interval  time.Duration // between two notices of one condition
	Slow      time.Duration // a call that takes this long is reported; 0 turns that off
	// Tell receives the line of each notice, which also goes into the log. It may be nil, and must not block.
	Tell func(task int, severity Severity, line string)
}

// Severity ranks notices.
type Severity = options.Severity

// The severities, in rising order. As a threshold, SeverityNone turns notices off.
var (
	SeverityInfo    = options.Info
	SeverityWarning = options.Warning
	SeverityError   = options.Error
	SeverityNone    = options.None
)

// maxConditions bounds a task's memory. Beyond it, errors on different mounts share a condition.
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

// errors returns the error numbers whose events the kernel must send even if the options leave them out.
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

// repeats is a condition that has been reported, and its occurrences since then.
type repeats struct {
	condition
	severity Severity
	reported int64 // when
	count    int64
	path     string // of the last occurrence
}

// notifier turns a task's errors, slow calls and losses into notices, at most one for each condition and interval.
type notifier struct {
	*Notices
	header     *tracelog.Header
	mounts     filesystem.Mounts
	now        func() int64
	log        *taskLog
	conditions []repeats
}

// concerns reports whether an event is a loss, or an operation that failed, was slow or hangs.
func (n *notifier) concerns(e *tracelog.Event) bool {
	return e.Errno != 0 || e.Op == tracelog.OpLost || e.Flags&tracelog.InFlight != 0 || n.isSlow(e)
}

func (n *notifier) isSlow(e *tracelog.Event) bool { return n.Slow > 0 && e.Duration >= n.Slow }

func (n *notifier) addEvent(e *tracelog.Event) {
	switch {
	case e.Op == tracelog.OpLost:
		n.add(condition{event: "lost"}, options.Warning, e.Arg, nil)
	case e.Op == tracelog.OpCopy && e.Flags&tracelog.StreamReady == 0 && (e.File.IsStream() || e.File2.IsStream()):
		// It may only have waited for the other end, which says nothing of the file's mount.
	case e.Flags&tracelog.InFlight != 0:
		n.add(condition{event: "hung"}, options.Error, 1, e.File)
	case n.isSlow(e):
		n.add(condition{event: "slow"}, options.Warning, 1, e.File)
	}
	if e.Errno != 0 {
		n.add(condition{event: "error", errno: e.Errno}, severityOf(e.Errno), 1, e.File)
	}
}

// add reports a new condition at once, and only counts a known one.
func (n *notifier) add(c condition, severity Severity, count int64, f *tracelog.File) {
	if !severity.Reaches(n.Threshold) {
		return
	}
	path := ""
	if f != nil {
		path, c.mount = f.Path, cmp.Or(f.Mount, n.mounts.Holding(filesystem.HostPath(f)).Point)
	}
	find := func() int { return slices.IndexFunc(n.conditions, func(r repeats) bool { return r.condition == c }) }
	i := find()
	if i < 0 && len(n.conditions) >= maxConditions {
		c.mount = ""
		i = find()
	}
	if i >= 0 {
		n.conditions[i].count += count
		n.conditions[i].path = path
		return
	}
	n.conditions = append(n.conditions, repeats{condition: c, severity: severity, count: count, path: path})
	n.report(&n.conditions[len(n.conditions)-1])
}

// reportRepeats reports the conditions that have occurred again, if their last notice is at least interval old.
func (n *notifier) reportRepeats(interval time.Duration) {
	for i := range n.conditions {
		if r := &n.conditions[i]; r.count > 0 && n.now()-r.reported >= int64(interval) {
			n.report(r)
		}
	}
}

func (n *notifier) report(r *repeats) {
	now, errno, repeated := n.now(), "", ""
	if r.errno != 0 {
		errno = r.errno.String()
	}
	if r.reported != 0 {
		repeated = fmt.Sprintf("count %d in %.1f seconds", r.count, time.Duration(now-r.reported).Seconds())
	}
	e := logfile.Notice(n.header, now, r.severity, r.count,
		"event", r.event, "errno", errno, "count", r.count, "mount", r.mount, "path", r.path, "repeated", repeated)
	r.reported, r.count = now, 0
	n.tell(r.severity, e.Text)
	n.log.add(&e, nil, 0)
}

func (n *notifier) tell(severity Severity, line string) {
	if n.Tell != nil && severity.Reaches(n.Threshold) {
		n.Tell(n.header.Task, severity, line)
	}
}
