package collector

import (
	"cmp"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Kind is a group of operations in live figures.
type Kind int

// The kinds.
const (
	Reading Kind = iota
	Writing
	Metadata
	Syncing
	kinds
)

func (k Kind) String() string { return [...]string{"read", "write", "metadata", "sync"}[k] }

// liveKinds has the kinds that live figures count. A copy is not among them, because totals hold only its two sides.
var liveKinds = map[tracelog.OpKind]Kind{
	tracelog.OpKindRead: Reading, tracelog.OpKindWrite: Writing, tracelog.OpKindMeta: Metadata, tracelog.OpKindSync: Syncing,
}

// Sums are the operations of each Kind. Only reading and writing have bytes.
type Sums [kinds]struct {
	Calls, Bytes int64
	Time         time.Duration
}

func sumOf(op tracelog.Op, counts tracelog.Counts) (s Sums) {
	if k, ok := liveKinds[op.Kind()]; ok {
		s[k].Calls, s[k].Time = counts.Calls, counts.Time
		if k == Reading || k == Writing {
			s[k].Bytes = counts.Bytes
		}
	}
	return s
}

func sumOfRows(rows []row) (s Sums) {
	for i := range rows {
		s = s.plus(sumOf(rows[i].Op, rows[i].Counts))
	}
	return s
}

func (s Sums) plus(other Sums) Sums {
	for k := range s {
		s[k].Calls += other[k].Calls
		s[k].Bytes += other[k].Bytes
		s[k].Time += other[k].Time
	}
	return s
}

func (s Sums) atLeast(other Sums) Sums {
	for k, o := range other {
		s[k].Calls, s[k].Bytes, s[k].Time = max(s[k].Calls, o.Calls), max(s[k].Bytes, o.Bytes), max(s[k].Time, o.Time)
	}
	return s
}

func (s Sums) figures() Figures {
	f := Figures{Read: s[Reading].Bytes, Written: s[Writing].Bytes, Metadata: s[Metadata].Calls}
	for k := range s {
		f.Operations += s[k].Calls
	}
	return f
}

// Figures are Sums in brief. Operations include Metadata.
type Figures struct{ Read, Written, Operations, Metadata int64 }

// Plus returns the sum of both.
func (f Figures) Plus(o Figures) Figures {
	return Figures{f.Read + o.Read, f.Written + o.Written, f.Operations + o.Operations, f.Metadata + o.Metadata}
}

// Since returns how far each figure exceeds that of o.
func (f Figures) Since(o Figures) Figures {
	return Figures{max(f.Read-o.Read, 0), max(f.Written-o.Written, 0), max(f.Operations-o.Operations, 0), max(f.Metadata-o.Metadata, 0)}
}

const (
	// OtherMount stands for no file, a file whose mount is not known or is the file itself, and mounts past MaxMounts.
	OtherMount = "other"
	// MaxMounts is how many mounts a Mounts tells apart.
	MaxMounts = 32
)

// Mounts are Sums by mount point.
type Mounts map[string]Sums

// place returns the key under which a mount is counted, which never changes.
func (m Mounts) place(mount string) string {
	if _, known := m[mount]; known {
		return mount
	}
	named := len(m)
	if _, has := m[OtherMount]; has {
		named--
	}
	if named >= MaxMounts {
		return OtherMount
	}
	m[strings.Clone(mount)] = Sums{} // it is part of a longer path
	return mount
}

// Add adds other to m. A mount has its place in known, which must be the same for all Mounts that are compared.
func (m Mounts) Add(other, known Mounts) {
	for mount, sums := range other {
		m.add(known.place(mount), sums)
	}
}

func (m Mounts) add(mount string, sums Sums) { m[mount] = m[mount].plus(sums) }

// Figures sums all mounts.
func (m Mounts) Figures() (f Figures) {
	for _, sums := range m {
		f = f.Plus(sums.figures())
	}
	return f
}

// mountOf returns the mount point under which live figures count a file. It is never the path of a single file.
func (c *Capture) mountOf(f *file, header *tracelog.Header) string {
	switch {
	case f == nil || f.Mount == f.Path && f.Kind != tracelog.KindDirectory:
		return OtherMount
	case f.Mount != "":
		return f.Mount
	case !strings.HasPrefix(f.Path, "/"):
		return OtherMount
	}
	// The search starts at the folder, because a single file can be a mount point too.
	return cmp.Or(c.mounts(header).Holding(filesystem.Folder(filesystem.HostPath(&f.File))).Point, "/")
}

// mounts returns the mounts that the capture began with. They place a path whose mount the kernel did not report.
func (c *Capture) mounts(header *tracelog.Header) filesystem.Mounts {
	c.live.readMounts.Do(func() { c.live.mounts = filesystem.NewMounts(header.Mounts) })
	return c.live.mounts
}
