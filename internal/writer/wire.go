// Package writer creates logs with the rights of a job's user. Root never opens a user's path: it starts a process
// that becomes the user, and sends it what to write.
package writer

// Command is the hidden subcommand that must call Serve.
const Command = "writer"

// The process gets requests on standard input, as gob, and this descriptor of the job's root folder.
const rootDescriptor = 3

// User is whom the process becomes.
type User struct {
	UID, GID int
	Groups   []int
}

// setup is the first value sent.
type setup struct {
	User    User
	WorkDir string
}

// request creates a log when Path is set, and otherwise appends to one.
type request struct {
	Log  int
	Path string
	Data []byte
}

// The process answers with lines that describe problems, and with this one when all is written and closed.
const doneLine = "done"
