package writer

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// A writer that falls this far behind is offered no more events; twice as far, and it is given up.
const queueLimit = 64 << 20

// Process is a running writer. Nothing but Close waits for it.
type Process struct {
	cmd   *exec.Cmd
	ended chan struct{}
	err   error // valid after ended

	mu      sync.Mutex
	changed *sync.Cond
	queue   []request
	queued  int // bytes
	logs    int
	closed  bool
	overrun bool
}

// Start starts a writer for a user whose root folder is root. Relative paths start from workDir.
func Start(user User, root *os.File, workDir string) (*Process, error) {
	// This name survives an upgrade that replaces the file.
	cmd := exec.Command("/proc/self/exe", Command)
	cmd.Args[0], cmd.Dir, cmd.Env = "iotrace", "/", []string{"GOMAXPROCS=1"}
	cmd.ExtraFiles = []*os.File{root}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting the log writer: %w", err)
	}
	p := &Process{cmd: cmd, ended: make(chan struct{})}
	p.changed = sync.NewCond(&p.mu)
	go p.feed(requests, setup{user, workDir})
	go p.await(replies)
	return p, nil
}

func (p *Process) feed(pipe io.WriteCloser, s setup) {
	defer pipe.Close()
	encoder := gob.NewEncoder(pipe)
	// If the process is gone, await tells why, and the queue is still emptied.
	_ = encoder.Encode(s)
	for {
		p.mu.Lock()
		for len(p.queue) == 0 && !p.closed {
			p.changed.Wait()
		}
		batch := p.queue
		p.queue = nil
		p.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for i := range batch {
			_ = encoder.Encode(&batch[i])
			p.mu.Lock()
			p.queued -= len(batch[i].Data)
			p.mu.Unlock()
			batch[i].Data = nil
		}
	}
}

// await keeps the first problem. The process is the user's, so what it says is bounded and goes only to the user.
func (p *Process) await(replies io.Reader) {
	var first string
	problems, done := 0, false
	for lines := bufio.NewScanner(replies); lines.Scan(); {
		if done = lines.Text() == doneLine; !done {
			if problems++; problems == 1 {
				first = lines.Text()
			}
		}
	}
	err := p.cmd.Wait()
	switch {
	case problems > 1:
		p.err = fmt.Errorf("%s (and %d more)", first, problems-1)
	case problems == 1:
		p.err = errors.New(first)
	case !done:
		p.err = fmt.Errorf("the logs are unfinished: their writer ended early (%w)", err)
	}
	close(p.ended)
}

func (p *Process) enqueue(r request, limit int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.queued > limit {
		return false
	}
	p.queue = append(p.queue, r)
	p.queued += len(r.Data)
	p.changed.Signal()
	return true
}

// put queues what may not be left out. If there is no room, the logs end here rather than go on with a hole.
func (p *Process) put(r request) {
	if !p.enqueue(r, 2*queueLimit) {
		p.stop(true)
	}
}

func (p *Process) stop(overrun bool) (overran bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.overrun = p.overrun || overrun && !p.closed
	p.closed = true
	p.changed.Signal()
	return p.overrun
}

// Log is a file that the writer makes.
type Log struct {
	process *Process
	id      int
}

// Create has the writer make a log at path or, if that exists, beside it.
func (p *Process) Create(path string) *Log {
	p.mu.Lock()
	p.logs++
	log := &Log{p, p.logs}
	p.mu.Unlock()
	p.put(request{Log: log.id, Path: path})
	return log
}

// Offer appends a frame unless the writer is too far behind.
func (l *Log) Offer(frame []byte) bool {
	return l.process.enqueue(request{Log: l.id, Data: frame}, queueLimit)
}

// Put appends a frame.
func (l *Log) Put(frame []byte) { l.process.put(request{Log: l.id, Data: frame}) }

// Close waits until all is written, and returns what went wrong in words for the user. A writer that takes longer
// than patience is killed.
func (p *Process) Close(patience time.Duration) error {
	overran := p.stop(false)
	select {
	case <-p.ended:
	case <-time.After(patience):
		_ = p.cmd.Process.Kill()
		return fmt.Errorf("the logs are unfinished: their writer was not done after %v; its file system hangs, or it was stopped", patience)
	}
	if p.err == nil && overran {
		return errors.New("the logs are unfinished: their file system was too slow")
	}
	return p.err
}
