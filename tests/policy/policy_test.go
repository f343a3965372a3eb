//go:build linux

// Package policy checks what a site can decide in the daemon's configuration.
package policy

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/cluster"
	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestDefaultFlagsYieldToTheUsers(t *testing.T) {
	tracer := harness.StartDaemon(t, "[policy]\ndefault_flags = 'terse,name=site'")
	for flags, want := range map[string]int{"": 0, "typical": 3} {
		dir := harness.TempDir(t)
		logs, _ := tracer.Trace(t, dir, flags, harness.Workload(t), "write", "out", "3", "10")
		if events := len(logs.Events(t).Op("write")); events != want || filepath.Base(logs.Only(t)) != "site.iot" {
			t.Errorf("with the flags %q: %d writes in %s", flags, events, logs.Only(t))
		}
	}
}

func TestOnlyThoseNamedMayTrace(t *testing.T) {
	tracer := harness.StartDaemon(t, "[policy]\nusers = ['nobody', 54001]\ngroups = [54900]")
	for user, allowed := range map[*syscall.Credential]bool{
		{Uid: 65534, Gid: 65534}: true, {Uid: 54001, Gid: 1}: true, {Uid: 54002, Gid: 54900}: true, {Uid: 54002, Gid: 1, Groups: []uint32{54900}}: true,
		{}: true, {Uid: 54002, Gid: 54001, Groups: []uint32{54901}}: false,
	} {
		cmd, logs := tracer.Prepare(t, "/", "", "true")
		harness.Check(t, os.Chmod(string(logs), 0o777))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
		if result := harness.Start(t, cmd).Wait(t); allowed != (result.Status == 0) || allowed == strings.Contains(result.Stderr, "policy.users") {
			t.Errorf("%+v: %+v", user, result)
		}
	}
}

type site struct {
	*testing.T
	lab *cluster.Cluster
	dir string
}

// job runs srun with the arguments, and returns its folder and what it said.
func (s site) job(args string) (dir, said string) {
	dir = s.lab.WorkDir(s)
	srun := s.lab.Run(s, dir, "sh", "-c", "srun -N2 -n2 "+args+" "+harness.Workload(s)+" write out{SLURM_PROCID} 7 100")
	return dir, cluster.WithoutQueueing(srun.Stderr)
}

// totals waits for the site's logs of a job, which must hold no operation's event.
func (s site) totals(job, count int) harness.Report {
	logs := harness.Logs(fmt.Sprint(s.dir, "/", job))
	harness.Await(s, "the site's logs", func() bool {
		paths, _ := filepath.Glob(string(logs) + "/0/*.iot")
		for _, path := range paths {
			if log, err := tracelog.Open(path); err != nil || log.Footer() == nil {
				return false
			}
		}
		return len(paths) == count
	})
	for _, path := range logs.Paths(s) {
		var stat syscall.Stat_t
		harness.Check(s, syscall.Stat(path, &stat))
		if h := harness.OpenLog(s, path).Header(); stat.Uid != 0 || stat.Mode&0o077 != 0 || h.UID != int(s.lab.User.UID) || h.Kernel == "" {
			s.Errorf("%s has the owner %d, the mode %o and the header %+v", path, stat.Uid, stat.Mode, h)
		}
	}
	if events := logs.Events(s).Op("write"); len(events) > 0 {
		s.Errorf("the site has events: %v", events)
	}
	return logs.CompleteReport(s)
}

func TestAlwaysOn(t *testing.T) {
	config, dir := cluster.ConfigFromEnvironment(), harness.TempDir(t)
	config.Daemon = fmt.Sprintf("[policy]\nalways_on = true\nsite_dir = %q", dir)
	s := site{t, cluster.Start(t, config), dir}

	for i, job := range []struct {
		option, says string
		files        int
	}{
		{"", "", 2},
		{"--iotrace", "logs are in", 3},
		{"--iotrace=path=/nowhere", "logs are in", 3},
		{"--iotrace=rank=1", "logs are in", 3},
	} {
		work, said := s.job(job.option)
		if files, _ := os.ReadDir(work); !strings.Contains(said, job.says) || job.says == "" && said != "" || len(files) != job.files {
			t.Errorf("srun %s said %q, and left %v", job.option, said, files)
		}
		if strings.Contains(job.option, "rank=") {
			if log := harness.Logs(fmt.Sprint(work, "/iotrace-", i+1)).Only(t); filepath.Base(log) != "iotrace-1@n2.iot" {
				t.Errorf("with rank=1, the user has %s", log)
			}
		}
		if report := s.totals(i+1, 2); report.File(work+"/out0").BytesWritten != 700 || report.File(work+"/out1").Writes != 7 {
			t.Errorf("srun %s: the site has %+v", job.option, report.Files)
		}
	}

	// The site has the job again once its user has looked.
	work := s.lab.WorkDir(t)
	cmd := s.lab.Command(t, work, "srun", harness.Workload(t), "write", "early", "2", "10", "+", "say", "ready", "+", "gate", "+", "write", "late", "3", "10")
	input, err := cmd.StdinPipe()
	harness.Check(t, err)
	srun := s.lab.Start(t, cmd)
	srun.AwaitOutput(t, "ready")
	s.lab.Run(t, work, harness.Iotrace(t), "attach", "--socket", s.lab.Socket, "--duration", "10ms", "5")
	s.lab.StopDaemon(t)
	if _, said := s.job(""); said != "" {
		t.Errorf("with no daemon, a job that did not ask heard %q", said)
	}
	s.lab.StartDaemon(t)
	_, err = io.WriteString(input, "\n")
	harness.Check(t, err)
	srun.Succeed(t)
	if report := s.totals(5, 1); report.File(work+"/early").Writes != 2 || report.File(work+"/late").Writes != 3 {
		t.Errorf("around an attach and a restart, the site has %+v", report.Files)
	}

	work = s.lab.WorkDir(t)
	srun = s.lab.Start(t, s.lab.Command(t, work, "sh", "-c",
		"srun -N2 -n2 --iotrace=rank=1 "+harness.Workload(t)+" write out{SLURM_PROCID} 2 10 + say ready + await go + write late{SLURM_PROCID} 3 10"))
	srun.AwaitOutput(t, "ready\nready")
	s.lab.StopDaemon(t)
	s.lab.StartDaemon(t)
	harness.MakeFile(t, work, "go", 0)
	srun.Succeed(t)
	if report := s.totals(7, 2); report.File(work+"/out0").Writes != 2 || report.File(work+"/late0").Writes != 3 {
		t.Errorf("of a task that rank= leaves out, the site has %+v after a restart", report.Files)
	}
}
