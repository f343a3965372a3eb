//go:build linux

package harness

import (
	"bufio"
	"net"
	"strings"
	"time"
)

// Request sends "key=value" fields to the daemon, and returns the values of its reply by key. It is written from
// docs/protocol.md alone, so that the tests hold the daemon to that page.
func (tr *Tracer) Request(t T, fields ...string) map[string][]string {
	t.Helper()
	conn, err := net.Dial("unix", tr.Socket)
	Check(t, err)
	defer conn.Close()
	Check(t, conn.SetDeadline(time.Now().Add(Timeout)))
	_, err = conn.Write([]byte(strings.Join(fields, "\x00") + "\x00\x00"))
	Check(t, err)

	reply := map[string][]string{}
	for in := bufio.NewReader(conn); ; {
		field, err := in.ReadString(0)
		Check(t, err)
		if field == "\x00" {
			return reply
		}
		key, value, _ := strings.Cut(strings.TrimSuffix(field, "\x00"), "=")
		reply[key] = append(reply[key], value)
	}
}

// RequestOK is Request for one that must be granted.
func (tr *Tracer) RequestOK(t T, fields ...string) map[string][]string {
	t.Helper()
	reply := tr.Request(t, fields...)
	if status := reply["status"]; len(status) != 1 || status[0] != "ok" {
		t.Fatalf("the daemon answered %q with %q", fields, reply)
	}
	return reply
}
