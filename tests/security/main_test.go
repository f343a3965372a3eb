//go:build linux

// Package security holds private daemons to the promises of docs/security.md.
package security

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// These ids need no account. Each user's group has the same number.
const root, alice, bob, carol = 0, 54331, 54332, 54333

const (
	clientVariable = "SECURITY_TEST_SOCKET"
	insideVariable = "SECURITY_TEST_INSIDE"
	smallRings     = "rings = 1\nring_size = '256KiB'\n"
)

func TestMain(m *testing.M) {
	if socket := os.Getenv(clientVariable); socket != "" {
		harness.Program(func(t harness.T) { obey(t, socket) })
	}
	harness.Main(m)
}

// obey is the life of a client process: it takes one order a line, and answers each with a line.
func obey(t harness.T, socket string) {
	for orders := json.NewDecoder(os.Stdin); orders.More(); {
		var order []string
		var reply control.Message
		harness.Check(t, orders.Decode(&order))
		switch order[0] {
		case "connect":
			harness.Check(t, unix.Connect(3, &unix.SockaddrUnix{Name: socket}))
		case "tmpfs":
			harness.Check(t, unix.Mount("tmpfs", order[1], "tmpfs", 0, ""))
		case "exec":
			fmt.Println("{}")
			harness.Check(t, unix.Exec(order[1], order[1:], os.Environ()))
		default:
			reply = (&harness.Tracer{Socket: socket}).Request(t, order...)
		}
		harness.Check(t, json.NewEncoder(os.Stdout).Encode(reply))
	}
}

// client is a process that speaks the protocol as it is told.
type client struct {
	*harness.Process
	t        *testing.T
	orders   io.WriteCloser
	replies  *bufio.Reader
	replaced bool // by another program, which takes no orders
}

func startClient(t *testing.T, tracer *harness.Tracer, uid int, changes ...func(*exec.Cmd)) *client {
	t.Helper()
	cmd := as(uid, exec.Command("/proc/self/exe"))
	cmd.Dir, cmd.Env = "/", append(harness.Environ(), clientVariable+"="+tracer.Socket)
	for _, change := range changes {
		change(cmd)
	}
	orders, err := cmd.StdinPipe()
	harness.Check(t, err)
	replies, out, err := os.Pipe()
	harness.Check(t, err)
	defer out.Close()
	t.Cleanup(func() { replies.Close() })
	cmd.Stdout = out
	return &client{harness.Start(t, cmd), t, orders, bufio.NewReader(replies), false}
}

func (c *client) pid() int { return c.Cmd.Process.Pid }

func (c *client) send(order ...string) {
	c.t.Helper()
	c.replaced = order[0] == "exec"
	harness.Check(c.t, json.NewEncoder(c.orders).Encode(order))
}

func (c *client) receive() (reply control.Message) {
	c.t.Helper()
	line, err := c.replies.ReadBytes('\n')
	if err != nil {
		c.t.Fatalf("the client ended: %s", c.Wait(c.t).Stderr)
	}
	harness.Check(c.t, json.Unmarshal(line, &reply))
	return reply
}

func (c *client) ask(order ...string) control.Message {
	c.t.Helper()
	c.send(order...)
	reply := c.receive()
	if reply.Err() == nil && (slices.Contains(order, "op=run") || slices.Contains(order, "op=step")) {
		c.t.Cleanup(c.endCapture)
	}
	return reply
}

// endCapture keeps a writer from making a log in a folder that is being removed. The client may have ended already.
func (c *client) endCapture() {
	if !c.replaced && json.NewEncoder(c.orders).Encode([]string{"op=end"}) == nil {
		_, _ = c.replies.ReadBytes('\n')
	}
}

func (c *client) quit() {
	c.t.Helper()
	harness.Check(c.t, c.orders.Close())
	c.Succeed(c.t)
}

// The first value of a key counts, so more can override.
func step(uid, job int, dir string, more ...string) []string {
	return append(more, "op=step", fmt.Sprint("job=", job), "step=0", fmt.Sprint("uid=", uid), fmt.Sprint("gid=", uid), "host=n1", "cwd="+dir)
}

func task(id, pid int) []string {
	return []string{"op=task", fmt.Sprint("task=", id), fmt.Sprint("pid=", pid)}
}

func run(dir string, more ...string) []string { return append(more, "op=run", "host=n1", "cwd="+dir) }

func as(uid int, cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}}
	return cmd
}

func dirOf(t *testing.T, uid int) string {
	t.Helper()
	dir := harness.TempDir(t)
	harness.Check(t, os.Chown(dir, uid, uid))
	return dir
}

// dial connects this process under another user id, which only one of its threads takes.
func dial(t *testing.T, tracer *harness.Tracer, uid int) net.Conn {
	t.Helper()
	var conn net.Conn
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		const keep = ^uintptr(0)
		if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, keep, uintptr(uid), keep); errno != 0 {
			result <- errno
			return
		}
		var err error
		conn, err = net.Dial("unix", tracer.Socket)
		if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, keep, root, keep); errno == 0 {
			runtime.UnlockOSThread()
		}
		result <- err
	}()
	harness.Check(t, <-result)
	t.Cleanup(func() { conn.Close() })
	harness.Check(t, conn.SetDeadline(time.Now().Add(harness.Timeout)))
	return conn
}

func exchange(t *testing.T, conn io.ReadWriteCloser, fields ...string) control.Message {
	t.Helper()
	defer conn.Close()
	_, err := io.WriteString(conn, strings.Join(fields, "\x00")+"\x00\x00")
	harness.Check(t, err)
	reply, err := control.Read(conn)
	harness.Check(t, err)
	return reply
}

// inside reports whether the test runs in namespaces of its own. If not, it runs it again there.
func inside(t *testing.T, unshare ...string) bool {
	t.Helper()
	if os.Getenv(insideVariable) != "" {
		return true
	}
	bin := harness.TempDir(t)
	for _, program := range []string{harness.Iotrace(t), harness.Workload(t)} {
		harness.Check(t, os.Symlink(program, filepath.Join(bin, filepath.Base(program))))
	}
	self, err := os.Executable()
	harness.Check(t, err)
	cmd := exec.Command("unshare", append(unshare, self, "-test.v", "-test.run=^"+t.Name()+"$")...)
	cmd.Env = append(os.Environ(), insideVariable+"=1", harness.PrebuiltVariable+"="+bin)
	if result := harness.Start(t, cmd).Wait(t); result.Status != 0 || !strings.Contains(result.Stdout, "--- PASS: "+t.Name()) {
		t.Errorf("in its namespaces:\n%s%s", result.Stdout, result.Stderr)
	}
	return false
}

// daemonLog returns all that the daemon has logged so far.
func daemonLog(t *testing.T, tracer *harness.Tracer) string {
	t.Helper()
	fence := fmt.Sprint("fence", time.Now().UnixNano())
	tracer.Request(t, "op="+fence)
	harness.Await(t, "the daemon's log", func() bool { return strings.Contains(tracer.Daemon.Stderr(), fence) })
	return tracer.Daemon.Stderr()
}

func granted(t *testing.T, reply control.Message) {
	t.Helper()
	if reply.Get("status") != "ok" {
		t.Fatalf("want it granted, got %q", reply)
	}
}

func refused(t *testing.T, reply control.Message, cause string) {
	t.Helper()
	if reply.Get("status") != "error" || !strings.Contains(reply.Get("message"), cause) {
		t.Fatalf("want a refusal with %q, got %q", cause, reply)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
