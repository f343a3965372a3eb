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
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	trackSets, tracksPerSet = 64, 8
	maxAccesses             = 2048 // in one sample
	largeAccess             = 64 << 10
	maxPlottedFiles         = 100
	maxPlottedAccesses      = 40_000 // of all files
)

// offsets samples the reads and writes of the files that move the most bytes. Which files those are is known only at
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
	bytes  int64
	// Small and large accesses are sampled apart, or a flood of small ones would hide where the bytes went.
	samples [2]sample
	path    string
	late    bool // it replaced another file's track, so earlier accesses may be missing
}

type sample struct {
	seen uint64
	kept []access
}

type access struct {
	start, offset int64
	bytes         float32 // negative for a write
	who           int32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (o *offsets) add(e *tracelog.Event, task int32) {
	file, bytes := e.File, e.Bytes
	if file == nil || e.Offset < 0 {
		return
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
	s := &t.samples[0]
	if bytes >= largeAccess {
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
		who = task
	}
	if e.Op == tracelog.OpWrite {
		bytes = -bytes
	}
	s.kept[place] = access{e.Start, e.Offset, float32(bytes), who}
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
	for i := range t.samples {
		t.samples[i].seen, t.samples[i].kept = 0, t.samples[i].kept[:0]
	}
	return t
}

// fileData has 20 bytes for each access: the offset as a float64, the time in seconds and the bytes as float32s, and
// the rank or task as an int32.
type fileData struct {
	Path     string `json:"path"`
	Seen     uint64 `json:"seen"`
	Late     bool   `json:"late"`
	Accesses []byte `json:"accesses"`
}

func (o *offsets) data(a *axis) []fileData {
	var tracks []*track
	for i := range o.sets {
		for j := range tracksPerSet {
			if t := &o.sets[i].tracks[j]; t.path != "" {
				tracks = append(tracks, t)
			}
		}
	}
	slices.SortFunc(tracks, func(a, b *track) int { return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.path, b.path)) })
	files, room := []fileData{}, maxPlottedAccesses
	for _, t := range tracks[:min(len(tracks), maxPlottedFiles)] {
		kept := slices.Concat(t.samples[0].kept, t.samples[1].kept)
		if room -= len(kept); room < 0 {
			break
		}
		file := fileData{Path: name(t.path, 400), Seen: t.samples[0].seen + t.samples[1].seen, Late: t.late}
		for _, s := range kept {
			file.Accesses = binary.LittleEndian.AppendUint64(file.Accesses, math.Float64bits(float64(s.offset)))
			for _, word := range []uint32{math.Float32bits(float32(a.seconds(s.start))), math.Float32bits(s.bytes), uint32(s.who)} {
				file.Accesses = binary.LittleEndian.AppendUint32(file.Accesses, word)
			}
		}
		files = append(files, file)
	}
	return files
}
