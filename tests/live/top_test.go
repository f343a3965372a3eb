//go:build linux

package live

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

type row struct {
	Job, Path   string
	Task        int
	Written     int64   `json:"bytes_written"`
	Rate        float64 `json:"bytes_written_per_s"`
	Metadata    int64
	InFlight    int    `json:"in_flight"`
	LongestOp   string `json:"longest_op"`
	LongestPath string `json:"longest_path"`
}

type table struct {
	Seconds float64
	Rows    []row
}

func topCommand(t *testing.T, tracer *harness.Tracer, args ...string) *exec.Cmd {
	t.Helper()
	return exec.Command(harness.Iotrace(t), append([]string{"top", "--socket", tracer.Socket, "--interval", "100ms"}, args...)...)
}

func top(t *testing.T, tracer *harness.Tracer, uid uint32, args ...string) []row {
	t.Helper()
	var got table
	output := harness.Start(t, as(uid, topCommand(t, tracer, append(args, "--once", "--format", "json")...))).Succeed(t).Stdout
	harness.Check(t, json.Unmarshal([]byte(output), &got))
	return got.Rows
}

func find(rows []row, wanted func(row) bool) row {
	if i := slices.IndexFunc(rows, wanted); i >= 0 {
		return rows[i]
	}
	return row{}
}

func TestTopCountsAtEveryLevelAndKeepsUsersApart(t *testing.T) {
	tracer := harness.StartDaemon(t, "")
	const steps = "write a 30 100 + write b 2 100 + say ready + gate"
	jobs := map[uint32]job{alice: start(t, tracer, alice, "terse", steps), bob: start(t, tracer, bob, "typical", "write c 50 100 + "+steps)}

	for uid, want := range map[uint32]int64{alice: 3200, bob: 8200} {
		j := jobs[uid]
		for _, by := range []string{"job", "task"} {
			if rows := top(t, tracer, uid, "--by", by); len(rows) != 1 || rows[0].Job != j.id || rows[0].Written != want || rows[0].Rate != 0 {
				t.Errorf("user %d, by %s: %+v", uid, by, rows)
			}
		}
		files := top(t, tracer, uid, "--by", "file")
		if a := find(files, func(r row) bool { return r.Path == j.dir+"/a" }); a.Written != 3000 || a.Metadata != 2 {
			t.Errorf("user %d's file: %+v", uid, a)
		}
		if other := find(files, func(r row) bool { return r.Job != j.id }); other != (row{}) {
			t.Errorf("user %d sees %+v", uid, other)
		}
	}
	if rows := top(t, tracer, root, "--sort", "write"); len(rows) != 2 || rows[0].Job != jobs[bob].id {
		t.Errorf("root sees %+v", rows)
	}
	jobs[bob].release(t)
	jobs[bob].Succeed(t)
	if rows := top(t, tracer, bob); len(rows) != 0 {
		t.Errorf("after the job: %+v", rows)
	}
}

func TestRatesAddUpToWhatWasWritten(t *testing.T) {
	tracer := harness.StartDaemon(t, "")
	j := start(t, tracer, alice, "", "write early 5 100 + say ready + gate + write out 1000 1000 + gate")
	stream := harness.Start(t, topCommand(t, tracer, "--format", "json"))
	stream.AwaitOutput(t, `"bytes_written":500,`)
	j.release(t)
	stream.AwaitOutput(t, `"bytes_written":1000500,`)
	sum := 0.0
	for line := range strings.Lines(stream.Stdout()) {
		var got table
		if json.Unmarshal([]byte(line), &got) == nil {
			sum += got.Rows[0].Rate * got.Seconds
		}
	}
	if math.Abs(sum-1e6) > 1e3 {
		t.Errorf("the rates stand for %.0f bytes:\n%s", sum, stream.Stdout())
	}
}

func TestTopShowsACallInFlight(t *testing.T) {
	tracer, lock := harness.StartDaemon(t, ""), harness.MakeFile(t, harness.TempDir(t), "lock", 0)
	holder, err := os.Open(lock)
	harness.Check(t, err)
	defer holder.Close()
	harness.Check(t, unix.Flock(int(holder.Fd()), unix.LOCK_EX))
	start(t, tracer, alice, "terse", "wait-for-lock "+lock)
	var got row
	harness.Await(t, "the call", func() bool {
		got = top(t, tracer, alice)[0]
		return got.InFlight > 0
	})
	if got.InFlight != 1 || got.LongestOp != "lock" || got.LongestPath != lock {
		t.Errorf("%+v", got)
	}
}

func TestTopNamesNoFileOfASetuidProgram(t *testing.T) {
	tracer, vault := harness.StartDaemon(t, ""), harness.TempDir(t)
	program, err := os.ReadFile(harness.Workload(t))
	harness.Check(t, err)
	setuid := harness.TempDir(t) + "/setuid"
	harness.Check(t, os.WriteFile(setuid, program, 0o755))
	harness.Check(t, os.Chmod(setuid, 0o755|os.ModeSetuid))
	j := start(t, tracer, alice, "", "exec "+setuid+" workload write "+vault+"/unlisted 3 100 + say ready + gate")
	if rows := top(t, tracer, alice); rows[0].Written != 300 {
		t.Errorf("%+v", rows)
	}
	if named := find(top(t, tracer, alice, "--by", "file"), func(r row) bool { return strings.Contains(r.Path, "unlisted") }); named != (row{}) {
		t.Errorf("%+v", named)
	}
	j.release(t)
}

func TestTopInTmux(t *testing.T) {
	tracer, dir := harness.StartDaemon(t, ""), harness.TempDir(t)
	j := start(t, tracer, alice, "", "write big 3 1048576 + write odd\x1b[2Jname 900 1 + say ready + gate")
	tmux := func(args ...string) string {
		return harness.Start(t, exec.Command(harness.Tool(t, "tmux"), append([]string{"-S", dir + "/tmux", "-f", "/dev/null"}, args...)...)).Succeed(t).Stdout
	}
	var screen string
	shows := func(texts ...string) {
		t.Helper()
		harness.Await(t, "a screen with "+strings.Join(texts, ", "), func() bool {
			screen = tmux("capture-pane", "-p")
			return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
		})
	}
	tmux("new-session", "-d", "-x", "140", "-y", "20",
		"stty -g >"+dir+"/before; "+strings.Join(topCommand(t, tracer).Args, " ")+"; echo status $?; stty -g | cmp - "+dir+"/before && echo restored; exec cat")
	t.Cleanup(func() { tmux("kill-server") })

	shows("by job", j.id, "3.0MiB")
	tmux("send-keys", "f")
	shows("by file", j.dir+"/big", `odd\x1b[2Jname`)
	if strings.Index(screen, "/big") > strings.Index(screen, "odd") {
		t.Errorf("by bandwidth:\n%s", screen)
	}
	tmux("send-keys", "o")
	shows("sorted by ops", "/big", "odd")
	if t.Log("\n" + screen); strings.Index(screen, "/big") < strings.Index(screen, "odd") {
		t.Errorf("by operations, the order is wrong")
	}
	tmux("resize-window", "-x", "80", "-y", "6")
	shows("more")
	tmux("send-keys", "q")
	shows("status 0", "restored")
}
