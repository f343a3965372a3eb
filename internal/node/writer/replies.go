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

// readReplies reads until the process ends. The replies affect only the user's own messages, filters and tasks.
func (p *Process) readReplies(replies io.ReadCloser) {
	var first string
	problems, room, ready, caughtUp, released, done := 0, maxKept, false, false, false, false
	for lines := bufio.NewScanner(replies); lines.Scan(); {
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
		case word == replyReady && !ready:
			ready = true
			close(p.ready)
		case word == replyCaughtUp && !caughtUp:
			caughtUp = true
			close(p.caughtUp)
		case word == replyReleased && !released:
			released = true
			close(p.released)
		case room < 0:
		case word == replyKeep && !ready:
			p.keeps = append(p.keeps, text)
		case word == replySkip && !ready:
			p.skips = append(p.skips, text)
		case word == replyReport:
			p.report = append(p.report, text)
		}
	}
	_ = replies.Close()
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

// FollowLinks returns where the folders of path= and skip= lead, or nothing if the writer takes longer than timeout.
func (p *Process) FollowLinks(timeout time.Duration) (keeps, skips []string) {
	select {
	case <-p.ready:
		return p.keeps, p.skips
	case <-time.After(timeout):
		return nil, nil
	}
}

// Report returns the lines that the writer left for the user, once Close has succeeded.
func (p *Process) Report() []string { return p.report }
