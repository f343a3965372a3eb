package collector

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	// maxSuspects bounds a task's memory.
	maxSuspects = 1 << 12
	// maxLinkBytes keeps a footer well within the limit of a frame.
	maxLinkBytes = 4 << 20
)

// followingOps are the operations that follow a link at the end of their path. An open is among them only when it is
// interrupted: otherwise it has failed, or has the file's real path.
var followingOps = []tracelog.Op{
	tracelog.OpStat, tracelog.OpAccess, tracelog.OpStatfs, tracelog.OpTruncate, tracelog.OpChmod, tracelog.OpChown,
	tracelog.OpUtimes, tracelog.OpChdir, tracelog.OpXattr, tracelog.OpExec, tracelog.OpOpen,
}

// taskLinks picks the paths of a task in which to look for links, and makes its footer's list of them.
type taskLinks struct {
	finder  *linkFinder // nil if the task's paths are not looked up
	asked   map[viewPath]bool
	refused int64 // calls whose folders were beyond the finder's bounds
	// suspects are the starts of paths that led an open elsewhere, each with where it led. If the task unlinks one, it was
	// a link, though it may be gone before it is looked up.
	suspects map[viewPath]string
	opens    []*file // those whose open was interrupted
}

// isOnlyNamed reports whether f is a whole path as a call gave it, with no links resolved.
func (f *file) isOnlyNamed() bool {
	return f != nil && f.Mount == "" && f.Flags == 0 && path.IsAbs(f.Path)
}

func (f *file) view() viewPath { return viewPath{f.mounts, f.Path} }

func (k *taskLinks) ask(p viewPath, isFolder bool) bool {
	if !k.asked[p] && k.finder.ask(p, isFolder) {
		if k.asked == nil {
			k.asked = map[viewPath]bool{}
		}
		k.asked[p] = true
	}
	return k.asked[p]
}

// addName looks for links in the folders of a path, and reports false if the bounds forbid that. A name arrives at
// once, while the kernel may keep the counts of its calls until the task ends.
func (k *taskLinks) addName(f *file) bool {
	return k.finder == nil || !f.isOnlyNamed() || k.ask(viewPath{f.mounts, filesystem.Folder(f.Path)}, true)
}

// addCalls looks at the last component too, if a call has followed it.
func (k *taskLinks) addCalls(f *file, op tracelog.Op, counts tracelog.Counts) {
	if k.finder == nil || !f.isOnlyNamed() {
		return
	}
	if !k.addName(f) {
		k.refused += counts.Calls
	}
	if counts.Errors == counts.Calls {
		return
	}
	if op == tracelog.OpUnlink {
		if target, suspected := k.suspects[f.view()]; suspected {
			k.finder.addMade(f.view(), target)
			delete(k.suspects, f.view())
		}
	} else if slices.Contains(followingOps, op) && k.ask(f.view(), false) && op == tracelog.OpOpen && !slices.Contains(k.opens, f) {
		k.opens = append(k.opens, f)
	}
}

// addSymlink learns from a call that made a link.
func (k *taskLinks) addSymlink(link *file, target *tracelog.File) {
	if k.finder != nil && link.isOnlyNamed() && target != nil && target.Flags == 0 && path.IsAbs(target.Path) {
		k.finder.addMade(link.view(), target.Path)
	}
}

// addOpen learns from the kernel that an open of one path gave the file at another.
func (k *taskLinks) addOpen(given, opened *file) {
	if k.finder == nil || !given.isOnlyNamed() || opened == nil || !path.IsAbs(opened.Path) || given.Path == opened.Path ||
		opened.Flags&^tracelog.StorageUncounted != 0 {
		return
	}
	given.opened = opened.Path
	if k.suspects == nil {
		k.suspects = map[viewPath]string{}
	}
	// As long as the two paths end alike, the link may be further up. The file itself is not suspected then, or the
	// files of one folder would use up the bound.
	for from, to, isFile := given.Path, opened.Path, true; from != "/" && len(k.suspects) < maxSuspects; isFile = false {
		alike := path.Base(from) == path.Base(to)
		if !alike || !isFile {
			k.suspects[viewPath{given.mounts, from}] = to
		}
		if !alike {
			break
		}
		from, to = filesystem.Folder(from), filesystem.Folder(to)
	}
}

// markStreams gives their kind to the named pipes and devices whose open was interrupted, so that its wait is not taken
// for file I/O.
func (k *taskLinks) markStreams() {
	k.opens = slices.DeleteFunc(k.opens, func(f *file) bool {
		r := k.finder.resolve(f.view())
		if r.kind == tracelog.KindPipe || r.kind == tracelog.KindCharacter {
			f.Kind, f.saved = r.kind, false
		}
		return r.complete
	})
}

// list returns the links that were found, and the number of paths that may hold others.
func (k *taskLinks) list() (links []tracelog.Link, unknown int64) {
	targets := map[string]string{}
	for p := range k.asked {
		r := k.finder.resolve(p)
		if !r.complete {
			unknown++
		}
		for _, link := range r.links {
			// Two containers may disagree.
			if other, known := targets[link.Path]; known && other != link.Target {
				link.Target = link.Path
			}
			targets[link.Path] = link.Target
		}
	}
	// The shortest paths come first, since they apply to most files.
	paths, room := slices.Collect(maps.Keys(targets)), maxLinkBytes
	slices.SortFunc(paths, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) })
	for _, p := range paths {
		if room -= len(p) + len(targets[p]); room < 0 || len(links) == tracelog.MaxLinks {
			unknown++
		} else if p != targets[p] {
			links = append(links, tracelog.Link{Path: p, Target: targets[p]})
		}
	}
	return links, unknown + k.refused
}
