package tracelog

// MaxOutline is the most renames, and the most endings, that a footer holds.
const MaxOutline = 1 << 16

// Outline is what the totals cannot tell of the operations whose events a capture's flags left out. The flight recorder
// may have written some of them as events after all.
type Outline struct {
	Renames []Rename `json:",omitempty"`
	Endings []Ending `json:",omitempty"` // of ranks, and of processes that a signal ended
}

// Rename is a rename that succeeded.
type Rename struct {
	Start                int64 // in nanoseconds since the Unix epoch
	Flags                int64 // of renameat2
	Path, Target         string
	HostPath, HostTarget string // as in [File]
}

// Ending is the end of a process.
type Ending struct {
	Time      int64 // in nanoseconds since the Unix epoch
	PID, Rank int32
	Status    int64 // as wait gives it
	EndsRank  bool
}

// Add notes a rename or an exit.
func (o *Outline) Add(e *Event) {
	if e.Op == OpExit {
		o.Endings = append(o.Endings, Ending{e.Start, e.PID, e.Rank, e.Arg, e.Flags&EndsRank != 0})
	} else {
		o.Renames = append(o.Renames, Rename{e.Start, max(e.Arg, 0), e.File.Path, e.File2.Path, e.File.HostPath, e.File2.HostPath})
	}
}

// Event returns what is known of the rename's event.
func (r Rename) Event() Event {
	e := NewEvent(OpRename, r.Start)
	e.Arg, e.File, e.File2 = r.Flags, &File{Path: r.Path, HostPath: r.HostPath}, &File{Path: r.Target, HostPath: r.HostTarget}
	return e
}

// Event returns what is known of the exit's event.
func (x Ending) Event() Event {
	e := NewEvent(OpExit, x.Time)
	if e.PID, e.Rank, e.Arg = x.PID, x.Rank, x.Status; x.EndsRank {
		e.Flags = EndsRank
	}
	return e
}

// Paths points to the paths in the footer's links and renames.
func (f *Footer) Paths() (paths []*string) {
	for i := range f.Links {
		paths = append(paths, &f.Links[i].Path, &f.Links[i].Target)
	}
	for i := range f.Renames {
		r := &f.Renames[i]
		paths = append(paths, &r.Path, &r.Target, &r.HostPath, &r.HostTarget)
	}
	return paths
}
