package collector

import (
	"cmp"
	"iter"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/internal/node/callsite"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// generationSize is how many names a task learns before it forgets those that it has not used since the time before.
const generationSize = 1 << 16

type file struct {
	tracelog.File
	id              loader.NameID
	verdict         verdict
	dirty, saved    bool            // for the journal: it has changed; its name is there
	stack           *tracelog.Stack // set instead where the id is a stack's, which is known and forgotten as a name is
	place           *place          // likewise
	mounts          *mountTable     // likewise; or that which a name is in
	countsFetches   bool            // its file system does
	moved, layoutAt int64           // bytes so far; at how many to ask for its layout, or 0 for never
	rows            []row           // its totals that are not in the log yet
	live            *liveFile       // nil until a look needs it
}

func (f *file) public() *tracelog.File {
	if f == nil {
		return nil
	}
	return &f.File
}

// fileTable holds what a task's name ids stand for.
type fileTable struct {
	young, old map[loader.NameID]*file
	learned    int // in this generation
	lastID     loader.NameID
	last       *file
}

func newFileTable() fileTable { return fileTable{young: map[loader.NameID]*file{}} }

// get returns nil for no name. A name that the ring had no room for gives a file that is filled in if it comes later.
func (t *fileTable) get(id loader.NameID) *file {
	if id == 0 {
		return nil
	}
	if id == t.lastID {
		return t.last
	}
	f := t.young[id]
	if f == nil {
		if f = t.old[id]; f == nil {
			f = &file{File: tracelog.File{Flags: tracelog.PathLost}, id: id}
		}
		t.young[id] = f
		t.learned++
	}
	t.lastID, t.last = id, f
	return f
}

// learn returns the file, or nil if it was known.
func (t *fileTable) learn(n *loader.Name) *file {
	f := t.get(n.ID)
	if f.Flags&tracelog.PathLost == 0 {
		return nil
	}
	if n.Walked {
		f.describe(walkedFile(n))
	} else {
		f.describe(argumentFile(n, t.get(n.Base).public()))
	}
	if mounts := t.mountsOf(n.Mounts); mounts != nil && f.Flags&^tracelog.StorageUncounted == 0 && !n.ID.Pseudo() {
		f.HostPath, f.mounts = mounts.hostPath(f.Path), mounts
	}
	f.saved = false
	return f
}

func (f *file) describe(public tracelog.File) {
	if release, _ := kernel(); filesystem.KernelMissesFetches(release, public.FSType) {
		public.Flags |= tracelog.StorageUncounted
	}
	f.File, f.countsFetches = public, filesystem.Has(public.FSType, filesystem.CountsFetches) && public.Flags&tracelog.StorageUncounted == 0
	if filesystem.Has(f.FSType, filesystem.Striped) && f.Kind == tracelog.KindRegular {
		f.layoutAt = layoutTiers[0]
	}
}

// mountsOf returns nil for no table, and for one that did not arrive.
func (t *fileTable) mountsOf(id loader.NameID) *mountTable {
	if id == 0 {
		return nil
	}
	return t.get(id).mounts
}

func (t *fileTable) learnStack(s *loader.Stack) *file {
	words := make([]callsite.Word, len(s.Words))
	for i, w := range s.Words {
		words[i] = callsite.Word{Slot: int(w.Slot), Module: t.get(w.Name).public(), Offset: uint64(w.Offset)}
		if w.Name != 0 {
			words[i].Source = t.source(w.Name)
		}
	}
	f := t.get(loader.NameID(s.ID))
	f.stack, f.saved = callsite.Unresolved(words), false
	t.learned += len(words) / 4 // about as much memory as so many names
	return f
}

// source returns where the launcher can read a task's program or library.
func (t *fileTable) source(id loader.NameID) callsite.Source {
	f := t.get(id)
	if layer := t.peek(id.Layer()); layer != nil && layer.place != nil && f.mounts != nil {
		if path := f.mounts.reach(layer.place.Tree, layer.place.Path); path != "" {
			return callsite.Source{Path: path, Inode: layer.place.Inode}
		}
	}
	return callsite.Source{Path: cmp.Or(f.HostPath, f.Path), Inode: f.ID.Inode}
}

func (t *fileTable) stack(id uint64) *tracelog.Stack {
	if id == 0 {
		return nil
	}
	return t.get(loader.NameID(id)).stack
}

func (t *fileTable) all() iter.Seq[*file] {
	return func(yield func(*file) bool) {
		for _, f := range t.young {
			if !yield(f) {
				return
			}
		}
		for id, f := range t.old {
			if t.young[id] == nil && !yield(f) {
				return
			}
		}
	}
}

func (t *fileTable) full() bool { return t.learned >= generationSize }

// age starts a generation, keeping of the old one only the given names.
func (t *fileTable) age(held []loader.NameID) {
	for _, id := range held {
		if f := t.old[id]; f != nil {
			t.young[id] = f
		}
	}
	*t = fileTable{young: map[loader.NameID]*file{}, old: t.young}
}
