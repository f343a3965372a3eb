package analysis

import (
	"cmp"
	"path"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const enoent = 2

// namer gives the files of one log their last names.
type namer struct {
	index   *fileIndex
	survey  *survey
	machine string
	mounts  filesystem.Mounts
	links   map[string]string

	names   map[namingKey]*naming
	recent  *naming
	holders map[string]*tracelog.File // the file that was last opened under each changing name
	// origins has the name in the log of each file that the namer made, unless only a symbolic link lay between.
	origins map[*tracelog.File]origin
}

type origin struct {
	path    Name
	renamed bool // and otherwise the file has both names
}

type namingKey struct {
	logged      *tracelog.File
	followsLink bool // in the last component
}

type naming struct {
	namingKey
	real    *tracelog.File // with symbolic links resolved
	settled *tracelog.File // the name to show unless the file was renamed
	// changing says that the name was renamed or had several files, so which one a call means depends on its time.
	changing bool
	latest   *tracelog.File
	renamed  map[place]*tracelog.File
	// What the history says of the name, for calls that have no event.
	judged, moved, movedAlike bool
}

func newNamer(log *Log, index *fileIndex) *namer {
	n := &namer{index: index, survey: &log.survey, machine: log.machine, mounts: filesystem.NewMounts(log.header.Mounts), links: map[string]string{},
		names: map[namingKey]*naming{}, holders: map[string]*tracelog.File{}, origins: map[*tracelog.File]origin{}}
	if footer := log.Footer(); footer != nil {
		for _, link := range footer.Links {
			n.links[link.Path] = link.Target
		}
	}
	return n
}

// rewind prepares for another pass over the events.
func (n *namer) rewind() {
	clear(n.holders)
	for _, known := range n.names {
		known.latest = nil
	}
}

func (n *namer) key(at place) nameKey {
	if filesystem.Has(n.mounts.Holding(at.onHost()).FSType, filesystem.Local) {
		return nameKey{n.machine, at.onHost()}
	}
	return nameKey{path: at.onHost()}
}

// throughLinks resolves the symbolic links and dots in a path that a call only named.
func (n *namer) throughLinks(f *tracelog.File, followsLast bool) *tracelog.File {
	if hasID(f) {
		return f
	}
	resolved, link := placeOf(f), f.Path
	if !followsLast {
		link = filesystem.Folder(link)
	}
	for ; len(n.links) > 0 && len(link) > 1; link = filesystem.Folder(link) {
		if target, found := n.links[link]; found {
			resolved = place{path: target + f.Path[len(link):]}
			break
		}
	}
	if resolved.path = path.Clean(resolved.path); resolved.host != "" {
		resolved.host = path.Clean(resolved.host)
	}
	return movedTo(f, resolved)
}

func movedTo(f *tracelog.File, at place) *tracelog.File {
	if placeOf(f) == at {
		return f
	}
	moved := *f
	moved.Path, moved.HostPath = at.path, at.host
	return &moved
}

func followsLink(op tracelog.Op) bool {
	switch op {
	case tracelog.OpUnlink, tracelog.OpRename, tracelog.OpLink, tracelog.OpSymlink, tracelog.OpReadlink,
		tracelog.OpMkdir, tracelog.OpRmdir, tracelog.OpMknod:
		return false
	}
	return true
}

func (n *namer) naming(f *tracelog.File, op tracelog.Op) *naming {
	key := namingKey{f, hasID(f) || followsLink(op)}
	if n.recent != nil && n.recent.namingKey == key {
		return n.recent
	}
	if n.recent = n.names[key]; n.recent != nil {
		return n.recent
	}
	known := &naming{namingKey: key, real: n.throughLinks(f, key.followsLink)}
	known.settled, known.changing = known.real, n.survey.reused[known.real.Path] > 0
	alias := n.survey.aliases[f]
	if len(n.index.history)+len(n.index.byIdentity) > 0 {
		name := n.key(placeOf(known.real))
		known.changing = known.changing || n.index.history.count(name) > 0
		if alias = cmp.Or(alias, n.index.byIdentity[identity{n.machine, f.ID}]); !hasID(f) {
			alias = n.index.byName[name]
		}
	}
	if alias != nil && placeOf(alias) != placeOf(known.real) {
		known.settled = new(*alias)
		n.origins[known.settled] = origin{Name(known.real.Path), n.index.byName[n.key(placeOf(known.real))] == nil && alias.Mount == f.Mount}
	}
	// Most names are what they seem, and need not all be remembered.
	if n.recent = known; known.changing || known.settled != f || len(n.names) < mostCached {
		n.names[key] = known
	}
	return known
}

// lastName returns the last name of the file that had this name at that time.
func (n *namer) lastName(known *naming, at int64) *tracelog.File {
	from := placeOf(known.real)
	last := n.index.history.follow(n.key(from).machine, from, at)
	if last == from {
		return known.settled
	}
	if known.renamed[last] == nil {
		if known.renamed == nil {
			known.renamed = map[place]*tracelog.File{}
		}
		known.renamed[last] = movedTo(known.real, last)
		n.origins[known.renamed[last]] = origin{Name(from.path), true}
	}
	return known.renamed[last]
}

// name replaces an event's files. It reports whether that depended on the event's time.
func (n *namer) name(e *tracelog.Event) (timed bool) {
	if hasWholePath(e.File) {
		known := n.naming(e.File, e.Op)
		e.File, timed = n.fileOf(known, e), known.changing
	}
	if !hasWholePath(e.File2) || e.Op == tracelog.OpSymlink {
		return timed
	}
	known := n.naming(e.File2, e.Op)
	if e.Op.Kind() == tracelog.OpKindCopy {
		e.File2 = n.fileOf(known, e)
	} else if e.File2 = known.settled; known.changing && e.Errno == 0 {
		e.File2 = n.lastName(known, e.Start+1)
		delete(n.holders, known.real.Path)
	}
	return timed || known.changing
}

func (n *namer) fileOf(known *naming, e *tracelog.Event) *tracelog.File {
	switch name := known.real.Path; {
	case !known.changing:
		return known.settled
	case hasID(known.logged):
		// A descriptor keeps its file, whatever happens to the name after the open.
		if known.latest == nil || e.Op == tracelog.OpOpen {
			known.latest = n.lastName(known, e.Start)
			n.holders[name] = known.latest
		}
		return known.latest
	case e.Errno == enoent:
		return known.real
	default:
		holder := n.holders[name]
		if e.Errno == 0 && (e.Op == tracelog.OpUnlink || e.Op == tracelog.OpRename) {
			delete(n.holders, name)
		}
		if holder == nil {
			return n.lastName(known, e.Start)
		}
		return holder
	}
}

// nameWithoutTime returns the last name for calls that have no event. It leaves a name alone whose files went different
// ways, and is then not sure.
func (n *namer) nameWithoutTime(t *tracelog.Total, began int64) (last *tracelog.File, sure bool) {
	if !hasWholePath(t.File) {
		return t.File, true
	}
	known := n.naming(t.File, t.Op)
	if known.latest != nil {
		return known.latest, true
	}
	if !known.changing || t.Calls == t.Errors {
		return known.settled, true
	}
	if !known.judged {
		name, history := n.key(placeOf(known.real)), n.index.history
		known.judged, known.moved = true, history.movedAway(name)
		known.movedAlike = known.moved && history.soleOutcome(name, max(n.survey.reused[known.real.Path], 1))
	}
	if known.movedAlike {
		return n.lastName(known, began), true
	}
	return known.settled, !known.moved
}
