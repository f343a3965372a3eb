// Package writer creates logs with the rights of a job's user. Root never opens a user's path: it starts a process
// that becomes the user, and sends it what to write.
package writer

import (
	"fmt"
	"io"
	"unsafe"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Command is the hidden subcommand that must call Serve.
const Command = "writer"

// The process gets requests on standard input, as gob, and these descriptors.
const (
	rootDescriptor = 3 // the job's root folder
	// A socket of packets, each a task's number in decimal with that task's standard output and error.
	outputsDescriptor  = 4
	progressDescriptor = 5 // a Progress, if the setup says so
)

// User is whom the process becomes.
type User struct {
	UID, GID int
	Groups   []int
}

// setup is the first value sent.
type setup struct {
	User     User
	WorkDir  string
	Flags    string
	Progress bool
}

// request appends the frame in Data to a task's log, unless another field is set.
type request struct {
	Task     int
	Path     string         // create the log, or with Data, which is then its header, reopen it
	Line     string         // print this on the task's standard error
	Bookmark []byte         // note this in the Progress
	Striped  *tracelog.File // look up its layout, for the footer
	Last     bool           // the logs are finished, and not just left
	Data     []byte
}

// size is the memory that r holds while it waits.
func (r *request) size() int {
	return int(unsafe.Sizeof(*r)) + len(r.Path) + len(r.Line) + len(r.Bookmark) + len(r.Data)
}

// The process answers with lines: one of these words, a space, and a quoted text.
const (
	replyKeep    = "keep"  // where a folder of path= leads
	replySkip    = "skip"  // likewise for skip=
	replyReady   = "ready" // after the last of those
	replyProblem = "problem"
	replyReport  = "report" // a line of the summary
	replyDone    = "done"   // all is written and closed

	replyReleased = "released" // the tasks' output is closed, since the daemon has hung up
)

// maxReply keeps a line, even quoted, within what await reads.
const maxReply = 15 << 10

func reply(w io.Writer, word, text string) {
	if len(text) > maxReply {
		text = text[:maxReply/2] + "..." + text[len(text)-maxReply/2:] // a cause comes last
	}
	// If the daemon is gone there is nobody to tell, and the logs are still worth closing.
	_, _ = fmt.Fprintf(w, "%s %q\n", word, text)
}
