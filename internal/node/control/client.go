package control

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"time"
)

// ErrNoDaemon means that nothing answered on the socket.
var ErrNoDaemon = errors.New("no daemon answers")

// IsAbsent reports whether an error of Call means that the daemon has stopped, rather than hung or refused.
func IsAbsent(err error) bool {
	return errors.Is(err, ErrNoDaemon) && !errors.Is(err, os.ErrDeadlineExceeded)
}

// HungUp reports whether an error of Call means that the daemon stopped after it took the request, which it may have
// carried out.
func HungUp(err error) bool {
	return errors.Is(err, ErrNoDaemon) && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET))
}

// Timeout is how long a client waits for a daemon that sends nothing.
const Timeout = 3 * time.Second

// Request returns a request without fields.
func Request(op string) Message { return Message{"op": {op}} }

// OK returns a reply of success.
func OK() Message { return Message{"status": {"ok"}} }

// Refusal returns the reply that reports err.
func Refusal(err error) Message {
	return Message{"status": {"error"}, "message": strings.Split(err.Error(), "\n")}
}

// Err returns the error that a reply reports.
func (m Message) Err() error {
	if m.Get("status") == "ok" {
		return nil
	}
	return errors.New(strings.Join(m["message"], "; "))
}

// Call sends a request to the daemon, with any descriptors, and returns its reply. A refusal is an error.
func Call(socket string, request Message, descriptors ...int) (Message, error) {
	conn, err := net.DialTimeout("unix", socket, Timeout)
	if err != nil {
		return nil, noDaemon(socket, err)
	}
	defer conn.Close()
	var encoded bytes.Buffer
	if err := errors.Join(Write(&encoded, request), conn.SetWriteDeadline(time.Now().Add(Timeout))); err != nil {
		return nil, err
	}
	if err := send(conn.(*net.UnixConn), encoded.Bytes(), descriptors); err != nil {
		// The daemon may have refused, and hung up without reading.
		if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
			if reply, readErr := Read(timeoutReader{conn}); readErr == nil && reply.Err() != nil {
				return reply, reply.Err()
			}
		}
		return nil, noDaemon(socket, err)
	}
	reply, err := Read(timeoutReader{conn})
	if err != nil {
		return nil, noDaemon(socket, err)
	}
	return reply, reply.Err()
}

func noDaemon(socket string, err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err // op would repeat the socket's path
	}
	return fmt.Errorf("%w at %s (%w)", ErrNoDaemon, socket, err)
}

// send writes a message, with any descriptors attached to its first byte.
func send(conn *net.UnixConn, message []byte, descriptors []int) error {
	if len(descriptors) > 0 {
		if _, _, err := conn.WriteMsgUnix(message[:1], syscall.UnixRights(descriptors...), nil); err != nil {
			return err
		}
		message = message[1:]
	}
	_, err := conn.Write(message)
	return err
}

// timeoutReader restarts the timeout at each read, so a busy daemon can keep its client waiting by sending "wait" fields.
type timeoutReader struct{ net.Conn }

func (r timeoutReader) Read(p []byte) (int, error) {
	if err := r.SetReadDeadline(time.Now().Add(Timeout)); err != nil {
		return 0, err
	}
	return r.Conn.Read(p)
}
