package writer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// maxKept bounds what is kept of all that a writer says. The process is the user's, and is trusted no more.
const maxKept = 128 << 10

// await takes the process's replies until it ends. They go only to the user, and into the user's own filters.
func (p *Process) await(replies io.ReadCloser) {
	var first string
	problems, room, ready, released, done := 0, maxKept, false, false, false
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
		case word == replyReady && !ready:
			ready = true
			close(p.ready)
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

// Folders returns those of path= and skip=, made absolute, and also where their symbolic links lead if the writer
// finds that out within patience.
func (p *Process) Folders(patience time.Duration) (keeps, skips []string) {
	for _, folder := range p.flags.Paths {
		keeps = append(keeps, filepath.Clean(Resolve(p.workDir, folder)))
	}
	for _, folder := range p.flags.Skips {
		skips = append(skips, filepath.Clean(Resolve(p.workDir, folder)))
	}
	if len(keeps)+len(skips) == 0 {
		return nil, nil
	}
	select {
	case <-p.ready:
		return append(keeps, p.keeps...), append(skips, p.skips...)
	case <-time.After(patience):
		return keeps, skips
	}
}

// Report returns the lines that the writer left for the user, once Close has succeeded.
func (p *Process) Report() []string { return p.report }
