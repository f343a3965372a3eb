package tracelog

import "strconv"

// Op is what an event did, such as a read, whichever [Call] did it.
type Op uint8

// Call is how an operation entered the kernel: a system call such as pread64, io_uring, or a page fault. Its values are
// iotrace's own, not system call numbers. Zero means none.
type Call uint8

// Class is a group by which a capture selects operations. Classes are bits, so a Class can also hold a set of them.
type Class uint8

// The classes. Each Op belongs to one.
const (
	ClassData Class = 1 << iota
	ClassMeta
	ClassSync
	ClassMmap
	ClassProcess
	ClassLifecycle
	// ClassTracer holds iotrace's records about the trace itself: losses, notices and marks. No filter leaves it out.
	ClassTracer
)

// OpKind is what an operation counts as in sums of I/O. Later releases may add kinds, so use [OpKind.IsIO] to decide
// whether to count an operation at all.
type OpKind uint8

// The kinds. bpf/operations.txt gives each Op one of them.
const (
	// OpKindUnknown is the kind of an operation that a later release added. A reader should skip such operations.
	OpKindUnknown OpKind = iota
	// OpKindRead is reads, and page faults on mapped files.
	OpKindRead
	// OpKindWrite is writes.
	OpKindWrite
	// OpKindMeta is every other call on a file, such as open, stat and mmap.
	OpKindMeta
	// OpKindSync is calls that flush data to storage.
	OpKindSync
	// OpKindCopy is calls that both read and write. [Event.SplitCopy] splits them, and totals hold only their sides.
	OpKindCopy
	// OpKindOther is what is not file I/O: forks, execs, exits, Slurm's callbacks and iotrace's own records.
	// A new kind that belongs in no sum of system calls goes after it, where IsIO is false.
	OpKindOther
)

// IsIO reports whether operations of this kind count in sums of file I/O.
func (k OpKind) IsIO() bool { return OpKindRead <= k && k <= OpKindCopy }

type opInfo struct {
	name  string
	class Class
	kind  OpKind
}

// opTable has a row for every value of an Op. The row of an unknown one is zero.
var opTable = func() (table [256]opInfo) {
	copy(table[:], ops[:])
	return table
}()

// String returns the name that every output format uses.
func (o Op) String() string {
	if name := opTable[o].name; name != "" {
		return name
	}
	return "op" + strconv.Itoa(int(o))
}

// Class returns the class of o, or zero for an operation that a later release added.
func (o Op) Class() Class { return opTable[o].class }

// Kind returns what o counts as in sums of I/O.
func (o Op) Kind() OpKind { return opTable[o].kind }

// SplitCopy returns the two sides of an event of [OpKindCopy]: a read of File, and then a write of File2. Each has half
// of the time, unless just one is a stream. Then the stream has all of it or, with [StreamReady], the file has. What
// was fetched from storage goes to the read.
func (e *Event) SplitCopy() (read, write Event) {
	read = *e
	read.Op, read.Duration, read.File2, read.Offset2 = OpRead, e.Duration/2, nil, None
	if fromStream := e.File.IsStream(); fromStream != e.File2.IsStream() {
		read.Duration = e.Duration
		if fromStream == (e.Flags&StreamReady != 0) {
			read.Duration = 0
		}
	}
	write = read
	write.Op, write.File, write.Offset, write.Storage = OpWrite, e.File2, e.Offset2, None
	write.Start, write.Duration = e.Start+int64(read.Duration), e.Duration-read.Duration
	return read, write
}

// String returns the name of the call, or "" for none.
func (c Call) String() string {
	if int(c) < len(callNames) {
		return callNames[c]
	}
	return "call" + strconv.Itoa(int(c))
}
