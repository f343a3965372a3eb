package tracelog

import (
	"strings"
	"time"
)

// None stands in a numeric field that does not apply to an event, or is not known.
const None = -1

// Tick is the resolution at which a log stores times.
const Tick = 10 * time.Nanosecond

// Event is one operation of one thread.
type Event struct {
	Start    int64 // nanoseconds since the Unix epoch
	Duration time.Duration
	PID, TID int32
	Rank     int32 // from the launcher's environment, or None
	Op       Op
	Call     Call
	Errno    Errno // zero on success
	Flags    EventFlags

	File  *File // nil when the operation names no file
	File2 *File // the target of a rename, link or copy

	Offset  int64 // where in File, or None; after a seek, the new position
	Offset2 int64 // where in File2, or None
	Size    int64 // bytes asked for, or None
	Bytes   int64 // bytes moved, or None
	Storage int64 // bytes that a read or fault fetched from storage, read-ahead included, or None

	// Arg depends on Op, and is None where there is nothing to say: the flags of an open, the whence of a seek, the
	// mode of an access or fallocate, the child of a fork, the wait status of an exit, the number of lost events, the
	// kind of a mark.
	Arg int64
	// Text is the command line of an exec, its words separated by NUL, the line of a notice, the text of a mark, or
	// the name of a lifecycle callback.
	Text string
	// Stack is nil unless call sites were recorded.
	Stack *Stack
}

// NewEvent returns an event in which no optional field applies yet.
func NewEvent(op Op, start int64) Event {
	return Event{Op: op, Start: start, Rank: None, Offset: None, Offset2: None, Size: None, Bytes: None, Storage: None, Arg: None}
}

// Time returns the start of the event.
func (e *Event) Time() time.Time { return time.Unix(0, e.Start) }

// The kinds of mark, in an event's Arg.
const (
	MarkText = iota
	MarkPause
	MarkResume
	MarkDump
)

// EventFlags qualify an event.
type EventFlags uint16

// The event flags. Their values are stored in logs and never change.
const (
	// OffsetUncertain means that something else moved the file's position or end during the call.
	OffsetUncertain EventFlags = 1 << iota
	// InFlight marks a call that had not returned when it was logged. Totals do not count it; if it returns, a
	// second event with the same start follows.
	InFlight
	// ResultUnknown marks an asynchronous request whose completion the kernel did not show.
	ResultUnknown
	// Private marks an event of a privileged program, such as a setuid one. It names no file.
	Private
	// TextCut means that Text is only the beginning.
	TextCut
	// Interrupted marks a call that a signal ended before it did anything, and that the kernel may restart.
	Interrupted
	// StreamReady marks a copy between a file and a stream that did not have to wait for the stream's other end.
	StreamReady
	// EndsRank marks the exit of a rank's first process: the one that its launcher gave the rank, not a child of that.
	EndsRank
)

// Errno is a Linux error number, whichever system reads the log.
type Errno uint16

// File is one name of one file.
type File struct {
	Path   string // absolute, as the task sees it; any bytes but NUL
	Mount  string // the mount point, or "" when the call only named a path
	FSType string
	ID     FileID
	Kind   FileKind
	Flags  FileFlags
	// BlockSize is that of the file system, or 0 when it is not known.
	BlockSize uint32 `json:",omitempty"`
	// HostPath is what the file is called outside the task's container, where that differs and is known.
	HostPath string `json:",omitempty"`
	// Layout is set by a [Reader], from the footer. Writers ignore it.
	Layout *Layout `json:"-"`
}

// IsStream reports whether f is a pipe, a socket, a terminal or other character device, an eventfd or the like. Time in
// a call on a stream is spent waiting for its other end, and is not file I/O. f may be nil.
func (f *File) IsStream() bool {
	switch {
	case f == nil:
		return false
	case f.Flags&Stream != 0 || f.Kind == KindPipe || f.Kind == KindSocket:
		return true
	case f.Kind == KindCharacter:
		return !strings.HasSuffix(f.Path, "/ss0") // GPFS's library sends its requests about files to this device
	case f.Path == "" || f.Path[0] == '/':
		return false
	}
	prefix, _, _ := strings.Cut(f.Path, ":")
	return prefix == "pipe" || prefix == "socket" || prefix == "anon_inodefs"
}

// FileID identifies a file on one host through renames and unlinks. It is zero when a call only named a path.
type FileID struct {
	Device     uint32 // major<<20 | minor
	Generation uint32
	Inode      uint64
}

// FileKind is the type in a file's mode: S_IFMT shifted down.
type FileKind uint8

// The kinds of file.
const (
	KindUnknown   FileKind = 0
	KindPipe      FileKind = 1
	KindCharacter FileKind = 2
	KindDirectory FileKind = 4
	KindBlock     FileKind = 6
	KindRegular   FileKind = 8
	KindSymlink   FileKind = 10
	KindSocket    FileKind = 12
)

// FileFlags qualify a path, or what is known of its file.
type FileFlags uint8

// The file flags. Their values are stored in logs and never change.
const (
	// PathCut means that the path was too long or deep: Path holds only a part, with "..." where the rest was.
	PathCut FileFlags = 1 << iota
	// PathLost means that the name was lost on its way from the kernel, and Path is empty.
	PathLost
	// OutsideRoot means that the file lies outside the task's root, so Path starts at the top of its mount tree.
	OutsideRoot
	// StorageUncounted means that this kernel does not count the bytes fetched from storage for the file, though
	// other kernels do for its type of file system.
	StorageUncounted
	// Stream marks a stream whose Kind the log does not hold, as in a line of text. Use [File.IsStream] to ask.
	Stream
)
