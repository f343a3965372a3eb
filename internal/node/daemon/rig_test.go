package daemon

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/node/config"
	"github.com/hpc-iotrace/iotrace/internal/node/control"
	"github.com/hpc-iotrace/iotrace/internal/node/state"
	"github.com/hpc-iotrace/iotrace/internal/node/writer"
	"github.com/hpc-iotrace/iotrace/tests/fakekernel"
	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// The daemon starts its own program as the log writer. Here that is the test.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == writer.Command {
		if writer.Serve(os.Stdin, os.Stdout, nil) != nil {
			syscall.Exit(1)
		}
		syscall.Exit(0) // os.Exit would sleep for a second under the race detector
	}
	os.Exit(m.Run())
}

type fakeTracer struct{ *fakekernel.Kernel }

func (fakeTracer) Missing() map[string]error { return nil }

func (fakeTracer) Close() error { return nil }

// rig is a daemon on a scripted kernel, with real writers. The test plays slurmstepd.
type rig struct {
	*testing.T
	kernel *fakekernel.Kernel
	config config.Config
	daemon *Daemon
	store  *state.Store
	dir    string
	uid    int // of the jobs; never root, whom no limit applies to
}

func configOf(t *testing.T, text string) config.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.toml")
	harness.Check(t, os.WriteFile(path, []byte(text), 0o644))
	c, err := config.Load(path)
	harness.Check(t, err)
	return c
}

func newRig(t *testing.T, configuration string) *rig {
	r := &rig{T: t, kernel: fakekernel.New(), config: configOf(t, configuration), dir: harness.TempDir(t), uid: cmp.Or(os.Geteuid(), 65534)}
	harness.Check(t, os.Chmod(r.dir, 0o777))
	r.config.Policy.SiteDir = r.dir + "/site"
	r.start()
	t.Cleanup(func() {
		harness.Check(t, r.daemon.Release())
		harness.Check(t, r.store.Close())
		if tasks, rings := r.kernel.Held(); tasks != 0 || rings != 0 {
			t.Errorf("the kernel still holds %d tasks and %d sets of rings", tasks, rings)
		}
		r.equal("accounts left", len(r.daemon.limits.accounts), 0)
		r.equal("saved state left", r.glob("socket.state/*"), []string(nil))
	})
	return r
}

func (r *rig) start() {
	var err error
	r.store, err = state.Open(r.dir + "/socket")
	harness.Check(r, err)
	r.store.Pins = "kept by the fake kernel"
	logger := slog.New(slog.NewTextHandler(r.Output(), nil))
	r.daemon, err = newDaemon(r.config, r.store, fakeTracer{r.kernel}, collector.NewOn(r.kernel, collector.Config{Logger: logger}), logger, nil)
	harness.Check(r, err)
}

// restart stops the daemon, calls meanwhile, and starts the next one.
func (r *rig) restart(meanwhile func()) {
	harness.Check(r, r.daemon.Close())
	harness.Check(r, r.store.Close())
	meanwhile()
	r.start()
}

// ask sends a request, given as "op key=value ...", from a process of some user.
func (r *rig) ask(uid int, format string, args ...any) control.Message {
	words := strings.Fields(fmt.Sprintf(format, args...))
	request := control.Request(words[0])
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		request.Add(key, value)
	}
	return r.daemon.Handle(Peer{PID: os.Getpid(), User: writer.User{UID: uid}}, request)
}

func (r *rig) must(reply control.Message) control.Message {
	r.Helper()
	harness.Check(r, reply.Err())
	return reply
}

func (r *rig) refused(reply control.Message, cause string) {
	r.Helper()
	if err := reply.Err(); err == nil || !strings.Contains(err.Error(), cause) {
		r.Errorf("got %v, want a refusal that says %q", err, cause)
	}
}

// step registers step 0 of job 7, whose logs are logs/0/TASK.
func (r *rig) step(flags string) control.Message {
	return r.ask(0, "step job=7 step=0 tasks=2 host=n1 cwd=%s uid=%d gid=%d flags=dir=logs,name=%%t,%s", r.dir, r.uid, os.Getegid(), flags)
}

// process starts a process for a task, and returns its id.
func (r *rig) process() int {
	cmd := exec.Command("sleep", "600")
	harness.Check(r, cmd.Start())
	r.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd.Process.Pid
}

// task registers a task, and returns its script.
func (r *rig) task(id int) *fakekernel.Task {
	r.Helper()
	r.must(r.ask(0, "task task=%d pid=%d", id, r.process()))
	tasks := r.kernel.Open()
	tasks[len(tasks)-1].Name("/data/f")
	return tasks[len(tasks)-1]
}

func (r *rig) exit(id int) control.Message {
	r.Helper()
	return r.must(r.ask(0, "exit task=%d status=0", id))
}

func (r *rig) glob(pattern string) []string {
	paths, err := filepath.Glob(r.dir + "/" + pattern)
	harness.Check(r, err)
	return paths
}

// writes is what a log says of a task's writes.
type writes struct {
	events, lost, bytes int64
	finished            bool
}

func (r *rig) expectLog(pattern string, want writes) *tracelog.Reader {
	r.Helper()
	paths := r.glob(pattern)
	if len(paths) != 1 {
		r.Fatalf("want one log at %s, got %q", pattern, paths)
	}
	log := harness.OpenLog(r, paths[0])
	got := writes{finished: log.Footer() != nil}
	got.events, got.lost = harness.CountWrites(r, log)
	totals, err := log.Totals()
	harness.Check(r, err)
	for _, total := range totals {
		if total.Op == tracelog.OpWrite && total.File != nil && total.File.Path == "/data/f" {
			got.bytes += total.Bytes
		}
	}
	r.equal(pattern, got, want)
	return log
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}
