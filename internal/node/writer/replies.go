package writer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

// maxKept bounds the memory that a writer's replies take. The process runs as the user, and is trusted no more than they.
const maxKept = 128 << 10

// exitTimeout is how long a writer that is done may take to exit.
const exitTimeout = time.Second

// readReplies reads until the process ends. The replies affect only the user's own messages and tasks.
func (p *Process) readReplies(replies io.ReadCloser) {
	var first string
	problems, room, caughtUp, released, done := 0, maxKept, false, false, false
	for lines := bufio.NewScanner(replies); !done && lines.Scan(); {
		word, quoted, _ := strings.Cut(lines.Text(), " ")
		text, _ := strconv.Unquote(quoted)
		text = strings.ReplaceAll(text, "\x00", "")
		room -= len(lines.Bytes())
		switch {
		case word == replyDone:
			done = true
		case word == replyProblem:
			if problems++; problems == 1 {
				first = text
			}
		case word == replyCapped:
			task, _ := strconv.Atoi(text)
			if onCap, first := p.onCap.LoadAndDelete(task); first {
				onCap.(func())()
			}
		case word == replyCaughtUp && !caughtUp:
			caughtUp = true
			close(p.caughtUp)
		case word == replyReleased && !released:
			released = true
			close(p.released)
		case room < 0:
		case word == replyReport:
			p.report = append(p.report, text)
		}
	}
	_ = replies.Close()
	if done {
		// It may be unable to exit, if a lookup hangs in a file system that ignores signals.
		defer time.AfterFunc(exitTimeout, p.child.abandon).Stop()
	}
	ending := p.child.wait()
	switch {
	case problems > 1:
		p.err = fmt.Errorf("%s (and %d more)", first, problems-1)
	case problems == 1:
		p.err = errors.New(first)
	case !done:
		p.err = fmt.Errorf("the logs are unfinished: their writer %s", ending)
	}
	close(p.ended)
}

// Report returns the lines that the writer left for the user, once Close has succeeded.
func (p *Process) Report() []string { return p.report }
