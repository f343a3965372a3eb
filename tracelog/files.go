package tracelog

import (
	"encoding/binary"
	"hash/maphash"
	"maps"
	"sync"
	"weak"
)

// The fields that hold the file table of a chunk or of totals.
const (
	fieldMounts = 1 + iota
	fieldPaths
	fieldFiles
	afterFileFields
)

// fileTable numbers the files of one frame from 1. Number 0 is the nil file.
type fileTable struct {
	files   []*File
	numbers map[*File]int
}

func (t *fileTable) number(f *File) int {
	if f == nil {
		return 0
	}
	number, known := t.numbers[f]
	if !known {
		if t.numbers == nil {
			t.numbers = make(map[*File]int)
		}
		t.files = append(t.files, f)
		number = len(t.files)
		t.numbers[f] = number
	}
	return number
}

func (t *fileTable) reset() {
	clear(t.files)
	clear(t.numbers)
	t.files = t.files[:0]
}

type mountName struct{ point, fsType string }

func (t *fileTable) appendFields(raw []byte) []byte {
	var mounts, paths, rest []byte
	mountNumbers := make(map[mountName]int)
	previous := &File{}
	for _, f := range t.files {
		name := mountName{f.Mount, f.FSType}
		mount, known := mountNumbers[name]
		if !known {
			mount = len(mountNumbers)
			mountNumbers[name] = mount
			mounts = appendBytes(appendBytes(mounts, f.Mount), f.FSType)
		}
		shared := commonPrefix(previous.Path, f.Path)
		paths = appendBytes(binary.AppendUvarint(paths, uint64(shared)), f.Path[shared:])
		rest = append(binary.AppendUvarint(rest, uint64(mount)), byte(f.Kind), byte(f.Flags))
		rest = binary.AppendUvarint(rest, uint64(f.ID.Device))
		rest = binary.AppendUvarint(rest, uint64(f.ID.Generation))
		rest = binary.AppendVarint(rest, int64(f.ID.Inode-previous.ID.Inode))
		previous = f
	}
	return appendField(appendField(appendField(raw, fieldMounts, mounts), fieldPaths, paths), fieldFiles, rest)
}

func commonPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// splitFields puts each field of raw in its place in fields, and skips those that have none.
func splitFields(raw []byte, fields []scanner) bool {
	return eachField(raw, func(id uint64, value *scanner) {
		if id < uint64(len(fields)) {
			fields[id] = *value
		}
	})
}

// decodeFiles returns a frame's files by number, and their weight. The frame weighs before without them.
func decodeFiles(fields []scanner, known *fileSet, before int, admit admission) (files []*File, weight int, err error) {
	var mounts []mountName
	for s := &fields[fieldMounts]; s.left() > 0; {
		mounts = append(mounts, mountName{s.string(), s.string()})
		if s.failed || len(mounts) > maxFrameFiles || !admit(before+fileWeight*len(mounts)) {
			return nil, 0, errMalformed
		}
	}
	files = []*File{nil}
	paths, rest := &fields[fieldPaths], &fields[fieldFiles]
	var f File
	names := 0
	for paths.left() > 0 {
		shared, suffix, mount := paths.uint(), paths.bytes(), rest.uint()
		if shared > uint64(len(f.Path)) || mount >= uint64(len(mounts)) {
			return nil, 0, errMalformed
		}
		f.Path = f.Path[:shared] + string(suffix)
		f.Mount, f.FSType = mounts[mount].point, mounts[mount].fsType
		f.Kind, f.Flags = FileKind(rest.byte()), FileFlags(rest.byte())
		f.ID.Device, f.ID.Generation = uint32(rest.uint()), uint32(rest.uint())
		f.ID.Inode += uint64(rest.int())
		// Shared prefixes and mounts expand too, so they have the limit that zstd has.
		names += len(f.Path) + len(f.Mount) + len(f.FSType)
		weight = names + fileWeight*len(files)
		if paths.failed || rest.failed || names > maxRawSize || len(files) > maxFrameFiles || !admit(before+weight) {
			return nil, 0, errMalformed
		}
		files = append(files, known.intern(f))
	}
	return files, weight, nil
}

// fileSet gives equal files one address. It holds them weakly: a file that nobody points to any more cannot be
// compared, so it can be forgotten, and a log with a billion names is read in little memory.
type fileSet struct {
	mutex   sync.Mutex
	byHash  map[uint64]weak.Pointer[File]
	sweepAt int
}

var fileSeed = maphash.MakeSeed()

func (s *fileSet) intern(f File) *File {
	hash := maphash.Comparable(fileSeed, f)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if known := s.byHash[hash].Value(); known != nil && *known == f {
		return known
	}
	if s.byHash == nil {
		s.byHash = make(map[uint64]weak.Pointer[File])
	}
	if len(s.byHash) >= s.sweepAt {
		maps.DeleteFunc(s.byHash, func(_ uint64, p weak.Pointer[File]) bool { return p.Value() == nil })
		s.sweepAt = len(s.byHash)*3/2 + 256
	}
	fresh := new(f)
	s.byHash[hash] = weak.Make(fresh)
	return fresh
}
