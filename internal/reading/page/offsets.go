package page

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	trackSets, tracksPerSet = 64, 8
	maxAccesses             = 2048 // in one sample
	largeAccess             = 64 << 10
	maxPlottedFiles         = 100
	maxPlottedAccesses      = 40_000 // of all files
)

// offsets samples the reads, writes, mappings and page faults of the files that move the most bytes. Which files those are is known only at
// the end, so it keeps a set-associative cache of tracks. A track earns credit for the bytes that its file moves. An
// access to a file without a track subtracts its bytes from the lowest credit in the set, and the file replaces that
// track when the credit runs out.
type offsets struct {
	sets   [trackSets]trackSet
	recent [4096]*track // by the address of the File, which is quicker to hash than its path
	random uint64
}

type trackSet struct {
	hashes  [tracksPerSet]uint32
	credits [tracksPerSet]int64
	tracks  [tracksPerSet]track
}

type track struct {
	file   *tracelog.File // the latest with that path
	credit *int64
	bytes  int64 // with those of faults and mappings
	moved  int64 // by reads and writes
	// Small and large accesses are sampled apart, or a flood of small ones would hide where the bytes went.
	samples [2]sample
	counts  [accessKinds]int64
	path    string
	late    bool // it replaced another file's track, so earlier accesses may be missing
}

type sample struct {
	seen uint64
	kept []access
}

type access struct {
	offset    int64
	at, bytes float32 // at is in seconds
	who       int32   // a rank, or -1 less the number of a task
	kind      uint8
}

// The kinds of access; assets/offsets.js names them.
const (
	accessRead = iota
	accessWrite
	accessFault
	accessMapping
	accessKinds
)

// mappingWeight is what a mapping counts for in the choice of files, since its length says nothing of what was read.
const mappingWeight = 4096

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (o *offsets) add(a *axis, e *tracelog.Event, length int64, task int32) {
	file, bytes, kind := e.File, length, uint8(accessRead)
	if file == nil || e.Offset < 0 {
		return
	}
	switch e.Op {
	case tracelog.OpWrite:
		kind = accessWrite
	case tracelog.OpFault:
		kind = accessFault
	case tracelog.OpMmap:
		kind, bytes = accessMapping, mappingWeight
	}
	slot := &o.recent[uint64(uintptr(unsafe.Pointer(file)))*0x9e3779b97f4a7c15>>52]
	t := *slot
	if t == nil || t.file != file {
		if t = o.trackOf(filesystem.HostPath(file), bytes); t == nil {
			return
		}
		t.file, *slot = file, t
	}
	*t.credit += bytes
	t.bytes += bytes
	if t.counts[kind]++; kind <= accessWrite {
		t.moved += bytes
	}
	s := &t.samples[0]
	if length >= largeAccess {
		s = &t.samples[1]
	}
	s.seen++
	place := uint64(len(s.kept))
	if place < maxAccesses {
		if len(s.kept) == cap(s.kept) {
			// append would overshoot the limit.
			s.kept = append(make([]access, 0, max(4, 2*len(s.kept))), s.kept...)
		}
		s.kept = s.kept[:place+1]
	} else {
		// This is reservoir sampling, because taking every nth access would show false patterns. The generator is
		// fixed, so that a report can be repeated.
		o.random = o.random*6364136223846793005 + 1442695040888963407
		if place, _ = bits.Mul64(o.random, s.seen); place >= maxAccesses {
			return
		}
	}
	who := e.Rank
	if who == tracelog.None {
		who = -1 - task
	}
	s.kept[place] = access{e.Offset, float32(a.seconds(e.Start)), float32(length), who, kind}
}

func (o *offsets) trackOf(path string, bytes int64) *track {
	if path == "" {
		return nil
	}
	hash := crc32.Checksum(unsafe.Slice(unsafe.StringData(path), len(path)), castagnoli)
	// Names that differ in a digit or two would crowd into few sets by the checksum's own low bits.
	set := &o.sets[(hash*2654435761>>16)%trackSets]
	for i := range tracksPerSet {
		if set.hashes[i] == hash && set.tracks[i].path == path {
			return &set.tracks[i]
		}
	}
	// The index is packed into the low bits, so that the search needs no branch.
	least := uint64(math.MaxUint64)
	for i, credit := range &set.credits {
		least = min(least, uint64(credit)*tracksPerSet+uint64(i))
	}
	weakest := least % tracksPerSet
	if set.credits[weakest] > bytes {
		set.credits[weakest] -= bytes
		return nil
	}
	t := &set.tracks[weakest]
	set.hashes[weakest], set.credits[weakest] = hash, 0
	t.path, t.credit, t.late, t.bytes = path, &set.credits[weakest], t.path != "", 0
	t.counts, t.moved = [accessKinds]int64{}, 0
	for i := range t.samples {
		t.samples[i].seen, t.samples[i].kept = 0, t.samples[i].kept[:0]
	}
	return t
}

// hasAllOf reports whether the track saw all that the summary counts for its file, which may be nil.
func (t *track) hasAllOf(f *analysis.File) bool {
	return f != nil && t.moved == f.Bytes() && t.counts[accessFault] == f.Faults && t.counts[accessMapping] == f.Mappings
}

// fileData has 21 bytes for each access: the offset as a float64, the time in seconds and the bytes as float32s, who
// made it as an int32, and its kind.
type fileData struct {
	Path     string             `json:"path"`
	Counts   [accessKinds]int64 `json:"counts"`
	Late     bool               `json:"late"`
	Accesses []byte             `json:"accesses"`
}

func (o *offsets) data(summed []*analysis.File) []fileData {
	rows := map[string]*analysis.File{}
	for _, f := range summed {
		rows[string(cmp.Or(f.HostPath, f.Path))] = f
	}
	var tracks []*track
	for i := range o.sets {
		for j := range tracksPerSet {
			if t := &o.sets[i].tracks[j]; t.path != "" {
				tracks = append(tracks, t)
			}
		}
	}
	// The job's own files come first, however large its libraries are.
	place := func(t *track) int {
		if row := rows[t.path]; row != nil && row.StartUp || row == nil && analysis.IsStartUpPath(t.path) {
			return 1
		}
		return 0
	}
	slices.SortFunc(tracks, func(a, b *track) int {
		return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.path, b.path))
	})
	files, room := []fileData{}, maxPlottedAccesses
	for _, t := range tracks[:min(len(tracks), maxPlottedFiles)] {
		kept := slices.Concat(t.samples[0].kept, t.samples[1].kept)
		if room -= len(kept); room < 0 {
			break
		}
		file := fileData{Path: name(t.path, 400), Counts: t.counts, Late: t.late && !t.hasAllOf(rows[t.path])}
		for _, s := range kept {
			file.Accesses = binary.LittleEndian.AppendUint64(file.Accesses, math.Float64bits(float64(s.offset)))
			for _, word := range []uint32{math.Float32bits(s.at), math.Float32bits(s.bytes), uint32(s.who)} {
				file.Accesses = binary.LittleEndian.AppendUint32(file.Accesses, word)
			}
			file.Accesses = append(file.Accesses, s.kind)
		}
		files = append(files, file)
	}
	return files
}
