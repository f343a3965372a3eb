package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/units"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	overlappingWrites = "overlapping-writes"

	maxExtents   = 1 << 19
	identityBits = 24 // the low bits of a file's key; the rest hash its path
)

type writer struct{ log, rank int32 }

func (w writer) compare(other writer) int {
	return cmp.Or(cmp.Compare(w.log, other.log), cmp.Compare(w.rank, other.rank))
}

// extent is a range of one file that one rank wrote.
type extent struct {
	file       uint64
	start, end int64
	writer
}

// fileKey is equal for tasks of one step that use the same file under the same path. It differs for /tmp/out on two
// nodes, and for a file and the one that replaces it.
func fileKey(h *tracelog.Header, f *tracelog.File) uint64 {
	identity := mix(hashName(string(analysis.StepOf(h).Title())))
	switch {
	case filesystem.Has(f.FSType, filesystem.SharedInodes):
		identity += f.ID.Inode
	case filesystem.Has(f.FSType, filesystem.Shared):
		identity += hashName(f.HostPath)
	default:
		identity = mix(identity+f.ID.Inode) + uint64(f.ID.Device)<<32 + uint64(f.ID.Generation)
		// Nodes that were set up alike give the same numbers to their own files. Only a random generation differs.
		if f.ID.Generation == 0 || filesystem.Base(f.FSType) == "fuse" {
			identity += hashName(h.Host)
		}
	}
	return hashName(f.Path)>>identityBits<<identityBits | mix(identity)>>(64-identityBits)
}

// writeMap records which rank wrote which ranges. Each time it fills up, it stops following half of the 64 KiB regions
// that it still followed.
type writeMap struct {
	extents  []extent
	dropMask uint64
	hasRanks map[int32]bool // has a key for each log whose offsets are reliable
}

func (m *writeMap) drops(e extent) bool { return mix(e.file+uint64(e.start>>16))&m.dropMask != 0 }

func (m *writeMap) add(e extent) {
	if e.end == 0 || m.drops(e) {
		return
	}
	if m.extents = append(m.extents, e); len(m.extents) < maxExtents {
		return
	}
	for range 4 {
		m.dropMask = m.dropMask<<1 | 1
		if m.extents = slices.DeleteFunc(m.extents, m.drops); len(m.extents) <= maxExtents*3/4 {
			return
		}
	}
	// The extents lie in so few regions that dropping regions frees nothing, so keep every second extent.
	for i := range len(m.extents) / 2 {
		m.extents[i] = m.extents[2*i]
	}
	m.extents = m.extents[:len(m.extents)/2]
}

// overlaps returns how many bytes of each path more than one rank wrote, and those ranks.
func (m *writeMap) overlaps() (byPath map[uint64]int64, writers map[writer]bool) {
	extents := slices.DeleteFunc(m.extents, func(e extent) bool {
		hasRanks, trusted := m.hasRanks[e.log]
		return !trusted || hasRanks && e.rank == tracelog.None
	})
	slices.SortFunc(extents, func(a, b extent) int {
		if a.file != b.file {
			return cmp.Compare(a.file, b.file)
		}
		return cmp.Or(cmp.Compare(a.start, b.start), a.compare(b.writer))
	})
	byPath, writers = map[uint64]int64{}, map[writer]bool{}
	var furthest extent
	var countedTo int64
	for _, e := range extents {
		if e.file != furthest.file {
			furthest, countedTo = e, 0
			continue
		}
		// If e's own rank reaches furthest, what e shares with another rank has been counted already.
		if end := min(e.end, furthest.end); e.writer != furthest.writer && end > e.start {
			byPath[e.file>>identityBits] += max(end-max(e.start, countedTo), 0)
			countedTo = max(countedTo, end)
			writers[e.writer], writers[furthest.writer] = true, true
		}
		if e.end > furthest.end {
			furthest = e
		}
	}
	return byPath, writers
}

func (m *writeMap) findings(headers []*tracelog.Header, s *analysis.Summary) []finding {
	byPath, writers := m.overlaps()
	if len(byPath) == 0 {
		return nil
	}
	var all places
	for _, f := range s.Files {
		var n int64
		for _, name := range slices.Concat([]analysis.Name{f.Path}, f.FormerPaths, f.OtherPaths) {
			key := hashName(string(name)) >> identityBits
			n += byPath[key]
			delete(byPath, key) // several files may have had the name
		}
		if n > 0 {
			share := min(ratio(2*n, f.BytesWritten), 1)
			all.add(string(f.Path), false, &figures{count: n, files: 1, Counts: tracelog.Counts{Time: time.Duration(share * float64(f.WriteTime))}})
		}
	}
	families := all.list()
	where := dominant(families, byCount)
	named, _ := where.split(families)
	if named.files == 0 {
		return nil
	}
	first := slices.MinFunc(slices.Collect(maps.Keys(writers)), writer.compare)
	h := headers[first.log]
	return []finding{{work: writing, Finding: analysis.Finding{
		ID: overlappingWrites, Path: analysis.Name(where), Rank: analysis.Name(rankName(analysis.StepOf(h), h.Task, first.rank)),
		Message: analysis.Name(fmt.Sprintf("the writes of %d ranks overlap in at least %s of %s",
			len(writers), units.Size(named.count), counted(named.files, "file"))),
		Advice: "Give each rank its own range or file, or let one rank write what they share: " +
			"the last writer wins, and the ranks fight over the file's locks.",
		Stake:    s.Elapsed(named.Time, where.picks),
		Evidence: evidence{"ranks": float64(len(writers)), "bytes": float64(named.count), "files": float64(named.files)},
	}}}
}
