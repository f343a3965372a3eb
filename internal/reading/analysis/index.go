package analysis

import (
	"hash/maphash"
	"path"
	"sync"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// fileIndex is what all the logs together say about which names belong to one file.
type fileIndex struct {
	history history
	// These two give the name under which to show a file that has several at once, or whose rename has no event.
	byIdentity map[identity]*tracelog.File
	byName     map[nameKey]*tracelog.File
}

// survey is what a first look at one log found.
type survey struct {
	changes       []*change
	unseenRenames int64
	reused        map[string]int                    // how many files each name had, if several
	aliases       map[*tracelog.File]*tracelog.File // for files without a generation
	candidates    []candidate
}

// candidate is one name of a file that has several.
type candidate struct {
	file *tracelog.File
	name nameKey
	fate fate
}

// fate is what became of a name. A file is shown under the name that fared best.
type fate int

const (
	kept fate = iota
	removed
	renamedAway
)

// indexFiles reads the totals of all logs, and the events of those that renamed something.
func (t *Trace) indexFiles() *fileIndex {
	nameMachines(t.logs)
	ids := &idCensus{seed: maphash.MakeSeed(), names: map[uint64]uint64{}, manyNames: map[uint64]bool{}}
	t.inParallel(func(log *Log) error {
		totals, err := log.Reader.Totals()
		ids.add(log.machine, totals)
		log.survey = surveyLog(log, totals)
		return err
	})
	if ids.names = nil; len(ids.manyNames) > 0 {
		t.inParallel(func(log *Log) error {
			totals, err := log.Reader.Totals()
			log.survey.candidates = ids.candidates(newNamer(log, nil), totals)
			return err
		})
	}
	var changes []*change
	for _, log := range t.logs {
		changes, log.survey.changes = append(changes, log.survey.changes...), nil
	}
	index := &fileIndex{history: newHistory(changes)}
	index.chooseNames(t.logs)
	return index
}

func surveyLog(log *Log, totals []tracelog.Total) (s survey) {
	n, sources, removes := newNamer(log, nil), map[string]bool{}, false
	for i := range totals {
		t := &totals[i]
		if t.Calls == t.Errors || !hasWholePath(t.File) {
			continue
		}
		if t.Op == tracelog.OpRename || t.Op == tracelog.OpLink {
			sources[n.throughLinks(t.File, false).Path] = true
		}
		if t.Op == tracelog.OpRename {
			s.unseenRenames += t.Calls - t.Errors
		}
		removes = removes || t.Op == tracelog.OpRename || t.Op == tracelog.OpUnlink
	}
	if len(sources) > 0 {
		var seen int64
		s.changes, seen = n.readChanges(log.Reader, sources)
		s.unseenRenames -= seen
	}
	if s.aliases = aliasesWithoutGeneration(totals); removes {
		s.reused = reusedNames(totals)
	}
	return s
}

func reusedNames(totals []tracelog.Total) map[string]int {
	type namesake struct {
		path string
		id   tracelog.FileID
	}
	first, others, reused := map[string]tracelog.FileID{}, map[namesake]bool{}, map[string]int{}
	for i := range totals {
		if f := totals[i].File; totals[i].Op == tracelog.OpOpen && hasWholePath(f) && hasID(f) {
			if id, seen := first[f.Path]; !seen {
				first[f.Path] = f.ID
			} else if id != f.ID && !others[namesake{f.Path, f.ID}] {
				others[namesake{f.Path, f.ID}], reused[f.Path] = true, max(reused[f.Path], 1)+1
			}
		}
	}
	return reused
}

// aliasesWithoutGeneration maps names to later names of the same file. Without a generation, as on NFS, an equal id may
// be a new file on a reused inode. So it counts only if the new name was never opened, which shows a rename of the open
// file, or if it is the same base name on another mount.
func aliasesWithoutGeneration(totals []tracelog.Total) map[*tracelog.File]*tracelog.File {
	applies := func(f *tracelog.File) bool { return isStored(f) && f.ID.Generation == 0 }
	opened := map[*tracelog.File]bool{}
	for i := range totals {
		if t := &totals[i]; t.Op == tracelog.OpOpen && applies(t.File) {
			opened[t.File] = true
		}
	}
	names := map[tracelog.FileID][]*tracelog.File{} // of the latest file with that id
	seen, aliases := map[*tracelog.File]bool{}, map[*tracelog.File]*tracelog.File{}
	for i := range totals {
		f := totals[i].File
		if !totals[i].Op.Kind().IsIO() || !applies(f) || seen[f] {
			continue
		}
		seen[f] = true
		earlier := names[f.ID]
		if len(earlier) > 0 && opened[f] && (f.Mount == earlier[0].Mount || path.Base(f.Path) != path.Base(earlier[0].Path)) {
			earlier = nil
		}
		if earlier = earlier[max(len(earlier)-mostFolderMoves, 0):]; len(earlier) > 0 || opened[f] {
			names[f.ID] = append(earlier, f)
		}
		for _, name := range earlier {
			aliases[name] = f
		}
	}
	return aliases
}

func isStored(f *tracelog.File) bool {
	return hasWholePath(f) && hasID(f) && !f.IsStream() && !filesystem.Has(f.FSType, filesystem.Pseudo)
}

// idCensus finds the files that appear under several names. It holds only hashes, since most traces have few of those.
type idCensus struct {
	seed      maphash.Seed
	mutex     sync.Mutex
	names     map[uint64]uint64
	manyNames map[uint64]bool
}

func hasLastingID(f *tracelog.File) bool { return isStored(f) && f.ID.Generation != 0 }

func (c *idCensus) add(machine string, totals []tracelog.Total) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for i := range totals {
		f := totals[i].File
		if i > 0 && f == totals[i-1].File || !hasLastingID(f) || isSystemPath(f.Path) {
			continue
		}
		id, name := maphash.Comparable(c.seed, identity{machine, f.ID}), maphash.Comparable(c.seed, placeOf(f))
		if known, seen := c.names[id]; !seen {
			c.names[id] = name
		} else if known != name {
			c.manyNames[id] = true
		}
	}
}

func (c *idCensus) candidates(n *namer, totals []tracelog.Total) (found []candidate) {
	seen := map[*tracelog.File]bool{}
	for i := range totals {
		if f := totals[i].File; hasLastingID(f) && !seen[f] && c.manyNames[maphash.Comparable(c.seed, identity{n.machine, f.ID})] {
			seen[f], found = true, append(found, candidate{file: f, name: n.key(placeOf(f))})
		}
	}
	fates := map[string]fate{}
	for i := range totals {
		t := &totals[i]
		ended := map[tracelog.Op]fate{tracelog.OpUnlink: removed, tracelog.OpRename: renamedAway}[t.Op]
		if len(found) > 0 && ended != kept && t.Calls > t.Errors && hasWholePath(t.File) {
			name := n.throughLinks(t.File, false).Path
			fates[name] = max(fates[name], ended)
		}
	}
	for i := range found {
		found[i].fate = fates[found[i].file.Path]
	}
	return found
}

// chooseNames picks the name of each file that has several: one that it kept, one in a container, which tells the
// host's too, and otherwise the latest.
func (x *fileIndex) chooseNames(logs []*Log) {
	best := map[identity]candidate{}
	for _, log := range logs {
		for i := range log.survey.candidates {
			c := &log.survey.candidates[i]
			if x.history.movedAway(c.name) {
				c.fate = renamedAway
			}
			id := identity{log.machine, c.file.ID}
			if old, seen := best[id]; !seen || c.fate < old.fate || c.fate == old.fate && (c.file.HostPath != "" || old.file.HostPath == "") {
				best[id] = *c
			}
		}
	}
	x.byIdentity, x.byName = map[identity]*tracelog.File{}, map[nameKey]*tracelog.File{}
	for _, log := range logs {
		for _, c := range log.survey.candidates {
			id := identity{log.machine, c.file.ID}
			if x.byIdentity[id] = best[id].file; c.fate == kept && log.survey.reused[c.file.Path] == 0 {
				x.byName[c.name] = best[id].file
			}
		}
		log.survey.candidates = nil
	}
}
