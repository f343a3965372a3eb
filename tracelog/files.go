package tracelog

import (
	"cmp"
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

// These fields of the file table were added later, so their ids follow the columns'. They are left out when empty.
const (
	fieldHostPaths = 24 + iota
	fieldBlockSizes
	allFields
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

type mountName struct {
	point, fsType string
	blockSize     uint32
}

func (t *fileTable) appendFields(raw []byte) []byte {
	var mounts, paths, rest, hostPaths, blockSizes []byte
	var lastHostPath string
	hasBlockSizes := false
	mountNumbers := make(map[mountName]int)
	previous := &File{}
	for _, f := range t.files {
		name := mountName{f.Mount, f.FSType, f.BlockSize}
		mount, known := mountNumbers[name]
		if !known {
			mount = len(mountNumbers)
			mountNumbers[name] = mount
			mounts = appendBytes(appendBytes(mounts, f.Mount), f.FSType)
			blockSizes, hasBlockSizes = binary.AppendUvarint(blockSizes, uint64(f.BlockSize)), hasBlockSizes || f.BlockSize != 0
		}
		paths = appendPath(paths, previous.Path, f.Path)
		hostPaths, lastHostPath = appendPath(hostPaths, lastHostPath, f.HostPath), cmp.Or(f.HostPath, lastHostPath)
		rest = append(binary.AppendUvarint(rest, uint64(mount)), byte(f.Kind), byte(f.Flags))
		rest = binary.AppendUvarint(rest, uint64(f.ID.Device))
		rest = binary.AppendUvarint(rest, uint64(f.ID.Generation))
		rest = binary.AppendVarint(rest, int64(f.ID.Inode-previous.ID.Inode))
		previous = f
	}
	raw = appendField(appendField(appendField(raw, fieldMounts, mounts), fieldPaths, paths), fieldFiles, rest)
	if lastHostPath != "" {
		raw = appendField(raw, fieldHostPaths, hostPaths)
	}
	if hasBlockSizes {
		raw = appendField(raw, fieldBlockSizes, blockSizes)
	}
	return raw
}

// appendPath stores the length of the prefix that path shares with the previous one, and then the rest.
func appendPath(dst []byte, before, path string) []byte {
	shared := 0
	for shared < min(len(before), len(path)) && before[shared] == path[shared] {
		shared++
	}
	return appendBytes(binary.AppendUvarint(dst, uint64(shared)), path[shared:])
}

func (s *scanner) path(before string) string {
	shared, suffix := s.uint(), s.bytes()
	if shared > uint64(len(before)) {
		s.failed = true
		return ""
	}
	return before[:shared] + string(suffix)
}

// splitFields stores each field of raw in fields, by id, and skips unknown ids.
func splitFields(raw []byte, fields []scanner) bool {
	return eachField(raw, func(id uint64, value *scanner) {
		if id < uint64(len(fields)) {
			fields[id] = *value
		}
	})
}

// decodeFiles returns a frame's files by number, and their weight. before is the frame's weight without them.
func decodeFiles(fields []scanner, known *fileSet, before int, admit admission) (files []*File, weight int, err error) {
	var mounts []mountName
	for s := &fields[fieldMounts]; s.left() > 0; {
		mounts = append(mounts, mountName{point: s.string(), fsType: s.string()})
		if sizes := &fields[fieldBlockSizes]; sizes.left() > 0 {
			mounts[len(mounts)-1].blockSize = uint32(sizes.uint())
		}
		if s.failed || len(mounts) > maxFrameFiles || !admit(before+fileWeight*len(mounts)) {
			return nil, 0, errMalformed
		}
	}
	files = []*File{nil}
	paths, rest, hostPaths := &fields[fieldPaths], &fields[fieldFiles], &fields[fieldHostPaths]
	var f File
	var lastHostPath string
	names := 0
	for paths.left() > 0 {
		mount := rest.uint()
		if mount >= uint64(len(mounts)) {
			return nil, 0, errMalformed
		}
		if f.Path = paths.path(f.Path); len(hostPaths.data) > 0 {
			f.HostPath = hostPaths.path(lastHostPath)
			lastHostPath = cmp.Or(f.HostPath, lastHostPath)
		}
		f.Mount, f.FSType, f.BlockSize = mounts[mount].point, mounts[mount].fsType, mounts[mount].blockSize
		f.Kind, f.Flags = FileKind(rest.byte()), FileFlags(rest.byte())
		f.ID.Device, f.ID.Generation = uint32(rest.uint()), uint32(rest.uint())
		f.ID.Inode += uint64(rest.int())
		// Shared prefixes and mounts are a form of compression too, so the names get the same limit as zstd's output.
		names += f.namesSize()
		weight = names + fileWeight*len(files)
		if paths.failed || rest.failed || hostPaths.failed || names > maxRawSize || len(files) > maxFrameFiles || !admit(before+weight) {
			return nil, 0, errMalformed
		}
		files = append(files, known.intern(f))
	}
	return files, weight, nil
}

// fileSet interns files, so that equal ones have one address. It holds weak pointers: once nothing points to a file, its
// address cannot be compared any more, so it can be forgotten. Memory thus does not grow with the number of names.
type fileSet struct {
	mutex   sync.Mutex
	byHash  map[uint64]weak.Pointer[File]
	sweepAt int
	layouts map[FileID]*Layout // set before the first file
}

var fileSeed = maphash.MakeSeed()

func (s *fileSet) intern(f File) *File {
	f.Layout = s.layouts[f.ID]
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
