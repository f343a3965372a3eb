//go:build linux

// Package slurm_test runs jobs of an ordinary user on a real two-node Slurm.
//
// The tests share one cluster. Those that disturb its daemon do not call t.Parallel, and so run alone.
package slurm_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/tests/cluster"
	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

var lab *cluster.Cluster

func TestMain(m *testing.M) {
	harness.Program(func(t harness.T) {
		lab = cluster.Start(t, cluster.ConfigFromEnvironment())
		if m.Run() != 0 {
			t.Errorf("%s", lab.Diagnosis(t))
		}
	})
}

// A session is a user's shell in a folder of its own. Its commands know the workload program as $W.
type session struct {
	*testing.T
	dir string
	lab *cluster.Cluster
}

func login(t *testing.T) session { return session{t, lab.WorkDir(t), lab} }

func (s session) path(name string) string { return filepath.Join(s.dir, name) }

func (s session) start(line string) *harness.Process {
	s.Helper()
	cmd := s.lab.Command(s, s.dir, "sh", "-c", line)
	cmd.Env = append(cmd.Env, "W="+harness.Workload(s))
	return s.lab.Start(s, cmd)
}

func (s session) run(line string) harness.Result { s.Helper(); return s.start(line).Succeed(s) }

// submit gives sbatch a script, and returns the job's id. The script knows $W whatever is exported.
func (s session) submit(options string, lines ...string) string {
	s.Helper()
	script := "#!/bin/sh -e\n" + strings.ReplaceAll(strings.Join(lines, "\n"), "$W", harness.Workload(s)) + "\n"
	harness.Check(s, os.WriteFile(s.path("job.sh"), []byte(script), 0o755))
	return strings.TrimSpace(s.run("sbatch --parsable " + options + " job.sh").Stdout)
}

// finish waits until the job has left its nodes, and checks the state that it ended in.
func (s session) finish(job, want string) {
	s.Helper()
	harness.Await(s, "the end of job "+job, func() bool { return s.run("sleep 0.1; squeue -h -j "+job).Stdout == "" })
	states := slices.Compact(strings.Fields(s.run("squeue -h -t all -o %T -j " + job).Stdout))
	if !slices.Equal(states, []string{want}) {
		s.Fatalf("job %s ended as %q, want %s:\n%s", job, states, want, s.start("cat slurm-*.out").Wait(s).Stdout)
	}
}

func (s session) read(name string) string {
	s.Helper()
	data, err := os.ReadFile(s.path(name))
	harness.Check(s, err)
	return string(data)
}

// jobOf returns the id of the one job that was submitted from this folder.
func (s session) jobOf() string {
	s.Helper()
	var jobs []string
	for line := range strings.Lines(s.run("squeue -h -t all -o '%A %Z'").Stdout) {
		if job, found := strings.CutSuffix(line, " "+s.dir+"\n"); found {
			jobs = append(jobs, job)
		}
	}
	if len(jobs) != 1 {
		s.Fatalf("want one job from %s, found %q", s.dir, jobs)
	}
	return jobs[0]
}

// A task is what one log must say: that it wrote so many bytes to its own file, and none to another task's.
type task struct {
	step  string
	id    int
	host  string
	file  string
	bytes int64
}

func (k task) label() string { return fmt.Sprintf("iotrace-%d@%s", k.id, k.host) }
func (k task) log() string   { return k.step + "/" + k.label() + ".iot" }

// writeByRank has task N write (N+1)*1000 bytes to PREFIX<N>.
func writeByRank(prefix string) string {
	return `sh -c 'exec $W write ` + prefix + `$SLURM_PROCID $((SLURM_PROCID + 1)) 1000'`
}

// ranks are the tasks of a step that ran writeByRank on the given hosts.
func ranks(step, prefix string, hosts ...string) []task {
	var tasks []task
	for id, host := range hosts {
		tasks = append(tasks, task{step, id, host, fmt.Sprint(prefix, id), int64(id+1) * 1000})
	}
	return tasks
}

// expectTasks checks that the job's default folder holds exactly these tasks' logs.
func (s session) expectTasks(job string, tasks ...task) {
	s.Helper()
	dir := "iotrace-" + job
	var names []string
	for _, k := range tasks {
		names = append(names, k.log())
	}
	s.expectLogs(dir, names...)
	for _, k := range tasks {
		log := harness.Logs(s.path(dir + "/" + k.log()))
		report := log.CompleteReport(s)
		if len(report.Tasks) != 1 || report.Tasks[0].Label != k.label() || report.Tasks[0].Step != k.step {
			s.Errorf("%s reports the tasks %+v", k.log(), report.Tasks)
		}
		for _, other := range tasks {
			var want int64
			if other == k {
				want = k.bytes
			}
			if got := report.File(s.path(other.file)).BytesWritten; got != want {
				s.Errorf("%s: %d bytes written to %s, want %d", k.log(), got, other.file, want)
			}
		}
		events := log.Events(s)
		expect(s, k.log()+": bytes in write events", events.Under(s.path(k.file)).Op("write").Bytes(), k.bytes)
		for _, e := range events {
			if e.Label != k.label() || e.Job != job || e.Step != k.step || e.Task != k.id || e.Host != k.host {
				s.Fatalf("%s holds the event %+v", k.log(), e)
			}
		}
	}
}

// expectLogs checks that dir holds exactly these files, and that they are the user's and private.
func (s session) expectLogs(dir string, want ...string) {
	s.Helper()
	var got []string
	harness.Check(s, filepath.Walk(s.path(dir), func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if owner := info.Sys().(*syscall.Stat_t); owner.Uid != lab.User.UID || owner.Gid != lab.User.GID {
			s.Errorf("%s belongs to %d:%d", path, owner.Uid, owner.Gid)
		}
		if !info.IsDir() {
			expect(s, "mode of "+path, info.Mode(), 0o600)
			got = append(got, strings.TrimPrefix(path, s.path(dir)+"/"))
		}
		return nil
	}))
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		s.Fatalf("logs in %s (-want +got):\n%s", dir, diff)
	}
}

// expectFiles checks everything that the folder holds.
func (s session) expectFiles(want ...string) {
	s.Helper()
	expect(s, "the folder", strings.Fields(s.run("ls -A").Stdout), want)
}

// readLog returns the two ends of a log, which must be finished.
func readLog(t *testing.T, path string) (*tracelog.Header, *tracelog.Footer) {
	t.Helper()
	reader, err := tracelog.Open(path)
	harness.Check(t, err)
	defer reader.Close()
	if reader.Footer() == nil {
		t.Fatalf("%s is unfinished", path)
	}
	return reader.Header(), reader.Footer()
}

// notices returns the lines of output that come from iotrace.
func notices(output string) []string {
	var found []string
	for line := range strings.Lines(output) {
		if _, text, ok := strings.Cut(line, "iotrace: "); ok {
			found = append(found, strings.TrimSpace(text))
		}
	}
	return found
}

func expect[V any](t harness.T, what string, got, want V) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
