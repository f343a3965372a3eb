package loader

import (
	"bytes"
	"runtime"
	"time"
	"unsafe"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// NameID stands for a path within a task. Zero is none. It derives from kernel addresses: keep it out of logs.
type NameID uint64

// Pseudo reports whether the name is of a pipe, socket or device, or lies under /proc or /sys.
func (id NameID) Pseudo() bool { return id&1 != 0 }

// Event is an operation as the kernel reports it. Its files are given as NameIDs, which a [Name] record explains, and
// its Start is on the monotonic clock.
type Event struct {
	tracelog.Event
	Task        TaskID
	Name, Name2 NameID
	// StackID is the ID of a [Stack] that was sent earlier, or zero.
	StackID uint64
	// Unkept means that the options filter the event out. It was sent for a notice, and counts only in the totals.
	Unkept bool
}

// Tally is a counter: the sums of one operation on one file, for calls that were aggregated in the kernel instead of
// being sent as events. Add it to the events to get exact totals.
type Tally struct {
	Task TaskID
	Name NameID
	Op   tracelog.Op
	Rank int32
	tracelog.Counts
}

// Name says what a NameID stands for. It precedes the id's first use in the same ring, unless the ring was full.
type Name struct {
	Task TaskID
	ID   NameID
	// Text is a call's argument, relative to Base if that is not zero. With Walked it is the components of a file's
	// path instead: leaf first, each ended by NUL, the first BelowMount of them below the mount point.
	Text        []byte
	Base        NameID
	Walked      bool
	BelowMount  int
	Cut         bool
	OutsideRoot bool
	Internal    bool // on a mount that no process sees, such as that of pipes
	FSType      []byte
	FileID      tracelog.FileID
	Kind        tracelog.FileKind
	Subtype     []byte // "daos" in fuse.daos
	BlockSize   uint32
	// Mounts is the id of the Mounts that the path is in, or zero where the task has its launcher's root.
	Mounts NameID
	// OpenedAs is, with Walked, the argument of the open that made the kernel send this name, or zero.
	OpenedAs NameID
	// Tentative marks the argument of an open that has only begun. If that succeeds, its event has another name.
	Tentative bool
}

// Place says where the root of a mount, or a file, lies in its file system. Its paths are in the form of a walked
// [Name]'s Text.
type Place struct {
	Task  TaskID
	ID    NameID
	Point []byte // where it is mounted
	Tree  uint64 // equal for places in one file system, or zero if that is not known. Keep it out of logs.
	Path  []byte // from the top of the file system
	Inode uint64
}

// Layer returns the ID of the [Place] of the real file behind this name, when the name is on an overlay file system.
// That Place is sent before any [Stack] that uses the name.
func (id NameID) Layer() NameID { return ^id }

// Mounts is a mount table: the IDs of the Places of a container thread's mounts, and then of its launcher's mounts.
// Parents come before their children.
type Mounts struct {
	Task   TaskID
	ID     NameID
	Places []NameID
	Inside int // how many are the thread's
}

// Stack is the words of a stack that may be return addresses or frame pointers.
type Stack struct {
	Task  TaskID
	ID    uint64
	Words []StackWord
}

// StackWord is an address of code at Offset in the file Name. Without a name, it is a frame pointer to the slot Offset.
type StackWord struct {
	Name   NameID
	Offset uint32
	Slot   uint32 // bytes above the stack pointer; from 1<<20 on, the program counter, frame pointer and link register
}

// Sink receives the records of one ring, from one goroutine. Its arguments are valid only during the call.
type Sink interface {
	Events([]Event)
	Name(*Name)
	Tally(*Tally)
	Stack(*Stack)
}

// MountSink is a Sink that also receives mount tables, from which a container's paths can be translated to the host's.
type MountSink interface {
	Sink
	Place(*Place)
	Mounts(*Mounts)
}

// decoder reuses its values, so that no frequent record allocates.
type decoder struct {
	sink    Sink
	events  [len(baseBatch{}.Events)]Event
	name    Name
	stack   Stack
	counter Tally
}

const (
	unkeptFlag   = 1 << 15
	eventSize    = int(unsafe.Sizeof(baseEvent{}))
	nameHeadSize = int(unsafe.Sizeof(baseNameHead{}))
)

func (d *decoder) decode(record []byte) {
	head := unsafe.Pointer(unsafe.SliceData(record))
	switch baseRecordType(record[0]) {
	case baseRecordTypeRECORD_EVENT:
		decodeEvent(&d.events[0], (*baseEvent)(head))
		if len(record) > eventSize {
			d.events[0].Text = string(bytes.TrimSuffix(record[eventSize:], []byte{0}))
		}
		d.sink.Events(d.events[:1])
	case baseRecordTypeRECORD_BATCH:
		batch := (*baseBatch)(head)
		for i := range batch.Count {
			decodeEvent(&d.events[i], &batch.Events[i])
		}
		d.sink.Events(d.events[:batch.Count])
	case baseRecordTypeRECORD_NAME:
		d.name = decodeName((*baseNameHead)(head), record[nameHeadSize:])
		d.sink.Name(&d.name)
	case baseRecordTypeRECORD_STACK:
		raw := (*baseStackRecord)(head)
		d.stack = Stack{Task: TaskID(raw.Task), ID: raw.Id, Words: d.stack.Words[:0]}
		for _, w := range raw.Words[:raw.Count] {
			d.stack.Words = append(d.stack.Words, StackWord{NameID(w.Name), w.Offset, w.Slot})
		}
		d.sink.Stack(&d.stack)
	case baseRecordTypeRECORD_PLACE:
		if sink, ok := d.sink.(MountSink); ok {
			sink.Place(decodePlace((*baseNameHead)(head), record[nameHeadSize:]))
		}
	case baseRecordTypeRECORD_MOUNTS:
		if sink, ok := d.sink.(MountSink); ok {
			sink.Mounts(decodeMounts(record))
		}
	case baseRecordTypeRECORD_FILE_COUNTER:
		raw := (*baseFileCounter)(head)
		d.counter = decodeCounter(&raw.Key, &raw.Counts)
		d.sink.Tally(&d.counter)
	}
}

func decodeEvent(e *Event, raw *baseEvent) {
	e.Task, e.Name, e.Name2 = TaskID(raw.Origin.Task), NameID(raw.Name), NameID(raw.Name2)
	e.Start, e.Duration = int64(raw.Start), time.Duration(raw.Duration)
	e.PID, e.TID, e.Rank = int32(raw.Origin.Pid), int32(raw.Origin.Tid), raw.Origin.Rank
	e.Op, e.Call = tracelog.Op(raw.Op), tracelog.Call(raw.Call)
	e.Errno, e.Flags = tracelog.Errno(raw.Error), tracelog.EventFlags(raw.Flags&^unkeptFlag)
	e.Unkept = raw.Flags&unkeptFlag != 0
	e.Offset, e.Offset2, e.Size, e.Bytes, e.Storage, e.Arg = raw.Offset, raw.Offset2, raw.Size, raw.Bytes, raw.Storage, raw.Arg
	// The value is reused, and a sink fills these in.
	e.File, e.File2, e.Stack = nil, nil, nil
	e.Text, e.StackID = "", raw.Stack
	if runtime.GOARCH == "arm64" && e.Op == tracelog.OpOpen && e.Arg != tracelog.None {
		e.Arg = portableOpenFlags(e.Arg)
	}
}

// portableOpenFlags moves the four flags that Arm numbers differently to where logs have them, as on x86.
func portableOpenFlags(arm int64) int64 {
	const directoryAndNofollow, directAndLargefile = 0o140000, 0o600000
	return arm&^(directoryAndNofollow|directAndLargefile) | arm&directoryAndNofollow<<2 | arm&directAndLargefile>>2
}

func decodeName(raw *baseNameHead, text []byte) Name {
	flags := baseNameFlag(raw.Flags)
	fsType, _, _ := bytes.Cut(raw.Fstype[:], []byte{0})
	subtype, _, _ := bytes.Cut(raw.Subtype[:], []byte{0})
	name := Name{
		Task: TaskID(raw.Task), ID: NameID(raw.Name), Text: text, Base: NameID(raw.Base),
		Walked: flags&baseNameFlagNAME_WALKED != 0, BelowMount: int(raw.BelowMount),
		Cut:         flags&baseNameFlagNAME_CUT != 0,
		OutsideRoot: flags&baseNameFlagNAME_OUTSIDE_ROOT != 0,
		Internal:    flags&baseNameFlagNAME_INTERNAL != 0,
		Tentative:   flags&baseNameFlagNAME_TENTATIVE != 0,
		FSType:      fsType, Kind: tracelog.FileKind(raw.Kind),
		FileID:  tracelog.FileID{Device: raw.Device, Generation: raw.Generation, Inode: raw.Inode},
		Subtype: subtype, BlockSize: raw.BlockSize, Mounts: NameID(raw.Mounts),
	}
	if name.Walked {
		name.Base, name.OpenedAs = 0, name.Base
	}
	return name
}

func decodePlace(raw *baseNameHead, text []byte) *Place {
	point, path := text[:raw.BelowMount], text[raw.BelowMount:]
	// The top of a file system has a name too, which is no part of a path.
	path = path[:bytes.LastIndexByte(bytes.TrimSuffix(path, []byte{0}), 0)+1]
	return &Place{Task: TaskID(raw.Task), ID: NameID(raw.Name), Point: point, Tree: raw.Base, Path: path, Inode: raw.Inode}
}

func decodeMounts(record []byte) *Mounts {
	var raw baseMountTable
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&raw)), unsafe.Sizeof(raw)), record)
	m := &Mounts{Task: TaskID(raw.Task), ID: NameID(raw.Id), Inside: int(raw.Inside)}
	for _, id := range raw.Mounts[:raw.Count] {
		m.Places = append(m.Places, NameID(id))
	}
	return m
}

func decodeCounter(key *baseFileCounterKey, c *baseCounts) Tally {
	return Tally{
		Task: TaskID(key.Task), Name: NameID(key.Name), Op: tracelog.Op(key.Op), Rank: key.Rank,
		Counts: tracelog.Counts{
			Calls: int64(c.Calls), Errors: int64(c.Errors), Bytes: int64(c.Bytes), Storage: int64(c.Storage), Time: time.Duration(c.Time),
		},
	}
}
