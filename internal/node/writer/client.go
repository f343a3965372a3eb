package writer

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/internal/textlog"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// QueueLimit is how far a writer may fall behind before it is offered no more events. At twice that, it is given up.
const QueueLimit = 64 << 20

const releasePatience = 3 * time.Second

// Process is a running writer. Nothing but Close waits for it.
type Process struct {
	child   *child
	ended   chan struct{}
	pipes   [2]io.Closer
	outputs *os.File
	workDir string
	flags   options.Options

	ready        chan struct{}
	released     chan struct{} // it has closed the tasks' output
	keeps, skips []string      // valid after ready
	err          error         // valid after ended
	report       []string      // likewise

	mu      sync.Mutex
	changed *sync.Cond
	queue   []request
	queued  int // bytes
	closed  bool
	prints  bool // it was given a task's output
	overrun bool
}

// Start starts a writer for a user whose root folder is root. Relative paths start from workDir. progress may be
// nil.
func Start(user User, root *os.File, workDir string, flags options.Options, progress *Progress) (_ *Process, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "outputs"), os.NewFile(uintptr(pair[1]), "outputs")
	defer func() {
		if _ = theirs.Close(); err != nil {
			_ = ours.Close()
		}
	}()
	// The packets of a wide node's tasks wait until the first line is printed.
	_ = unix.SetsockoptInt(pair[0], unix.SOL_SOCKET, unix.SO_SNDBUFFORCE, 4<<20)
	// This name survives an upgrade that replaces the file.
	cmd := exec.Command("/proc/self/exe", Command)
	cmd.Args[0], cmd.Dir, cmd.Env = "iotrace", "/", []string{"GOMAXPROCS=1"}
	cmd.ExtraFiles = []*os.File{root, theirs}
	if progress != nil {
		cmd.ExtraFiles = append(cmd.ExtraFiles, progress.file)
	}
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
	p := &Process{
		child: adopt(cmd.Process), pipes: [2]io.Closer{requests, replies}, outputs: ours, workDir: workDir, flags: flags,
		ready: make(chan struct{}), released: make(chan struct{}), ended: make(chan struct{}),
	}
	p.changed = sync.NewCond(&p.mu)
	go p.feed(requests, setup{user, workDir, flags.String(), progress != nil})
	go p.await(replies)
	return p, nil
}

func (p *Process) feed(pipe io.WriteCloser, s setup) {
	defer pipe.Close()
	encoder := gob.NewEncoder(pipe)
	// If the process is gone, await tells why, and the queue is still emptied.
	err := encoder.Encode(s)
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
			if err == nil {
				err = encoder.Encode(&batch[i])
			}
			p.mu.Lock()
			p.queued -= batch[i].size()
			p.mu.Unlock()
			batch[i] = request{}
		}
	}
}

func (p *Process) enqueue(r request, limit int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.queued > limit {
		return false
	}
	p.queue = append(p.queue, r)
	p.queued += r.size()
	p.changed.Signal()
	return true
}

// put queues what may not be left out. If there is no room, the logs end here rather than go on with a hole.
func (p *Process) put(r request) {
	if !p.enqueue(r, 2*QueueLimit) {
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

// GiveOutput passes on a task's standard output and error.
func (p *Process) GiveOutput(task, stdout, stderr int) error {
	p.mu.Lock()
	p.prints = true
	p.mu.Unlock()
	err := unix.Sendmsg(int(p.outputs.Fd()), []byte(strconv.Itoa(task)), unix.UnixRights(stdout, stderr), nil, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	return os.NewSyscallError("passing a task's output to the log writer", err)
}

// Print has a line printed on a task's standard error, unless the writer is too far behind.
func (p *Process) Print(task int, line string) {
	p.enqueue(request{Task: task, Line: line}, QueueLimit)
}

// Log is a file that the writer makes.
type Log struct {
	process *Process
	task    int
}

// Create has the writer make a task's log at path or, if that exists, beside it.
func (p *Process) Create(task int, path string) *Log {
	p.put(request{Task: task, Path: path})
	return &Log{p, task}
}

// Resume is Create for a log that an earlier writer may have begun. The log goes on from its last bookmark.
func (p *Process) Resume(path string, h *tracelog.Header) *Log {
	p.put(request{Task: h.Task, Path: path, Data: tracelog.AppendHeader(nil, h)})
	return &Log{p, h.Task}
}

// Reached has the writer note a bookmark once it has written the frames so far.
func (l *Log) Reached(bookmark []byte) { l.process.put(request{Task: l.task, Bookmark: bookmark}) }

// Offer appends a frame unless the writer is too far behind.
func (l *Log) Offer(frame []byte) bool {
	return l.process.enqueue(request{Task: l.task, Data: frame}, QueueLimit)
}

// Put appends a frame.
func (l *Log) Put(frame []byte) { l.process.put(request{Task: l.task, Data: frame}) }

// FindLayout has the writer add a file's layout to the footer.
func (l *Log) FindLayout(f tracelog.File) { l.process.put(request{Task: l.task, Striped: &f}) }

// Measurer returns a function that gives the size of an event in a log of text, or nil if the log is binary.
func (l *Log) Measurer(h *tracelog.Header) func(*tracelog.Event) int {
	format, ok := textFormats[l.process.flags.Format]
	if !ok {
		return nil
	}
	return textlog.Measurer(format, h)
}

// Close waits until all is written, and returns what went wrong in words for the user. A writer that takes longer
// than patience is killed.
func (p *Process) Close(patience time.Duration) error {
	p.put(request{Last: true})
	return p.Leave(patience)
}

// Leave is Close for logs that another writer is to carry on.
func (p *Process) Leave(patience time.Duration) error {
	defer p.outputs.Close()
	overran := p.stop(false)
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.giveUp()
		return fmt.Errorf("the logs are unfinished: their writer was not done after %v; its file system hangs, or it was stopped", patience)
	}
	if p.err == nil && overran {
		return errors.New("the logs are unfinished: their file system was too slow")
	}
	return p.err
}

// giveUp keeps nothing of a writer but its process id. In a hung file system it may outlast SIGKILL, so it is first
// asked to close the tasks' output, whose readers would otherwise wait for ever.
func (p *Process) giveUp() {
	_ = p.outputs.Close()
	p.mu.Lock()
	prints := p.prints
	p.mu.Unlock()
	if prints {
		p.child.signal(unix.SIGCONT)
		select {
		case <-p.released:
		case <-p.ended:
		case <-time.After(releasePatience):
		}
	}
	p.child.abandon()
	for _, pipe := range p.pipes {
		_ = pipe.Close() // ends feed and await
	}
}
