// Package writer owns the logs: it resolves call sites, encodes, enforces max=, writes the files and prints live lines.
//
// Root never opens a user's path, so all that happens in a process that runs as the job's user. [Start], [Process] and
// [Log] are the daemon's side, and [Serve] is that process.
package writer

import (
	"fmt"
	"io"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/logfile"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Command is the hidden subcommand that must call Serve.
const Command = "writer"

// The process reads a setup and then requests on its standard input, and inherits these descriptors.
const (
	rootDescriptor = 3 // the job's root folder
	// A socket of packets, each a task's number in decimal with that task's standard output and error.
	outputsDescriptor  = 4
	lookupsDescriptor  = 5 // a socket of packets: see lookups.go
	progressDescriptor = 6 // a state.Progress, if the setup says so
)

// User is the account that the process runs as.
type User struct {
	UID, GID int
	Groups   []int
}

type setup struct {
	Config
	HasProgress bool
}

// request asks one thing of the writer. The fields that are set say which.
type request struct {
	Task       int
	Path       string // open the task's log here
	Settings   *collector.LogSettings
	Batch      *batch                // write these events or totals
	Footer     *tracelog.Footer      // write this instead
	Checkpoint *collector.Checkpoint // record this in the progress file
	Striped    *tracelog.File        // look up this file's layout, for the footer
	Last       bool                  // the step has ended, so no other writer will continue the logs
	CatchUp    bool                  // answer once all earlier requests are done
}

// progressRecord is a log's record in the progress file. It is saved state: see package state.
type progressRecord struct {
	File       fileRecord
	Position   logfile.Position
	Checkpoint collector.Checkpoint
}

// The process answers with lines: one of these words, a space, and a quoted text.
const (
	replyProblem = "problem"
	replyCapped  = "capped" // the task whose log has reached its cap
	replyReport  = "report" // a line of the summary
	replyDone    = "done"   // all is written and closed

	replyCaughtUp = "caught-up"
	replyReleased = "released" // the tasks' output is closed, because the daemon has closed its socket
)

// maxReply keeps a line, even quoted, within the longest line that readReplies accepts.
const maxReply = 15 << 10

func reply(w io.Writer, word, text string) {
	if len(text) > maxReply {
		text = text[:maxReply/2] + "..." + text[len(text)-maxReply/2:] // keep the end, which names the cause
	}
	// If the daemon is gone there is nobody to tell, and the logs are still worth closing.
	_, _ = fmt.Fprintf(w, "%s %q\n", word, text)
}
