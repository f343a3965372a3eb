package darshan

import (
	"path"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Darshan 3.5 ignores the paths that start with one of these, unless they start with includedFolder.
var excludedFolders = []string{"/etc/", "/dev/", "/usr/", "/bin/", "/boot/", "/lib/", "/opt/", "/sbin/", "/sys/", "/proc/", "/var/"}

const includedFolder = "/var/opt/cray/dws/mounts/"

// A reason says why Darshan's own log of the job would lack a call.
type reason int

const (
	included reason = iota
	inSystemFolder
	loadedLibrary
	launcherFile
	outsideRanks
	notAFile
	reasons
)

// exclusions decide which calls of one log are left out. A nil *exclusions leaves out none.
type exclusions struct {
	byPath    map[string]reason
	ranksOnly bool // the processes without a rank are a launcher and its shell
}

func newExclusions(totals []tracelog.Total) *exclusions {
	x := &exclusions{byPath: map[string]reason{}}
	written := map[string]bool{}
	for _, t := range totals {
		if t.Op == tracelog.OpWrite && t.Calls > t.Errors {
			written[pathOf(t.File)] = true
		}
	}
	x.byPath[""] = notAFile
	for _, t := range totals {
		if t.Calls > t.Errors {
			x.learn(&t, written[pathOf(t.File)])
		}
	}
	// A process without a rank that moves more data than all the ranks is no mere launcher.
	var hasRanks bool
	var lead int64
	for _, t := range totals {
		hasRanks = hasRanks || t.Rank >= 0
		if isTransfer(t.Op) && x.reason(t.File, t.Rank) == included {
			if t.Rank >= 0 {
				lead += t.Bytes
			} else {
				lead -= t.Bytes
			}
		}
	}
	x.ranksOnly = hasRanks && lead >= 0
	return x
}

// learn notes what a successful call shows of its file, and of the folders above it.
func (x *exclusions) learn(t *tracelog.Total, written bool) {
	name := pathOf(t.File)
	switch byName := reasonByName(name); {
	case name == "":
		if isTransfer(t.Op) && !t.File.IsStream() {
			x.byPath[""] = included // data whose file's name was lost
		}
		return
	case byName != included:
		x.byPath[name] = byName
	case t.File.IsStream() || t.File.Kind == tracelog.KindDirectory || t.Op == tracelog.OpMkdir || t.Op == tracelog.OpRmdir || t.Op == tracelog.OpChdir:
		x.byPath[name] = notAFile
	case t.Op == tracelog.OpMmap && !written && analysis.IsLibraryPath(name):
		x.byPath[name] = loadedLibrary // the loader makes its calls inside the C library, where Darshan cannot wrap them
	}
	// A stat does not show that its file is a folder, but a file below it does.
	for folder := path.Dir(name); path.IsAbs(folder) && x.byPath[folder] != notAFile; folder = path.Dir(folder) {
		x.byPath[folder] = notAFile
	}
}

func reasonByName(name string) reason {
	switch {
	case analysis.IsLauncherPath(name):
		return launcherFile
	case !strings.HasPrefix(name, includedFolder) &&
		slices.ContainsFunc(excludedFolders, func(folder string) bool { return strings.HasPrefix(name, folder) }):
		return inSystemFolder
	}
	return included
}

// reason goes by the path that the task saw, as Darshan would inside a container.
func (x *exclusions) reason(f *tracelog.File, rank int32) reason {
	if x == nil {
		return included
	}
	name := pathOf(f)
	why, known := x.byPath[name]
	if !known {
		why = reasonByName(name)
		x.byPath[name] = why
	}
	switch {
	case f.IsStream() || name != "" && !path.IsAbs(name) && f.Flags&tracelog.PathCut == 0:
		return notAFile
	case why == included && x.ranksOnly && rank < 0:
		return outsideRanks
	}
	return why
}

func pathOf(f *tracelog.File) string { return eventfmt.OrNoFile(f).Path }

func isTransfer(op tracelog.Op) bool { return op == tracelog.OpRead || op == tracelog.OpWrite }
