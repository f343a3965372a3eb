package writer

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

type stream int

const (
	toStdout stream = iota
	toStderr
)

const (
	// A write to a pipe of up to this many bytes is never mixed with the job's own.
	atomicWrite = 4096
	printLimit  = 64 << 20
	// printTimeout is how long the end of a step waits for the job's output to take the lines.
	printTimeout = 10 * time.Second
	// hangUpGrace leaves time to print the last lines after the daemon has died.
	hangUpGrace = 250 * time.Millisecond
)

type printout struct {
	to    *os.File
	lines []byte
}

// printer writes lines on the tasks' own output. That can block, so it has its own goroutine and queue.
type printer struct {
	mu       sync.Mutex
	outputs  map[int][2]*os.File // by task and stream
	released bool

	queue     chan printout
	waiting   atomic.Int64 // bytes
	unprinted atomic.Int64 // lines
	done      chan struct{}
}

func startPrinter() *printer {
	p := &printer{outputs: map[int][2]*os.File{}, queue: make(chan printout, 1<<14), done: make(chan struct{})}
	go func() {
		defer close(p.done)
		for next := range p.queue {
			p.write(next)
			p.waiting.Add(-int64(len(next.lines)))
		}
	}()
	return p
}

func countLines(text []byte) int64 { return int64(bytes.Count(text, []byte("\n"))) }

func (p *printer) write(next printout) {
	for lines := next.lines; len(lines) > 0; {
		size := bytes.LastIndexByte(lines[:min(len(lines), atomicWrite)], '\n') + 1
		if size == 0 {
			size = bytes.IndexByte(lines, '\n') + 1
		}
		if _, err := next.to.Write(lines[:size]); err != nil {
			return
		}
		p.unprinted.Add(-countLines(lines[:size]))
		lines = lines[size:]
	}
}

// print queues complete lines. The caller must not change them afterwards.
func (p *printer) print(task int, to stream, lines []byte) {
	if len(lines) == 0 {
		return
	}
	p.unprinted.Add(countLines(lines))
	p.mu.Lock()
	defer p.mu.Unlock()
	// The descriptors are sent before the task starts, so they are there by its first line.
	for more := !p.released; more && p.outputs[task][to] == nil; {
		more = p.receive()
	}
	if f := p.outputs[task][to]; f != nil && p.waiting.Load() < printLimit && len(p.queue) < cap(p.queue) {
		p.waiting.Add(int64(len(lines)))
		p.queue <- printout{f, lines}
	}
}

// receive takes one task's descriptors from the socket, and reports whether any were there.
func (p *printer) receive() bool {
	number, extra := make([]byte, 32), make([]byte, unix.CmsgSpace(8))
	n, extraSize, _, _, err := unix.Recvmsg(outputsDescriptor, number, extra, unix.MSG_DONTWAIT)
	if err != nil || n == 0 {
		return false
	}
	task, _ := strconv.Atoi(string(number[:n]))
	if messages, _ := unix.ParseSocketControlMessage(extra[:extraSize]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 2 {
			p.outputs[task] = [2]*os.File{os.NewFile(uintptr(fds[0]), "stdout"), os.NewFile(uintptr(fds[1]), "stderr")}
		}
	}
	return true
}

// releaseOnHangUp closes the tasks' output once the daemon no longer waits for this process, which may be stuck.
func (p *printer) releaseOnHangUp() {
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: outputsDescriptor}}, -1); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	time.Sleep(hangUpGrace)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.released = true
	_ = unix.Close(outputsDescriptor) // with the descriptors that wait in it
	for _, files := range p.outputs {
		_, _ = files[toStdout].Close(), files[toStderr].Close()
	}
}

func (p *printer) close() error {
	close(p.queue)
	select {
	case <-p.done:
	case <-time.After(printTimeout):
	}
	if unprinted := p.unprinted.Load(); unprinted > 0 {
		return fmt.Errorf("%d live lines were not printed, because the job's output was closed or too slow, or the daemon was restarted", unprinted)
	}
	return nil
}
