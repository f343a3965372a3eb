package tracelog

import (
	"strconv"
	"time"
)

// Header says whose log this is and how it was captured.
type Header struct {
	Job     string
	JobName string
	Step    string // a number, "batch" or "interactive"
	Task    int    // global within the step
	Tasks   int    // how many tasks the step has on all nodes
	Host    string // short name
	User    string
	UID     int
	Command []string
	WorkDir string
	Flags   string // the capture flags in force, in canonical form
	Tracer  string // iotrace's version
	Kernel  string
	Arch    string
	Probes  []string // the groups of kernel probes that were attached
	Mounts  []Mount
	Clock   Clock
	// Attempt counts how often Slurm had requeued or restarted the job before this run.
	Attempt int `json:",omitempty"`
	// ArrayJob and ArrayTask are empty unless the job is an element of an array.
	ArrayJob, ArrayTask string `json:",omitempty"`
}

// Label returns the task's name in every output.
func (h *Header) Label() string { return "iotrace-" + strconv.Itoa(h.Task) + "@" + h.Host }

// Mount is a file system that the task could see when it started.
type Mount struct {
	Point, FSType, Source string
}

// Clock is one moment at the task's start, on the wall clock and on the kernel's monotonic clock, which times every event.
type Clock struct {
	Wall      int64 // nanoseconds since the Unix epoch
	Monotonic int64
}

// Footer ends a finished log.
type Footer struct {
	End        int64 // when the task ended, in nanoseconds since the Unix epoch
	Exit       *Exit // nil when nobody saw the task end
	Events     int64 // events in the log's chunks
	Losses     Losses
	BlindSpots []BlindSpot
	// Layouts describe the striping of some of the files on which the task moved much data.
	Layouts []Layout `json:",omitempty"`
	// Links say where the symbolic links lead that lay in the paths which the task's calls named.
	Links []Link `json:",omitempty"`
	Outline
}

// MaxLinks is the most links that a footer holds.
const MaxLinks = 1 << 16

// Link says that the folder or file which a task named as Path is Target once all symbolic links are resolved. So is
// everything below it, unless a Link with a longer Path applies. Both paths are absolute, as the task sees them.
type Link struct {
	Path, Target string
}

// Exit is how a task's first process ended.
type Exit struct {
	Code   int // when Signal is zero
	Signal int // Linux's number
}

// Losses count what the tracer could not record.
type Losses struct {
	Events          int64 // events that were dropped; they are in the totals, and in "lost" events
	Unattributed    int64 // operations that are in the task's totals but in no file's
	UntracedThreads int64 // threads that the kernel had no room to follow
	Unobserved      int64 // operations that are not even in the totals; an upper bound
}

// Any reports whether anything was lost.
func (l Losses) Any() bool { return l != Losses{} }

// BlindSpot is something the task did that this kernel, or this capture, could not show.
type BlindSpot struct {
	ID      string // stable, such as "page-faults"
	Message string
	Count   int64 // how often the task did it
}

// Total sums one operation of one rank on one file, whether or not its events were kept.
// A copy counts as a read of its source and a write of its target, with the time divided as by [Event.SplitCopy].
type Total struct {
	File *File // nil for operations on no file, and for those in Losses.Unattributed
	Op   Op
	Rank int32 // or None
	Counts
}

// Counts are the sums in a Total.
type Counts struct {
	Calls   int64
	Errors  int64
	Bytes   int64
	Storage int64
	Time    time.Duration
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Calls += other.Calls
	c.Errors += other.Errors
	c.Bytes += other.Bytes
	c.Storage += other.Storage
	c.Time += other.Time
}
