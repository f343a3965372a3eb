package collector

import "github.com/hpc-iotrace/iotrace/tracelog"

// Log receives one task's events, totals and footer, and owns their format and the cap on their size. Its methods are
// called one at a time while the task is locked, so they must not wait for a file system.
//
// The collector may change a [tracelog.File] after Flush or Put has returned.
type Log interface {
	// Add buffers a copy of an event, and reports whether the buffer is full. stack is nil without the stack option.
	Add(e *tracelog.Event, stack *Stack) (full bool)
	// Flush empties the buffer. Unless force is set, it may drop the events and return false. The collector then counts
	// them as lost.
	Flush(force bool) (taken bool)
	// Put takes a frame of totals or the footer. The footer's Events is left for the log to count.
	Put(frame *tracelog.Frame)
	// Checkpoint asks the log to store c once all that came before is written. It may ignore that if it is never resumed.
	Checkpoint(c Checkpoint)
	// Stored returns the last checkpoint that the log has stored.
	Stored() Checkpoint
	// FindLayout asks for a file's striping to be added to the footer. See [Step.FindsLayouts].
	FindLayout(f tracelog.File)
}

// LogSettings are what a [Log] is opened with.
type LogSettings struct {
	Header *tracelog.Header
	// Cap is the size in bytes from which on the log should drop the events of operations.
	Cap int64
	// NoticeOfCap asks for a notice in the log at that point.
	NoticeOfCap bool
	// OnCap tells the collector that the cap was reached, so that the kernel stops sending events. It locks the task, so
	// a method of the log must not call it directly.
	OnCap func()
}

// Checkpoint says how much of a task a log holds, so that a later process can continue the log from there.
type Checkpoint struct {
	Started, Ended bool  // the log has its header; it has its footer
	Lost           int64 // the events that its lost events stand for
	Accounted      int64 // how many of the events that the kernel kept are in it, counted as lost, or past its cap
	Generation     int64 // how many times it was given totals
	Calls          int64 // in those totals
	Nameless       int64 // of those calls, the ones on files whose names were lost
}

// Stack is the words of a thread's stack that may be return addresses or frame pointers. Turning them into call sites
// means parsing the user's programs, so that is left to a [Log] with the user's rights.
type Stack struct{ Words []StackWord }

// StackWord is an address of code or, if Module is zero, a frame pointer.
type StackWord struct {
	Slot   int // where it was found, as in loader.StackWord
	Module Module
	Offset uint64 // in the module's file; for a frame pointer, the slot that it points to
}

// Module is a program or library that a task has mapped.
type Module struct {
	Path   string // as the task sees it
	Source string // where it can be read from outside the task's container
	Inode  uint64 // of the file at Source
}
