package collector

import (
	"strings"
	"time"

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

// Figures are the four numbers that `iotrace top` shows of Sums. Operations include Metadata.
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
	// OtherMount collects operations on no file, on a file whose mount is unknown or is the file itself, and on mounts
	// beyond MaxMounts.
	OtherMount = "other"
	// MaxMounts is how many mounts a Mounts counts separately.
	MaxMounts = 32
)

// Mounts are Sums by mount point.
type Mounts map[string]Sums

// place returns the key under which a mount is counted, and reserves it. A mount keeps its key for good.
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
	m[strings.Clone(mount)] = Sums{} // a substring would keep the whole path in memory
	return mount
}

// Add adds other to m. The keys of known decide which mounts are counted separately, and new ones are added to it. Use
// the same known for all Mounts that will be compared.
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
