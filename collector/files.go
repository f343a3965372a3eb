package collector

import (
	"cmp"
	"iter"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// generationSize is the number of names in a generation. When one is full, a task forgets the names that it has not
// used during that generation.
const generationSize = 1 << 16

// file is what one of the kernel's name ids stands for. That is usually a file, but stacks, places and mount tables
// have ids of the same kind, and are remembered and forgotten in the same way.
type file struct {
	tracelog.File
	id              loader.NameID
	stack           *Stack
	place           *place
	mounts          *mountTable // for a file, the table of the container that it was named in
	opened          string      // for a path as a call gave it, the other path that opening it led to
	countsFetches   bool        // its file system counts the bytes that it fetches from storage
	verdict         verdict
	dirty           bool      // it has changed since the last journal entry
	saved           bool      // the journal has its name
	moved, layoutAt int64     // the bytes moved so far, and at how many to look up its layout (0 for never)
	rows            []row     // its totals that are not in the log yet
	live            *liveFile // nil until a snapshot needs it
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

// get returns nil for the id 0. For an id whose name has not arrived, it returns a file with the flag PathLost, which is
// filled in if the name comes later.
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

// peek is get without adding the id or keeping it from being forgotten. It returns nil for an unknown id.
func (t *fileTable) peek(id loader.NameID) *file { return cmp.Or(t.young[id], t.old[id]) }

// name fills in the files of an event, and returns them.
func (t *fileTable) name(raw *loader.Event) (first, second *file) {
	e := &raw.Event
	if e.Flags&tracelog.Private == 0 {
		first, second = t.get(raw.Name), t.get(raw.Name2)
	}
	e.File, e.File2 = first.public(), second.public()
	if e.Op == tracelog.OpSymlink {
		e.File2 = linkTarget(e.File, e.File2)
	}
	if first == nil || !first.countsFetches {
		e.Storage = tracelog.None
	}
	return first, second
}

// learn records a name. It returns the file, or nil if the name was already known.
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
	if release, _ := uname(); filesystem.KernelMissesFetches(release, public.FSType) {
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
	words := make([]StackWord, len(s.Words))
	for i, w := range s.Words {
		words[i] = StackWord{Slot: int(w.Slot), Module: t.module(w.Name), Offset: uint64(w.Offset)}
	}
	f := t.get(loader.NameID(s.ID))
	f.stack, f.saved = &Stack{words}, false
	t.learned += len(words) / 4 // four words take about as much memory as a name
	return f
}

// module describes a program or library, including where the launcher can read it.
func (t *fileTable) module(id loader.NameID) Module {
	f := t.get(id)
	if f == nil {
		return Module{}
	}
	if layer := t.peek(id.Layer()); layer != nil && layer.place != nil && f.mounts != nil {
		if path := f.mounts.reach(layer.place.Tree, layer.place.Path); path != "" {
			return Module{Path: f.Path, Source: path, Inode: layer.place.Inode}
		}
	}
	return Module{Path: f.Path, Source: cmp.Or(f.HostPath, f.Path), Inode: f.ID.Inode}
}

func (t *fileTable) stack(id uint64) *Stack {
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

// age starts a new generation. Of the generation before the last, it keeps only the names that the kernel holds.
func (t *fileTable) age(held []loader.NameID) {
	for _, id := range held {
		if f := t.old[id]; f != nil {
			t.young[id] = f
		}
	}
	*t = fileTable{young: map[loader.NameID]*file{}, old: t.young}
}
