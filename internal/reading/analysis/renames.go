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

// readChanges finds the renames in a log's events. A link followed by an unlink of the old name is a rename too. Other
// unlinks matter only for the names that are in sources, because a later rename then moves another file.
func (n *namer) readChanges(log *tracelog.Reader, sources map[string]bool) (changes []*change, renames int64) {
	linkedTo := map[nameKey]place{}
	for e, err := range log.Events() {
		if err != nil {
			break // the next pass over the events reports it
		}
		isChange := e.Op == tracelog.OpRename || e.Op == tracelog.OpLink || e.Op == tracelog.OpUnlink || e.Op == tracelog.OpRmdir
		if !isChange || e.Errno != 0 || e.Flags&tracelog.InFlight != 0 {
			continue
		}
		if e.Op == tracelog.OpRename {
			renames++
		}
		if !hasWholePath(e.File) {
			continue
		}
		from := placeOf(n.throughLinks(e.File, false))
		name := n.key(from)
		if e.Op == tracelog.OpUnlink || e.Op == tracelog.OpRmdir {
			if sources[from.path] {
				changes = append(changes, &change{name: name, at: e.Start, movedTo: linkedTo[name]})
				delete(linkedTo, name)
			}
			continue
		}
		if !hasWholePath(e.File2) {
			continue
		}
		to := placeOf(n.throughLinks(e.File2, false))
		if e.Op == tracelog.OpLink {
			linkedTo[name] = to
		} else if from != to {
			replaced := &change{name: n.key(to), at: e.Start}
			if e.Arg > 0 && e.Arg&renameExchange != 0 {
				replaced.movedTo = from
			}
			changes = append(changes, &change{name: name, at: e.Start, movedTo: to}, replaced)
			delete(linkedTo, name)
		}
	}
	return changes, renames
}
