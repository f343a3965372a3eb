package collector

import (
	"cmp"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// liveTask is what snapshots remember of a task. It is guarded by the task's mu.
type liveTask struct {
	mounts  filesystem.Mounts
	retired Mounts // the totals that have gone into the log; its keys are the mounts that are counted separately
	shown   Mounts // the highest figures that any snapshot has shown
	losses  tracelog.Losses
}

// show raises the shown figures to the given ones.
func (l *liveTask) show(mounts Mounts) {
	for mount, sums := range mounts {
		l.shown[mount] = sums.atLeast(l.shown[mount])
	}
}

func (l *liveTask) showLosses(now tracelog.Losses) {
	s := &l.losses
	s.Events, s.Unattributed = max(s.Events, now.Events), max(s.Unattributed, now.Unattributed)
	s.Unobserved, s.UntracedThreads = max(s.Unobserved, now.Unobserved), max(s.UntracedThreads, now.UntracedThreads)
}

// add adds a file's sums to its mount in dst.
func (l *liveTask) add(dst Mounts, f *file, sums Sums) {
	if f.public().IsStream() {
		for k := range sums {
			sums[k].Time = 0 // it was spent waiting for the other end
		}
	}
	if sums != (Sums{}) {
		dst.add(l.retired.place(l.mountOf(f)), sums)
	}
}

func (l *liveTask) addTotals(dst Mounts, t *totals) {
	for _, f := range t.files {
		l.add(dst, f, sumOfRows(f.rows))
	}
	l.add(dst, nil, sumOfRows(t.noFile))
}

// retire remembers the figures of totals that are about to move into the log.
func (l *liveTask) retire(t *totals) {
	// A file that no snapshot has asked about is remembered only if it had this many operations.
	const busy = 100
	l.addTotals(l.retired, t)
	for _, f := range t.files {
		if figures := sumOfRows(f.rows).figures(); f.live != nil || figures.Operations >= busy {
			f.watch().retired = f.watch().retired.Plus(figures)
		}
	}
}

// mountOf returns the mount point under which live figures count a file. It is never the path of a single file.
func (l *liveTask) mountOf(f *file) string {
	switch {
	case f == nil || f.Mount == f.Path && f.Kind != tracelog.KindDirectory:
		return OtherMount
	case f.Mount != "":
		return f.Mount
	case !strings.HasPrefix(f.Path, "/"):
		return OtherMount
	}
	// The search starts at the folder, because a single file can be a mount point too.
	return cmp.Or(l.mounts.Holding(filesystem.Folder(filesystem.HostPath(&f.File))).Point, "/")
}
