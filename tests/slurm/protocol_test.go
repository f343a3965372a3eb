//go:build linux

package slurm_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/cluster"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// TestPluginProtocol puts a script in the daemon's place, to see what the plugin sends and to misbehave on cue.
func TestPluginProtocol(t *testing.T) {
	stopDaemon(t)
	const srun = "srun -w n1 -N1 -n2 --iotrace "

	t.Run("requests", func(t *testing.T) {
		s, peer := login(t), listen(t, func(conn net.Conn, _ string) { say(conn, "status=ok", "") })
		s.start("IOTRACE=terse srun -w n1 -N1 -n2 -J name --iotrace=dir=d /bin/sh -c 'exit 3'").Wait(t)
		job := s.jobOf()
		s.finish(job, "FAILED")
		expect(t, "requests", peer.ops(), "step task task exit exit end")
		step := peer.requests[0]
		if !strings.Contains(fmt.Sprint(step["group"]), fmt.Sprint(lab.User.Project)) {
			t.Errorf("the groups %v lack %d", step["group"], lab.User.Project)
		}
		expect(t, "callbacks before the step", len(step["callback"]), 3)
		step.Del("group")
		step.Del("callback")
		expect(t, "step", step, url.Values{
			"op": {"step"}, "job": {job}, "step": {"0"}, "tasks": {"2"}, "job_name": {"name"}, "host": {"n1"},
			"uid": {fmt.Sprint(lab.User.UID)}, "gid": {fmt.Sprint(lab.User.GID)}, "user": {lab.User.Name},
			"cwd": {s.dir}, "arg": {"/bin/sh", "-c", "exit 3"}, "flags": {"dir=d"}, "defaults": {"terse"},
			"pid": peer.requests[1]["pid"],
		})
		expect(t, "wait status", peer.requests[3].Get("status"), "768")
	})

	t.Run("none without the option", func(t *testing.T) {
		s, peer := login(t), listen(t, func(conn net.Conn, _ string) { say(conn, "status=ok", "") })
		s.finish(s.submit("-N2", "srun true"), "COMPLETED")
		expect(t, "requests", peer.ops(), "")
	})

	t.Run("long command line", func(t *testing.T) {
		s, peer := login(t), listen(t, func(conn net.Conn, _ string) { say(conn, "status=ok", "") })
		expect(t, "standard error", cluster.WithoutQueueing(s.run(srun+"/bin/true $(seq 50000)").Stderr), "")
		s.finish(s.jobOf(), "COMPLETED")
		expect(t, "requests", peer.ops(), "step task task exit exit end")
		expect(t, "first arguments", peer.requests[0]["arg"][:3], []string{"/bin/true", "1", "2"})
	})

	t.Run("refusal", func(t *testing.T) {
		s, peer := login(t), listen(t, func(conn net.Conn, _ string) {
			say(conn, "status=error", "message=100%s full", "unknown=1", "message=second", "")
		})
		expect(t, "notices", notices(s.run(srun+"true").Stderr), []string{"100%s full", "second"})
		expect(t, "requests", peer.ops(), "step")
	})

	t.Run("slow start within timeout=", func(t *testing.T) {
		lab.SetTimeout(t, "20.5s")
		s, peer := login(t), listen(t, func(conn net.Conn, op string) {
			if op == "step" {
				time.Sleep(3 * time.Second)
			}
			say(conn, "status=ok", "")
		})
		expect(t, "standard error", cluster.WithoutQueueing(s.run(srun+"true").Stderr), "")
		s.finish(s.jobOf(), "COMPLETED")
		expect(t, "requests", peer.ops(), "step task task exit exit end")
	})

	t.Run("bad timeout=", func(t *testing.T) {
		for _, timeout := range []string{"1", "31", "2500ms", "1m", "2,5", "nan", "soon"} {
			lab.SetTimeout(t, timeout)
			want := `ignoring "timeout=` + timeout + `": expected from 2 to 30 seconds`
			if got := login(t).run("srun true").Stderr; !strings.Contains(got, want) {
				t.Errorf("want %s, got %q", want, got)
			}
		}
	})

	t.Run("slow finish", func(t *testing.T) {
		lab.SetTimeout(t, "")
		listen(t, func(conn net.Conn, op string) {
			if op == "exit" {
				for range 4 {
					time.Sleep(time.Second)
					say(conn, "wait=")
				}
				say(conn, "dir=/slow")
			}
			say(conn, "status=ok", "")
		})
		expect(t, "notices", notices(login(t).run("srun --iotrace true").Stderr), []string{"logs are in /slow"})
	})

	for name, cause := range map[string]string{"status=o": "reset by peer", "hello\x00\x00": "Protocol error"} {
		t.Run(cause, func(t *testing.T) {
			peer := listen(t, func(conn net.Conn, _ string) { fmt.Fprint(conn, name) })
			expectOneNotice(t, login(t).run(srun+"true").Stderr, "not tracing on n1", cause)
			expect(t, "requests", peer.ops(), "step")
		})
	}

	// The wait is measured at the socket, where Slurm's own pace plays no part.
	t.Run("slow, then silent", func(t *testing.T) {
		lab.SetTimeout(t, "")
		var waited time.Duration
		peer := listen(t, func(conn net.Conn, op string) {
			defer func(start time.Time) { waited += time.Since(start) }(time.Now())
			if op == "step" {
				time.Sleep(time.Second)
				say(conn, "status=ok", "")
				return
			}
			// Only the end of a step may ask for more time.
			for say(conn, "wait=") {
				time.Sleep(20 * time.Millisecond)
			}
		})
		s := login(t)
		expectOneNotice(t, s.run(srun+"true").Stderr, "on n1", "timed out")
		s.finish(s.jobOf(), "COMPLETED")
		expect(t, "requests", peer.ops(), "step task")
		if waited > 3*time.Second {
			t.Errorf("the step was held for %v", waited)
		}
	})

	t.Run("full backlog", func(t *testing.T) {
		lab.SetTimeout(t, "")
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		harness.Check(t, err)
		defer unix.Close(fd)
		harness.Check(t, unix.Bind(fd, &unix.SockaddrUnix{Name: lab.Socket}))
		defer os.Remove(lab.Socket)
		harness.Check(t, unix.Listen(fd, 0))
		filler, err := net.Dial("unix", lab.Socket)
		harness.Check(t, err)
		defer filler.Close()
		expectOneNotice(t, login(t).run(srun+"true").Stderr, "not tracing on n1", "timed out")
	})
}

// peer answers one request at a time on the cluster's socket.
type peer struct {
	listener net.Listener
	serving  sync.WaitGroup
	requests []url.Values
}

func listen(t *testing.T, answer func(conn net.Conn, op string)) *peer {
	listener, err := net.Listen("unix", lab.Socket)
	harness.Check(t, err)
	p := &peer{listener: listener}
	p.serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			request := readRequest(io.LimitReader(conn, 256<<10))
			p.requests = append(p.requests, request)
			answer(conn, request.Get("op"))
			conn.Close()
		}
	})
	t.Cleanup(p.stop)
	return p
}

func (p *peer) stop() {
	p.listener.Close()
	p.serving.Wait()
}

// ops stops the peer, and lists what it was asked.
func (p *peer) ops() string {
	p.stop()
	var ops []string
	for _, request := range p.requests {
		ops = append(ops, request.Get("op"))
	}
	return strings.Join(ops, " ")
}

func readRequest(r io.Reader) url.Values {
	request := url.Values{}
	for reader := bufio.NewReader(r); ; {
		field, err := reader.ReadString(0)
		if err != nil {
			return url.Values{"op": {"unfinished"}}
		}
		if field == "\x00" {
			return request
		}
		key, value, _ := strings.Cut(strings.TrimSuffix(field, "\x00"), "=")
		request.Add(key, value)
	}
}

// say sends fields, and reports whether the plugin still listens.
func say(conn net.Conn, fields ...string) bool {
	_, err := io.WriteString(conn, strings.Join(fields, "\x00")+"\x00")
	return err == nil
}
