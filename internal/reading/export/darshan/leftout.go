package darshan

import (
	"fmt"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

var reasonTexts = [reasons]string{
	inSystemFolder: "in system folders",
	loadedLibrary:  "on libraries",
	launcherFile:   "on the launcher's files",
	outsideRanks:   "by processes that are no rank",
	notAFile:       "on folders, pipes and devices",
}

// leftOut counts the calls that the exclusions kept from the export.
type leftOut struct {
	calls [reasons]int64
	bytes [directions]int64
	// The data is what moved to and from files, without the libraries and settings that every program reads.
	keptData, data int64
	largest        tracelog.Total // of the data
}

func (l *leftOut) add(t *tracelog.Total, why reason) {
	if _, counted := counterOf[t.Op]; !counted {
		return
	}
	l.calls[why] += t.Calls - t.Errors
	switch direction, _ := timerOf(t.Op); {
	case !isTransfer(t.Op):
	case why == included:
		l.keptData += t.Bytes
	default:
		l.bytes[direction] += t.Bytes
		if why == notAFile || why == loadedLibrary || isSetting(pathOf(t.File), direction) {
			return
		}
		if l.data += t.Bytes; t.Bytes > l.largest.Bytes {
			l.largest = *t
		}
	}
}

func isSetting(name string, direction int) bool {
	return direction == reading && analysis.IsStartUpPath(name)
}

func (l *leftOut) notes() (notes []string) {
	var calls int64
	var parts []string
	for why := included + 1; why < reasons; why++ {
		if calls += l.calls[why]; l.calls[why] > 0 {
			parts = append(parts, units.Count(l.calls[why])+" "+reasonTexts[why])
		}
	}
	if calls == 0 {
		return nil
	}
	notes = append(notes, fmt.Sprintf("left out, as from Darshan's own log: %s that read %s and wrote %s (%s); --all-files keeps them",
		units.Counted(calls, "call"), units.Size(l.bytes[reading]), units.Size(l.bytes[writing]), strings.Join(parts, ", ")))
	example := ""
	if name := pathOf(l.largest.File); name != "" {
		example = ", such as " + eventfmt.Quote(name)
	}
	switch {
	case l.calls[included] == 0:
		notes = append(notes, "warning: the export is empty, because every file was left out"+example+"; export with --all-files")
	case l.data > l.keptData:
		notes = append(notes, "warning: most of the job's data is in files that were left out"+example+"; export with --all-files")
	}
	return notes
}
