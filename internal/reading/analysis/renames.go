package analysis

import (
	"cmp"
	"slices"
	"sort"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	renameExchange = 2 // renameat2's flag
	// mostFolderMoves bounds the work for each file in a folder that is renamed back and forth.
	mostFolderMoves = 64
)

// nameKey is a path on the host. The machine is empty unless the file system is node-local.
type nameKey struct{ machine, path string }

// change is a moment at which a name lost its file.
type change struct {
	name    nameKey
	at      int64
	movedTo place // zero if the file was removed or replaced
	last    place // where later changes took the file
}

// history holds the changes of each name, in order of time.
type history map[nameKey][]*change

func newHistory(changes []*change) history {
	slices.SortStableFunc(changes, func(a, b *change) int { return cmp.Compare(a.at, b.at) })
	h := history{}
	for _, c := range changes {
		h[c.name] = append(h[c.name], c)
	}
	for _, c := range slices.Backward(changes) {
		if c.movedTo != (place{}) {
			c.last = h.follow(c.name.machine, c.movedTo, c.at+1)
		}
	}
	return h
}

// count returns how often the name, or a folder above it, changed.
func (h history) count(name nameKey) (changes int) {
	for ; len(h) > 0 && len(name.path) > 1; name.path = filesystem.Folder(name.path) {
		changes += len(h[name])
	}
	return changes
}

// next returns the first change, from a time on, of the name or a folder above it.
func (h history) next(name nameKey, since int64) (first *change) {
	for ; len(name.path) > 1; name.path = filesystem.Folder(name.path) {
		changes := h[name]
		i := sort.Search(len(changes), func(i int) bool { return changes[i].at >= since })
		if i < len(changes) && (first == nil || changes[i].at < first.at) {
			first = changes[i]
		}
	}
	return first
}

// follow returns the last name of the file that was at a place at that time.
func (h history) follow(machine string, at place, since int64) place {
	for range mostFolderMoves {
		c := h.next(nameKey{machine, at.onHost()}, since)
		if c == nil || c.movedTo == (place{}) {
			break
		}
		below := at.onHost()[len(c.name.path):]
		if below == "" {
			return cmp.Or(c.last, c.movedTo)
		}
		at, since = c.movedTo.below(below), c.at+1
	}
	return at
}

// soleOutcome reports whether all of a name's files, of which there were so many, got the same last name.
func (h history) soleOutcome(name nameKey, files int) bool {
	own, changes := h[name], h.count(name)
	if changes == 1 {
		return files == 1
	}
	return len(own) == changes && files <= len(own) && !slices.ContainsFunc(own, func(c *change) bool { return c.last != own[0].last })
}

// movedAway reports whether a file left this name by a rename of it or of a folder above it.
func (h history) movedAway(name nameKey) bool {
	for ; len(name.path) > 1; name.path = filesystem.Folder(name.path) {
		if slices.ContainsFunc(h[name], func(c *change) bool { return c.movedTo != place{} }) {
			return true
		}
	}
	return false
}

// changeFinder finds the renames of one log. A link followed by an unlink of the old name is a rename too. Other unlinks
// matter only for the names that are in sources, because a later rename then moves another file.
type changeFinder struct {
	*namer
	sources    map[string]bool
	linkedTo   map[nameKey]place
	linkedFrom map[nameKey]nameKey
	changes    []*change
	renames    int64
}

// readChanges looks in a log's events, and in its footer for the renames that have none.
func (n *namer) readChanges(log *tracelog.Reader, sources map[string]bool) (changes []*change, renames int64) {
	f := changeFinder{namer: n, sources: sources, linkedTo: map[nameKey]place{}, linkedFrom: map[nameKey]nameKey{}}
	var outlined []tracelog.Rename
	if footer := log.Footer(); footer != nil {
		outlined = slices.SortedFunc(slices.Values(footer.Renames), func(a, b tracelog.Rename) int { return cmp.Compare(a.Start, b.Start) })
	}
	for e, err := range log.Events() {
		if err != nil {
			break // the next pass over the events reports it
		}
		// An event's time is rounded.
		for ; len(outlined) > 0 && outlined[0].Start < e.Start+int64(tracelog.Tick); outlined = outlined[1:] {
			if r := outlined[0]; e.Op != tracelog.OpRename || r.Start <= e.Start-int64(tracelog.Tick) {
				f.add(new(r.Event()))
			}
		}
		f.add(e)
	}
	for _, r := range outlined {
		f.add(new(r.Event()))
	}
	return f.changes, f.renames
}

func (f *changeFinder) add(e *tracelog.Event) {
	removes := e.Op == tracelog.OpUnlink || e.Op == tracelog.OpRmdir
	if !removes && e.Op != tracelog.OpRename && e.Op != tracelog.OpLink || e.Errno != 0 || e.Flags&tracelog.InFlight != 0 {
		return
	}
	if e.Op == tracelog.OpRename {
		f.renames++
	}
	if !hasWholePath(e.File) || !removes && !hasWholePath(e.File2) {
		return
	}
	from := placeOf(f.throughLinks(e.File, false))
	name := f.key(from)
	if removes {
		if f.sources[from.path] {
			f.changes = append(f.changes, &change{name: name, at: e.Start, movedTo: f.linkedTo[name]})
		}
		f.unlink(name)
		return
	}
	switch to := placeOf(f.throughLinks(e.File2, false)); {
	case e.Op == tracelog.OpLink:
		f.link(name, to)
	case from != to:
		replaced := &change{name: f.key(to), at: e.Start}
		if e.Arg > 0 && e.Arg&renameExchange != 0 {
			replaced.movedTo = from
		}
		f.changes = append(f.changes, &change{name: name, at: e.Start, movedTo: to}, replaced)
		first, isLink := f.linkedFrom[name]
		f.unlink(name)
		if f.unlink(replaced.name); isLink {
			f.link(first, to)
		}
	}
}

func (f *changeFinder) link(name nameKey, to place) {
	f.linkedTo[name], f.linkedFrom[f.key(to)] = to, name
}

// unlink forgets the link from a name, and the link to it.
func (f *changeFinder) unlink(name nameKey) {
	if to, linked := f.linkedTo[name]; linked {
		delete(f.linkedFrom, f.key(to))
	}
	if first, isLink := f.linkedFrom[name]; isLink && f.key(f.linkedTo[first]) == name {
		delete(f.linkedTo, first)
	}
	delete(f.linkedTo, name)
	delete(f.linkedFrom, name)
}
