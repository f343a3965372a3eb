package page

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	trackSets, tracksPerSet = 64, 8
	maxAccesses             = 4096 // of one file
	maxPlottedFiles         = 100
	maxPlottedAccesses      = 40_000 // of all files
)

// offsets samples the reads and writes of the files that move the most bytes. Which those are shows only at the end,
// so files compete for the tracks of a set: one without a track wears down the weakest holder's credit by its bytes,
// and takes over when that is spent.
type offsets struct {
	sets      [trackSets]trackSet
	lastFile  *tracelog.File
	lastTrack *track
	random    uint64
}

type trackSet struct {
	hashes  [tracksPerSet]uint32
	credits [tracksPerSet]int64
	tracks  [tracksPerSet]track
}

type track struct {
	path   string
	credit *int64
	bytes  int64
	seen   uint64
	late   bool // it took over from another, so earlier accesses may be missing
	sample []access
}

type access struct {
	start, offset int64
	bytes         float32 // negative for a write
	who           int32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (o *offsets) add(file *tracelog.File, a access) {
	if file == nil || a.offset < 0 || file.Path == "" {
		return
	}
	bytes := int64(math.Abs(float64(a.bytes)))
	if file != o.lastFile {
		t := o.trackOf(file.Path, bytes)
		if t == nil {
			return
		}
		o.lastFile, o.lastTrack = file, t
	}
	t := o.lastTrack
	*t.credit += bytes
	t.bytes += bytes
	t.seen++
	if len(t.sample) < maxAccesses {
		if len(t.sample) == cap(t.sample) {
			// append would overshoot the limit.
			t.sample = append(make([]access, 0, max(4, 2*len(t.sample))), t.sample...)
		}
		t.sample = append(t.sample, a)
		return
	}
	// A reservoir: every nth access would make up patterns. The generator is fixed, so that a report can be repeated.
	o.random = o.random*6364136223846793005 + 1442695040888963407
	if i, _ := bits.Mul64(o.random, t.seen); i < maxAccesses {
		t.sample[i] = a
	}
}

func (o *offsets) trackOf(path string, bytes int64) *track {
	hash := crc32.Checksum(unsafe.Slice(unsafe.StringData(path), len(path)), castagnoli)
	// Names that differ in a digit or two would crowd into few sets by the checksum's own low bits.
	set := &o.sets[(hash*2654435761>>16)%trackSets]
	for i := range tracksPerSet {
		if set.hashes[i] == hash && set.tracks[i].path == path {
			return &set.tracks[i]
		}
	}
	weakest := 0
	for i := range tracksPerSet {
		if set.credits[i] < set.credits[weakest] {
			weakest = i
		}
	}
	if set.credits[weakest] > bytes {
		set.credits[weakest] -= bytes
		return nil
	}
	t := &set.tracks[weakest]
	set.hashes[weakest], set.credits[weakest] = hash, 0
	*t = track{path: path, credit: &set.credits[weakest], late: t.seen > 0, sample: t.sample[:0]}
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
			if t := &o.sets[i].tracks[j]; t.seen > 0 {
				tracks = append(tracks, t)
			}
		}
	}
	slices.SortFunc(tracks, func(a, b *track) int { return cmp.Or(cmp.Compare(b.bytes, a.bytes), cmp.Compare(a.path, b.path)) })
	files, room := []fileData{}, maxPlottedAccesses
	for _, t := range tracks[:min(len(tracks), maxPlottedFiles)] {
		if room -= len(t.sample); room < 0 {
			break
		}
		file := fileData{Path: name(t.path, 400), Seen: t.seen, Late: t.late}
		for _, s := range t.sample {
			file.Accesses = binary.LittleEndian.AppendUint64(file.Accesses, math.Float64bits(float64(s.offset)))
			for _, word := range []uint32{math.Float32bits(float32(a.seconds(s.start))), math.Float32bits(s.bytes), uint32(s.who)} {
				file.Accesses = binary.LittleEndian.AppendUint32(file.Accesses, word)
			}
		}
		files = append(files, file)
	}
	return files
}
