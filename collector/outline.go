package collector

import "github.com/hpc-iotrace/iotrace/tracelog"

// These bound a task's memory and its footer.
const (
	maxEndings     = 1 << 12
	maxRenameBytes = 1 << 20
	renameOverhead = 80
)

// outline collects the renames and endings whose events the flags leave out, for the footer.
type outline struct {
	tracelog.Outline
	renameBytes int
}

func isNotableExit(e *tracelog.Event) bool {
	return e.Op == tracelog.OpExit && e.Arg != tracelog.None && (e.Flags&tracelog.EndsRank != 0 || tracelog.ExitFromWaitStatus(int(e.Arg)).Signal != 0)
}

func isWhole(f *tracelog.File) bool {
	return f != nil && f.Path != "" && f.Flags&(tracelog.PathLost|tracelog.PathCut) == 0
}

// withhold counts an event that does not go to the log now.
func (t *task) withhold(e *tracelog.Event, kept int64) {
	t.Withheld += kept
	var one tracelog.Outline
	switch {
	case isNotableExit(e) && len(t.outline.Endings) >= maxEndings:
		t.BlindSpots.add(blindEndings, 1)
	case isNotableExit(e), e.Op == tracelog.OpRename && e.Errno == 0 && e.Flags == 0 &&
		isWhole(e.File) && isWhole(e.File2) && t.outline.renameBytes < maxRenameBytes:
		// A reader finds from the totals whether renames are missing.
		one.Add(e)
		t.outline.extend(one)
		t.journal.touch(nil)
	}
}

func (o *outline) extend(more tracelog.Outline) {
	o.Renames, o.Endings = append(o.Renames, more.Renames...), append(o.Endings, more.Endings...)
	for _, r := range more.Renames {
		o.renameBytes += renameOverhead + len(r.Path) + len(r.Target) + len(r.HostPath) + len(r.HostTarget)
	}
}
