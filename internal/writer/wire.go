// Package writer creates logs with the rights of a job's user. Root never opens a user's path: it starts a process
// that becomes the user, and sends it what to write.
package writer

import (
	"fmt"
	"io"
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
	Path     string // create the log, or with Data, which is then its header, reopen it
	Line     string // print this on the task's standard error
	Bookmark []byte // note this in the Progress
	Last     bool   // the logs are finished, and not just left
	Data     []byte
}

// The process answers with lines: one of these words, a space, and a quoted text.
const (
	replyKeep    = "keep"  // where a folder of path= leads
	replySkip    = "skip"  // likewise for skip=
	replyReady   = "ready" // after the last of those
	replyProblem = "problem"
	replyReport  = "report" // a line of the summary
	replyDone    = "done"   // all is written and closed
)

func reply(w io.Writer, word, text string) {
	// If the daemon is gone there is nobody to tell, and the logs are still worth closing.
	_, _ = fmt.Fprintf(w, "%s %q\n", word, text)
}
