//go:build linux

package security

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// runIsRefused checks what the user of `iotrace run` sees.
func runIsRefused(t *testing.T, tracer *harness.Tracer, uid int, flags, cause string, args ...string) {
	t.Helper()
	cmd, _ := tracer.Prepare(t, "/", flags, append([]string{"echo"}, args...)...)
	result := harness.Start(t, as(uid, cmd)).Wait(t)
	if result.Status.ExitStatus() != 125 || result.Stdout != "" || !strings.Contains(result.Stderr, cause) {
		t.Errorf("want status 125 and %q, got %.500v", cause, result)
	}
}

func stepIsTraced(t *testing.T, tracer *harness.Tracer, uid int) {
	t.Helper()
	owner, dir := startClient(t, tracer, root), dirOf(t, uid)
	granted(t, owner.ask(step(uid, 9, dir, "arg="+strings.Repeat("x", 60_000))...))
	granted(t, owner.ask(task(0, startClient(t, tracer, uid).pid())...))
	granted(t, owner.ask("op=end"))
	harness.Footer(t, harness.Logs(dir).Only(t))
}

func TestMessageSize(t *testing.T) {
	tracer := harness.StartDaemon(t, smallRings+"limits.message_size = '4KiB'")
	request := func(size int) string { return "op=" + strings.Repeat("x", size-len("op=\x00\x00")) }
	refused(t, exchange(t, dial(t, tracer, alice), request(4096)), "unknown request")
	refused(t, exchange(t, dial(t, tracer, alice), request(4097)), "4096 bytes (limits.message_size)")
	refused(t, exchange(t, dial(t, tracer, root), request(400_000)), "262144 bytes")
	runIsRefused(t, tracer, alice, "", "limits.message_size", strings.Repeat("x", 60_000))
	stepIsTraced(t, tracer, alice)
}

func TestConnectionsAndSilentClients(t *testing.T) {
	tracer := harness.StartDaemon(t, smallRings+"[limits]\nconnections = 3\nnode_connections = 5")
	// The daemon accepts in order, so these are counted before any later one.
	silent := []net.Conn{dial(t, tracer, alice), dial(t, tracer, alice), dial(t, tracer, alice)}
	refused(t, exchange(t, dial(t, tracer, alice), "op=end"), "3 connections to the daemon, which is the limit (limits.connections)")
	silent = append(silent, dial(t, tracer, bob), dial(t, tracer, bob))
	refused(t, exchange(t, dial(t, tracer, carol), "op=end"), "limits.node_connections")
	tracer.RequestOK(t, "op=end")
	// Root did not wait for them to be dropped: they are still served.
	for _, conn := range silent {
		granted(t, exchange(t, conn, "op=end"))
	}
	harness.Await(t, "room for alice", func() bool { return exchange(t, dial(t, tracer, alice), "op=end").Err() == nil })
}

func TestSilentClientIsDropped(t *testing.T) {
	tracer := harness.Shared(t)
	conn := dial(t, tracer, alice)
	t.Parallel() // the others run meanwhile
	harness.Check(t, conn.SetDeadline(time.Now().Add(harness.Timeout)))
	reply, err := control.Read(conn)
	harness.Check(t, err)
	refused(t, reply, "timeout")
}

func TestCaptures(t *testing.T) {
	tracer := harness.StartDaemon(t, smallRings+"[limits]\ncaptures = 2\nnode_captures = 3")
	var last *client
	for _, uid := range []int{bob, alice, alice} {
		last = startClient(t, tracer, uid)
		granted(t, last.ask(run(dirOf(t, uid))...))
	}
	runIsRefused(t, tracer, alice, "", "2 captures on this node, which is the limit (limits.captures)")
	runIsRefused(t, tracer, bob, "", "limits.node_captures")
	stepIsTraced(t, tracer, alice)
	granted(t, last.ask("op=end"))
	granted(t, last.ask(run(dirOf(t, alice))...))
}

// A capture is charged 64 MiB, a job's rings 16 MiB here, and a task with last=100000 24.4 MiB.
func TestMemory(t *testing.T) {
	tracer, dir := harness.StartDaemon(t, "rings = 1\nlimits.memory = '170MiB'"), dirOf(t, alice)
	first := startClient(t, tracer, alice)
	granted(t, first.ask(run(dir)...))
	runIsRefused(t, tracer, alice, "last=100000", "you already hold 80MiB of the 170MiB allowed on this node (limits.memory)")
	granted(t, startClient(t, tracer, alice).ask(run(dir)...))
	runIsRefused(t, tracer, alice, "", "limits.memory")
	granted(t, startClient(t, tracer, bob).ask(run(dirOf(t, bob))...))
	granted(t, first.ask("op=end"))
	granted(t, first.ask(run(dir)...))

	// Her steps have a budget of their own, and share their job's rings.
	owner, second, third := startClient(t, tracer, root), startClient(t, tracer, root), startClient(t, tracer, root)
	granted(t, owner.ask(step(alice, 1, dir, "flags=last=100000")...))
	granted(t, second.ask(step(alice, 1, dir, "step=1")...))
	granted(t, owner.ask(task(0, startClient(t, tracer, alice).pid())...))
	refused(t, owner.ask(task(1, startClient(t, tracer, alice).pid())...), "lower last=")
	refused(t, third.ask(step(alice, 2, dir)...), "limits.memory")
	granted(t, owner.ask("op=end"))
	granted(t, third.ask(step(alice, 2, dir)...))
}

func TestThreads(t *testing.T) {
	const limit, many, few = 64, 100, 20
	tracer := harness.StartDaemon(t, smallRings+fmt.Sprint("limits.threads = ", limit))
	// start returns once all threads exist. Each then writes a file; end returns how many of those the log has.
	start := func(uid, threads int) (end func() (files int, untraced int64)) {
		dir := dirOf(t, uid)
		cmd := as(uid, tracer.Command(t, dir, "-o", "logs", "--", harness.Workload(t), "gated-threads", fmt.Sprint(threads), "out", "1", "1"))
		gate, err := cmd.StdinPipe()
		harness.Check(t, err)
		job := harness.Start(t, cmd)
		job.AwaitOutput(t, "ready")
		return func() (int, int64) {
			_, err := gate.Write([]byte{0})
			harness.Check(t, err)
			job.Succeed(t)
			logs := harness.Logs(dir + "/logs")
			return len(logs.Events(t).Op("write").Under(dir)), harness.Footer(t, logs.Only(t)).Losses.UntracedThreads
		}
	}
	whole := func(uid, threads int) {
		t.Helper()
		if files, untraced := start(uid, threads)(); files != threads || untraced != 0 {
			t.Errorf("user %d: %d of %d threads are in the log, and %d are untraced", uid, files, threads, untraced)
		}
	}
	// This keeps her account open, so that only threads that end can make room in it.
	granted(t, startClient(t, tracer, alice).ask(run(dirOf(t, alice))...))
	end := start(alice, many)
	whole(bob, few)
	whole(root, many)
	if files, untraced := end(); files > limit || files == 0 || int64(files)+untraced < many {
		t.Errorf("past the limit, %d of %d threads are in the log, and %d are untraced", files, many, untraced)
	}
	for range 3 {
		whole(alice, few)
	}
}

func TestMistakeInALimitStopsTheDaemon(t *testing.T) {
	tracer := harness.Embedded(t, "[limits]\n\ncaptures = 5000")
	result := harness.Start(t, exec.Command(harness.Iotrace(t), "daemon", "--socket", tracer.Socket, "--config", tracer.Config)).Wait(t)
	if result.Status == 0 || !strings.Contains(result.Stderr, tracer.Config+":3: limits.captures must be from 0 to 1024") {
		t.Errorf("got %+v", result)
	}
}

func TestDefaultsLeaveRoomForRealUse(t *testing.T) {
	tracer, dir := harness.StartDaemon(t, smallRings), dirOf(t, alice)
	var conns []net.Conn
	for range 256 {
		conns = append(conns, dial(t, tracer, alice))
	}
	for _, conn := range conns {
		granted(t, exchange(t, conn, "op=end"))
	}
	var owners []*client
	for i := range 64 + 200 {
		uid, request := alice, run(dir)
		if i >= 64 {
			uid, request = root, step(alice, 1, dir, fmt.Sprint("step=", i))
		}
		owners = append(owners, startClient(t, tracer, uid))
		owners[i].send(request...)
	}
	for _, owner := range owners {
		granted(t, owner.receive())
	}
	for _, owner := range owners {
		owner.send("op=end")
	}
	for _, owner := range owners {
		granted(t, owner.receive())
	}
}
