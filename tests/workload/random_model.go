//go:build linux

package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"golang.org/x/sys/unix"
)

// model predicts one thread's calls without asking the kernel, and then holds the kernel's answers against that.
// The thread has a folder to itself, and reads and overwrites the file "shared" together with all others.
type model struct {
	random   *rand.Rand
	dir      string
	stem     string // the folder's name is the stem and the number of its renames
	renames  int
	folderFD int
	files    map[string]*modelFile
	handles  []modelHandle
	events   []*event
	tid      int
}

// modelFile keeps its last name once it is unlinked or replaced.
type modelFile struct {
	name string
	size int64
}

// description is what duplicates of a descriptor share.
type description struct {
	*modelFile
	position int64
	appends  bool
}

type modelHandle struct {
	*description
	fd int
}

const (
	mostHandles  = 6
	mostTransfer = 5000
	sharedSize   = 1 << 16 // the caller makes the file
)

func newModel(random *rand.Rand, dir, stem string) *model {
	m := &model{random: random, dir: dir, stem: stem, files: map[string]*modelFile{}, tid: unix.Gettid()}
	m.expect("mkdir", "mkdirat", m.folder()).done(unix.Mkdir(m.folder(), 0o755))
	m.folderFD = m.expect("open", "openat", m.folder()).returns(unix.Open(m.folder(), unix.O_DIRECTORY, 0))
	return m
}

func (m *model) expect(op, call, path string) *event {
	e := &event{Op: op, Call: call, Path: path, TID: m.tid}
	m.events = append(m.events, e)
	return e
}

func (m *model) folderName() string      { return fmt.Sprint(m.stem, ".", m.renames) }
func (m *model) folder() string          { return m.dir + "/" + m.folderName() }
func (m *model) path(name string) string { return m.folder() + "/" + name }
func (m *model) oneIn(n int) bool        { return m.random.IntN(n) == 0 }
func (m *model) anyName() string         { return fmt.Sprint("file-", m.random.IntN(5)) }
func (m *model) anyHandle() modelHandle  { return m.handles[m.random.IntN(len(m.handles))] }
func (m *model) anySize() int64          { return 2 + m.random.Int64N(mostTransfer) }

// anyOffset is at times beyond the end.
func (m *model) anyOffset(f *modelFile) int64 { return m.random.Int64N(f.size + 100) }

// spell returns one of the ways to name a file in a call.
func (m *model) spell(name string) (dirfd int, text string) {
	switch m.random.IntN(4) {
	case 0:
		return cwd, m.path(name)
	case 1:
		return cwd, m.folderName() + "/" + name
	case 2:
		return m.folderFD, "../" + m.folderName() + "/./" + name
	}
	return m.folderFD, name
}

func (m *model) move() {
	moves := []func(){m.stat, m.rename, m.unlink, m.renameFolder, m.useShared}
	if len(m.handles) < mostHandles {
		moves = append(moves, m.open, m.open, m.open)
	}
	if len(m.handles) > 0 {
		moves = append(moves, m.read, m.read, m.read, m.write, m.write, m.write, m.seek, m.truncate, m.copy, m.duplicate, m.close, m.close)
	}
	moves[m.random.IntN(len(moves))]()
}

// lookUp expects a call to fail if the file is missing.
func (m *model) lookUp(op, call, name string) *event {
	e := m.expect(op, call, m.path(name))
	if m.files[name] == nil {
		e.fails(unix.ENOENT)
	}
	return e
}

func (m *model) open() {
	name, flags := m.anyName(), unix.O_RDWR
	for _, flag := range []int{unix.O_CREAT, unix.O_CREAT, unix.O_TRUNC, unix.O_APPEND} {
		if m.oneIn(3) {
			flags |= flag
		}
	}
	if flags&unix.O_CREAT != 0 && m.files[name] == nil {
		m.files[name] = &modelFile{name: name}
	}
	dirfd, text := m.spell(name)
	fd := m.lookUp("open", "openat", name).returns(unix.Openat(dirfd, text, flags, 0o644))
	if file := m.files[name]; file != nil {
		if flags&unix.O_TRUNC != 0 {
			file.size = 0
		}
		m.handles = append(m.handles, modelHandle{&description{modelFile: file, appends: flags&unix.O_APPEND != 0}, fd})
	}
}

func (m *model) close() {
	i := m.random.IntN(len(m.handles))
	h := m.handles[i]
	if m.oneIn(4) {
		m.expect("close", "close_range", m.path(h.name)).done(unix.CloseRange(uint(h.fd), uint(h.fd), 0))
	} else {
		m.expect("close", "close", m.path(h.name)).done(unix.Close(h.fd))
	}
	m.handles = slices.Delete(m.handles, i, i+1)
}

func (m *model) duplicate() {
	h, victim := m.anyHandle(), &m.handles[m.random.IntN(len(m.handles))]
	switch {
	case victim.fd != h.fd:
		m.expect("close", "dup3", m.path(victim.name)).done(unix.Dup3(h.fd, victim.fd, 0))
		victim.description = h.description
	case len(m.handles) < mostHandles:
		m.handles = append(m.handles, modelHandle{h.description, must(unix.Dup(h.fd))})
	}
}

func (f *modelFile) available(offset, size int64) int64 { return max(0, min(size, f.size-offset)) }

func (f *modelFile) extend(offset, size int64) {
	if size > 0 {
		f.size = max(f.size, offset+size)
	}
}

func halves(size int64) [][]byte { return vector(int(size/2), int(size-size/2)) }

func (m *model) read() {
	h, size := m.anyHandle(), m.anySize()
	reading := func(call string, offset int64) *event {
		return m.expect("read", call, m.path(h.name)).at(offset).size(size).moves(h.available(offset, size))
	}
	switch offset := m.anyOffset(h.modelFile); m.random.IntN(4) {
	case 0:
		h.position += int64(reading("read", h.position).returns(unix.Read(h.fd, make([]byte, size))))
	case 1:
		h.position += int64(reading("readv", h.position).returns(unix.Readv(h.fd, halves(size))))
	case 2:
		reading("pread64", offset).returns(unix.Pread(h.fd, make([]byte, size), offset))
	case 3:
		reading("preadv", offset).returns(unix.Preadv(h.fd, halves(size), offset))
	}
}

func (m *model) write() {
	h, size := m.anyHandle(), m.anySize()
	// writing returns where the write ends.
	writing := func(call string, offset int64) (*event, int64) {
		if h.appends {
			offset = h.size
		}
		h.extend(offset, size)
		return m.expect("write", call, m.path(h.name)).whole(offset, size), offset + size
	}
	var e *event
	switch offset := m.anyOffset(h.modelFile); m.random.IntN(4) {
	case 0:
		e, h.position = writing("write", h.position)
		e.returns(unix.Write(h.fd, make([]byte, size)))
	case 1:
		e, h.position = writing("writev", h.position)
		e.returns(unix.Writev(h.fd, halves(size)))
	case 2:
		e, _ = writing("pwrite64", offset)
		e.returns(unix.Pwrite(h.fd, make([]byte, size), offset))
	case 3:
		e, _ = writing("pwritev", offset)
		e.returns(unix.Pwritev(h.fd, halves(size), offset))
	}
}

func (m *model) copy() {
	from, to, size := m.anyHandle(), m.anyHandle(), m.anySize()
	if from.modelFile == to.modelFile || to.appends {
		return
	}
	// Each end is at its position, which then moves, or at an offset of the call's own.
	end := func(h modelHandle) (place, argument *int64) {
		if m.oneIn(2) {
			return &h.position, nil
		}
		offset := m.anyOffset(h.modelFile)
		return new(offset), &offset
	}
	source, sourceArgument := end(from)
	target, targetArgument := end(to)
	moved := from.available(*source, size)
	m.expect("copy", "copy_file_range", m.path(from.name)).to(m.path(to.name)).at(*source).landsAt(*target).size(size).moves(moved).
		returns(unix.CopyFileRange(from.fd, sourceArgument, to.fd, targetArgument, int(size), 0))
	to.extend(*target, moved)
	*source += moved
	*target += moved
}

func (m *model) seek() {
	h, whence := m.anyHandle(), m.random.IntN(3)
	base := []int64{io.SeekStart: 0, io.SeekCurrent: h.position, io.SeekEnd: h.size}[whence]
	h.position = m.anyOffset(h.modelFile)
	reached, err := unix.Seek(h.fd, h.position-base, whence)
	m.expect("seek", "lseek", m.path(h.name)).at(h.position).done(err)
	if reached != h.position {
		fail("lseek reached %d, not %d", reached, h.position)
	}
}

func (m *model) truncate() {
	h := m.anyHandle()
	h.size = m.anyOffset(h.modelFile)
	m.expect("truncate", "ftruncate", m.path(h.name)).size(h.size).done(unix.Ftruncate(h.fd, h.size))
}

func (m *model) stat() {
	var stat unix.Statx_t
	name := m.anyName()
	dirfd, text := m.spell(name)
	m.lookUp("stat", "statx", name).done(unix.Statx(dirfd, text, 0, unix.STATX_SIZE, &stat))
	if file := m.files[name]; file != nil && int64(stat.Size) != file.size {
		fail("%s has %d bytes, not %d", m.path(name), stat.Size, file.size)
	}
}

func (m *model) rename() {
	from, to := m.anyName(), m.anyName()
	fromFD, fromText := m.spell(from)
	toFD, toText := m.spell(to)
	m.lookUp("rename", "renameat", from).to(m.path(to)).done(unix.Renameat(fromFD, fromText, toFD, toText))
	if file := m.files[from]; file != nil {
		delete(m.files, from)
		file.name, m.files[to] = to, file
	}
}

func (m *model) unlink() {
	name := m.anyName()
	dirfd, text := m.spell(name)
	m.lookUp("unlink", "unlinkat", name).done(unix.Unlinkat(dirfd, text, 0))
	delete(m.files, name)
}

func (m *model) renameFolder() {
	if !m.oneIn(4) {
		return
	}
	from := m.folder()
	m.renames++
	m.expect("rename", "renameat", from).to(m.folder()).done(unix.Renameat(cwd, from, cwd, m.folderName()))
}

func (m *model) useShared() {
	path, size := m.dir+"/shared", m.anySize()
	offset := m.random.Int64N(sharedSize - size)
	fd := m.expect("open", "openat", path).returns(unix.Openat(cwd, "shared", unix.O_RDWR, 0))
	m.expect("read", "read", path).whole(0, size).returns(unix.Read(fd, make([]byte, size)))
	m.expect("write", "pwrite64", path).whole(offset, size).returns(unix.Pwrite(fd, make([]byte, size), offset))
	m.expect("close", "close", path).done(unix.Close(fd))
}
