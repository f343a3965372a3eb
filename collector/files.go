package collector

import (
	"iter"

	"github.com/hpc-iotrace/iotrace/internal/callsite"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// generationSize is how many names a task learns before it forgets those that it has not used since the time before.
const generationSize = 1 << 16

type file struct {
	tracelog.File
	id           loader.NameID
	verdict      verdict
	dirty, saved bool            // for the journal: it has changed; its name is there
	stack        *tracelog.Stack // set instead where the id is a stack's, which is known and forgotten as a name is
	rows         []row           // its totals that are not in the log yet
	live         *liveFile       // nil until a look needs it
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
		f.File = walkedFile(n)
	} else {
		f.File = argumentFile(n, t.get(n.Base).public())
	}
	f.saved = false
	return f
}

func (t *fileTable) learnStack(s *loader.Stack) *file {
	words := make([]callsite.Word, len(s.Words))
	for i, w := range s.Words {
		words[i] = callsite.Word{Slot: int(w.Slot), Module: t.get(w.Name).public(), Offset: uint64(w.Offset)}
	}
	f := t.get(loader.NameID(s.ID))
	f.stack, f.saved = callsite.Unresolved(words), false
	t.learned += len(words) / 4 // about as much memory as so many names
	return f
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
