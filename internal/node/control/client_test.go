//go:build linux

package control

import (
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"
)

// hangUpOn returns a socket whose server sends reply, if any, and closes without reading.
func hangUpOn(t *testing.T, reply Message) string {
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if reply != nil {
				_ = Write(conn, reply)
			}
			conn.Close()
		}
	}()
	return socket
}

func TestCallWhoseWriteFails(t *testing.T) {
	// This is more than a socket's default buffer takes, so the write is under way when the server closes.
	request := Request("run").Add("arg", strings.Repeat("x", MaxMessage-100))
	if _, err := Call(hangUpOn(t, Refusal(errors.New("too many"))), request); err == nil || err.Error() != "too many" {
		t.Errorf("after a refusal: %v", err)
	}
	if _, err := Call(hangUpOn(t, nil), request); !IsAbsent(err) {
		t.Errorf("after silence: %v", err)
	}
	if _, err := Call(hangUpOn(t, nil), request.Add("arg", request["arg"]...)); !errors.Is(err, ErrTooLong) || IsAbsent(err) {
		t.Errorf("with a request that is too long: %v", err)
	}
}
