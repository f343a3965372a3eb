package writer

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/node/state"
)

const releaseTimeout = 3 * time.Second

// Config says what a writer is to do.
type Config struct {
	User          User
	WorkDir       string // relative paths start here
	Flags         string // the capture flags
	PrintsNotices bool   // it prints each notice on its task's standard error
}

// Process is the daemon's handle on a running writer. Only LookUp, CatchUp, Close and Leave wait for it.
type Process struct {
	child    *child
	queue    *queue
	pipes    [2]io.Closer
	outputs  *os.File // the socket that carries the tasks' standard output and error
	lookups  *os.File
	prints   atomic.Bool
	progress state.Progress
	onCap    sync.Map // from a task to the function to call, once, when its log reaches the cap

	caughtUp chan struct{} // closed once it has answered CatchUp
	released chan struct{} // closed once it has closed the tasks' output
	ended    chan struct{} // closed once it has exited, and err and report are set
	err      error
	report   []string
}

// Start starts a writer that sees the file systems from the folder root. It takes over progress, and closes it
// when it is done.
func Start(config Config, root *os.File, progress state.Progress) (_ *Process, err error) {
	defer func() {
		if err != nil {
			progress.Close()
		}
	}()
	ours, theirs, outputsErr := socketPair("outputs", 0)
	questions, answers, lookupsErr := socketPair("lookups", unix.SOCK_NONBLOCK)
	defer func() {
		if _, _ = theirs.Close(), answers.Close(); err != nil {
			_, _ = ours.Close(), questions.Close()
		}
	}()
	if err := errors.Join(outputsErr, lookupsErr); err != nil {
		return nil, err
	}
	// The buffer must hold a packet for every task, since the writer receives them only when it first prints a line.
	_ = unix.SetsockoptInt(int(ours.Fd()), unix.SOL_SOCKET, unix.SO_SNDBUFFORCE, 4<<20)
	// /proc/self/exe is still this release after an upgrade has replaced the file.
	cmd := exec.Command("/proc/self/exe", Command)
	cmd.Args[0], cmd.Dir, cmd.Env = "iotrace", "/", []string{"GOMAXPROCS=1"}
	cmd.ExtraFiles = []*os.File{root, theirs, answers, progress.File}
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
		child: adopt(cmd.Process), pipes: [2]io.Closer{requests, replies}, outputs: ours, lookups: questions, queue: newQueue(QueueLimit), progress: progress,
		caughtUp: make(chan struct{}), released: make(chan struct{}), ended: make(chan struct{}),
	}
	p.queue.push(setup{config, progress.File != nil})
	go p.queue.feed(requests)
	go p.readReplies(replies)
	return p, nil
}

// Queued returns the bytes that wait for the writer.
func (p *Process) Queued() int { return int(p.queue.size.Load()) }

// GiveOutput passes on a task's standard output and error.
func (p *Process) GiveOutput(task, stdout, stderr int) error {
	p.prints.Store(true)
	err := unix.Sendmsg(int(p.outputs.Fd()), []byte(strconv.Itoa(task)), unix.UnixRights(stdout, stderr), nil, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	return os.NewSyscallError("passing a task's output to the log writer", err)
}

// CatchUp waits until the writer has done what it was given so far, or the timeout passes. Only the first call waits.
func (p *Process) CatchUp(timeout time.Duration) {
	p.queue.put(&request{CatchUp: true})
	select {
	case <-p.caughtUp:
	case <-p.ended:
	case <-time.After(timeout):
	}
}

// Close waits until all is written, and returns what went wrong in words for the user. A writer that takes longer
// than the timeout is killed.
func (p *Process) Close(timeout time.Duration) error {
	p.queue.put(&request{Last: true})
	return p.Leave(timeout)
}

// Leave is like Close, but for logs that the next daemon's writer will continue.
func (p *Process) Leave(timeout time.Duration) error {
	defer p.outputs.Close()
	_ = p.lookups.Close()
	defer p.progress.Close()
	p.queue.close()
	select {
	case <-p.ended:
	case <-time.After(timeout):
		p.giveUp()
		return fmt.Errorf("the logs are unfinished: their writer was not done after %v; its file system hangs, or it was stopped", timeout)
	}
	if p.err == nil && p.queue.overflowed.Load() {
		return errors.New("the logs are unfinished: their file system was too slow")
	}
	return p.err
}

// giveUp kills a writer. In a hung file system it may survive SIGKILL, so it is first asked to close the tasks' output.
// Otherwise whatever reads that output would wait for ever.
func (p *Process) giveUp() {
	_ = p.outputs.Close()
	if p.prints.Load() {
		p.child.signal(unix.SIGCONT)
		select {
		case <-p.released:
		case <-p.ended:
		case <-time.After(releaseTimeout):
		}
	}
	p.child.abandon()
	for _, pipe := range p.pipes {
		_ = pipe.Close() // ends feed and readReplies
	}
}
