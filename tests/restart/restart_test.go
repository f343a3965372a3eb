//go:build linux

// Package restart stops, kills and replaces the daemon while it traces. It also runs in a bare virtual machine.
package restart

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestMain(m *testing.M) { harness.Main(m) }

// job is a traced workload that says a word at each of its gates.
type job struct {
	*harness.Process
	dir   string
	logs  harness.Logs
	input io.Writer
}

func start(t *testing.T, tracer *harness.Tracer, flags, steps string) job {
	t.Helper()
	dir := harness.TempDir(t)
	cmd, logs := tracer.Prepare(t, dir, flags, append([]string{harness.Workload(t)}, strings.Fields(steps)...)...)
	input, err := cmd.StdinPipe()
	harness.Check(t, err)
	j := job{harness.Start(t, cmd), dir, logs, input}
	j.AwaitOutput(t, "ready")
	return j
}

func (j job) release(t *testing.T) {
	t.Helper()
	_, err := io.WriteString(j.input, "\n")
	harness.Check(t, err)
}

func (j job) wrote(t *testing.T, events bool, counts map[string]int64) {
	t.Helper()
	report, all := j.logs.CompleteReport(t), j.logs.Events(t)
	for name, count := range counts {
		path := j.dir + "/" + name
		if got, want := report.File(path), (harness.FileTotals{Path: path, Opens: 1, Writes: count, BytesWritten: 10 * count}); got != want {
			t.Errorf("want %+v, got %+v", want, got)
		}
		if got := int64(len(all.Op("write").Under(path))); events && got != count {
			t.Errorf("%s has %d of %d write events", name, got, count)
		}
	}
}

func entries(t *testing.T, dir string) (names []string) {
	t.Helper()
	found, err := os.ReadDir(dir)
	harness.Check(t, err)
	for _, entry := range found {
		if !strings.HasSuffix(entry.Name(), ".debug") { // the kernel's own
			names = append(names, entry.Name())
		}
	}
	return names
}

func leftNothing(t *testing.T, tracer *harness.Tracer) {
	t.Helper()
	var left []string
	defer func() {
		if len(left) > 0 {
			t.Log("left:", left)
		}
	}()
	harness.Await(t, "no pins and no state", func() bool {
		state, _ := filepath.Glob(tracer.Socket + ".state/*")
		left = append(entries(t, tracer.Pins), state...)
		return len(left) == 0
	})
}

const config = `ring_size = "4MiB"`

// Descriptor 9 is opened before the restart, and used before, during and after it.
const threeActs = `hold held 9 + write before 300 10 + write-fd 9 1 10 + say ready + gate +
	write during 200 10 + write-fd 9 2 10 + say down + gate + write after 100 10 + write-fd 9 4 10 + child write child 50 10`

var actsWrite = map[string]int64{"before": 300, "during": 200, "child": 50, "after": 100, "held": 7}

func TestRestartLosesNothing(t *testing.T) {
	tracer := harness.StartDaemon(t, config)
	jobs := map[string]job{}
	for _, flags := range []string{"typical", "terse", "format=jsonl", "format=text", "skip=/usr,stack=2"} {
		jobs[flags] = start(t, tracer, flags, threeActs)
	}
	tracer.Stop(t, syscall.SIGTERM)
	if pins, _ := filepath.Glob(tracer.Pins + "/*/v1-*/links/*"); len(pins) == 0 {
		t.Errorf("no links are pinned under a versioned name")
	}
	for _, j := range jobs {
		j.release(t)
		j.AwaitOutput(t, "down")
	}
	// The new daemon would choose other programs, as an upgrade may.
	text, err := os.ReadFile(tracer.Config)
	harness.Check(t, err)
	harness.Check(t, os.WriteFile(tracer.Config, append(text, "\ndisable = ['direct-reads']"...), 0o644))
	tracer.Restart(t)
	jobs["new"] = start(t, tracer, "", threeActs)
	jobs["new"].release(t)
	for flags, j := range jobs {
		j.release(t)
		if result := j.Succeed(t); strings.Count(result.Stderr, "\n") != 1 {
			t.Errorf("%s: want only where the log is, got %q", flags, result.Stderr)
		}
		j.wrote(t, flags != "terse", actsWrite)
	}
	leftNothing(t, tracer)

	// Now it attaches its own, and each runs once.
	for range 5 {
		logs, _ := tracer.Trace(t, "/", "", harness.Workload(t), "child", "exit", "0")
		if events := logs.Events(t); len(events.Op("fork")) != 1 || len(events.Op("exec")) != 2 {
			t.Errorf("%d forks and %d execs", len(events.Op("fork")), len(events.Op("exec")))
		}
	}
}

// A stopped writer stands in for one that is short of a processor, or reads the symbols of a large program.
func TestRestartWaitsForASlowWriterAndKeepsServing(t *testing.T) {
	const longerThanTheHandover = 6 * time.Second
	tracer := harness.StartDaemon(t, config)
	j := start(t, tracer, "", threeActs)
	writers := tracer.Writers(t)
	if len(writers) != 1 {
		t.Fatalf("want one writer, got %v", writers)
	}
	harness.Check(t, syscall.Kill(writers[0], syscall.SIGSTOP))
	j.release(t)
	j.AwaitOutput(t, "down")

	harness.Check(t, tracer.Daemon.Cmd.Process.Signal(syscall.SIGTERM))
	time.Sleep(longerThanTheHandover)
	if reply, err := control.Call(tracer.Socket, control.Request("status")); err != nil || reply.Err() != nil {
		t.Errorf("the waiting daemon does not answer: %v, %v", reply, err)
	}
	harness.Check(t, syscall.Kill(writers[0], syscall.SIGCONT))
	tracer.AwaitStop(t, syscall.SIGTERM)

	tracer.Restart(t)
	j.release(t)
	j.Succeed(t)
	j.wrote(t, true, actsWrite)
}

func TestKillAtAQuietTimeLosesNothing(t *testing.T) {
	tracer := harness.StartDaemon(t, config)
	running, ending := start(t, tracer, "", threeActs), start(t, tracer, "", threeActs)
	for _, j := range []job{running, ending} {
		harness.Await(t, "the first act in the log", func() bool {
			paths := j.logs.Paths(t)
			info, err := os.Stat(strings.Join(paths, ""))
			return err == nil && info.Size() > 0 && len(j.logs.Events(t).Op("write").Under(j.dir+"/held")) == 1
		})
	}
	time.Sleep(time.Second) // for anything that the runtime did after that
	tracer.Stop(t, syscall.SIGKILL)
	running.release(t)
	running.AwaitOutput(t, "down")
	ending.release(t)
	ending.release(t)
	if result := ending.Wait(t); result.Status != 0 || strings.Count(result.Stderr, "\n") != 1 {
		t.Errorf("want the job's own status and one warning, got %+v", result)
	}

	tracer.Restart(t)
	running.release(t)
	running.Succeed(t)
	running.wrote(t, true, actsWrite)
	leftNothing(t, tracer)
	ending.wrote(t, true, actsWrite)
	if exit := harness.Footer(t, ending.logs.Only(t)).Exit; exit == nil || *exit != (tracelog.Exit{}) {
		t.Errorf("the job that ended without a daemon has the exit %v", exit)
	}
}

// Any operation can go missing, not only a write: the kernel may hand over an earlier one's tally during the flood.
func TestKillsInAFloodAreCountedExactly(t *testing.T) {
	const rounds, others = 3, 5 // an exec, an open, two closes and an exit
	each := int64(harness.Scaled(200_000, 4000))
	// Page faults are operations too, and nobody knows how many a program makes.
	tracer := harness.StartDaemon(t, config+"\ndisable = ['filemap', 'fentry-faults']")
	steps := "hold out 9 + say ready"
	for round := range rounds {
		steps += fmt.Sprintf(" + gate + write-fd 9 %d 1 + say done%d", each, round)
	}
	jobs := []job{start(t, tracer, "class=data", steps+" + gate"), start(t, tracer, "class=data,format=text", steps+" + gate")}
	tracer.Stop(t, syscall.SIGTERM) // so that the start of each program is safe
	tracer.Restart(t)
	for round := range int64(rounds) {
		for _, j := range jobs {
			j.release(t)
		}
		harness.Await(t, "the flood", func() bool {
			info, err := os.Stat(jobs[0].dir + "/out")
			return err == nil && info.Size() > round*each+each/4
		})
		tracer.Stop(t, syscall.SIGKILL)
		tracer.Restart(t)
		for _, j := range jobs {
			j.AwaitOutput(t, fmt.Sprint("done", round))
		}
	}
	for _, j := range jobs {
		j.release(t)
		j.Succeed(t)
		var report struct {
			Lost     int64 `json:"lost_events"`
			Problems []struct{ Kind, Message string }
			Profile  struct {
				Write struct{ Latency struct{ Events int64 } }
			}
		}
		j.logs.Decode(t, &report, "report", "--format", "json")
		var missing int64
		for _, p := range report.Problems {
			_, _ = fmt.Sscanf(p.Message, "operations missing even from the totals: at most %d", &missing)
			if p.Kind != "lost" {
				t.Errorf("the log is %s: %s", p.Kind, p.Message)
			}
		}
		recorded, counted := report.Profile.Write.Latency.Events, int64(0)
		log, err := tracelog.Open(j.logs.Only(t))
		harness.Check(t, err)
		totals, err := log.Totals()
		harness.Check(t, err)
		for _, total := range totals {
			counted += total.Calls
		}
		t.Logf("recorded %d, lost %d, missing from the totals %d", recorded, report.Lost, missing)
		if recorded+report.Lost != rounds*each || counted+missing != rounds*each+others {
			t.Errorf("of %d writes, %d are recorded and %d lost; with %d other operations, %d are counted and %d missing",
				rounds*each, recorded, report.Lost, others, counted, missing)
		}
	}
	leftNothing(t, tracer)
}

func TestReleaseLeavesNothing(t *testing.T) {
	tracer := harness.StartDaemon(t, config)
	j := start(t, tracer, "", threeActs)
	release := func() harness.Result {
		return harness.Start(t, exec.Command(harness.Iotrace(t), "daemon", "--release", "--socket", tracer.Socket, "--config", tracer.Config)).Wait(t)
	}
	if result := release(); result.Status == 0 || !strings.Contains(result.Stderr, "another daemon") {
		t.Errorf("beside a running daemon: %+v", result)
	}
	tracer.Stop(t, syscall.SIGTERM)
	links := harness.PinnedLinks(t, tracer.Pins)
	j.release(t)
	j.AwaitOutput(t, "down")
	if result := release(); result.Status != 0 {
		t.Fatalf("%+v", result)
	}
	leftNothing(t, tracer)
	harness.AwaitDetached(t, links)
	j.release(t)
	j.Succeed(t)
	if report := j.logs.Report(t); report.Complete || report.File(j.dir+"/during").Writes != 200 {
		t.Errorf("want an unfinished log with all that was seen, got %+v", report)
	}
}

func TestPinsOfAnotherLayoutAreFreed(t *testing.T) {
	tracer := harness.StartDaemon(t, config)
	j := start(t, tracer, "", threeActs)
	tracer.Stop(t, syscall.SIGTERM)
	links := harness.PinnedLinks(t, tracer.Pins)
	pinned, err := filepath.Glob(tracer.Pins + "/*/v1-*")
	harness.Check(t, err)
	harness.Check(t, os.Rename(pinned[0], filepath.Dir(pinned[0])+"/v0-00000000"))
	tracer.Restart(t)
	harness.AwaitDetached(t, links)
	j.release(t)
	j.release(t)
	if result := j.Succeed(t); !strings.Contains(result.Stderr, "restarted") || !strings.Contains(tracer.Daemon.Stderr(), "incompatible release") {
		t.Errorf("the user heard %q, and the administrator %q", result.Stderr, tracer.Daemon.Stderr())
	}
	writes := 0
	j.logs.Scan(t, func(e *tracelog.Event) {
		if e.Op == tracelog.OpWrite {
			writes++
		}
	})
	if writes != 301 || j.logs.Report(t).Complete {
		t.Errorf("want the 301 writes so far, in an unfinished log; got %d", writes)
	}
}

func TestWhereNothingCanBePinned(t *testing.T) {
	tracer := harness.Embedded(t, "")
	daemon := []string{harness.Iotrace(t), "daemon", "--socket", tracer.Socket, "--config", tracer.Config}
	cmd := exec.Command("sh", append([]string{"-ec", `mount -n -t bpf -o ro bpf /sys/fs/bpf; exec "$@"`, "sh"}, daemon...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	tracer.Daemon = harness.Start(t, cmd)
	harness.Await(t, "the daemon", func() bool { return strings.Contains(tracer.Daemon.Stderr(), "msg=ready") })
	j := start(t, tracer, "", threeActs)
	if log := tracer.Daemon.Stderr(); !strings.Contains(log, "will not survive a restart") || !strings.Contains(log, "read-only") {
		t.Errorf("the daemon said %q", log)
	}
	tracer.Stop(t, syscall.SIGTERM)
	if report := j.logs.Report(t); report.Complete || report.File(j.dir+"/before").Writes != 300 {
		t.Errorf("want an unfinished log with all that was seen, got %+v", report)
	}

	harness.Check(t, os.WriteFile(tracer.Config, []byte("pin_dir = '"+j.dir+"'"), 0o644))
	if result := harness.Start(t, exec.Command(daemon[0], daemon[1:]...)).Wait(t); !strings.Contains(result.Stderr, "not on a BPF file system") {
		t.Errorf("with a pin_dir on a disk: %+v", result)
	}
}
