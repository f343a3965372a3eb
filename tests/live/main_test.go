//go:build linux

// Package live checks `iotrace top` and the Prometheus metrics on running jobs.
package live

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// These ids need no account.
const root, alice, bob = 0, 54321, 54322

func as(uid uint32, cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
	return cmd
}

// job is a traced workload that waits at its gates.
type job struct {
	*harness.Process
	id, dir string
	input   io.Writer
}

func start(t *testing.T, tracer *harness.Tracer, uid uint32, flags, steps string, environment ...string) job {
	t.Helper()
	dir := harness.TempDir(t)
	harness.Check(t, os.Chown(dir, int(uid), int(uid)))
	cmd := tracer.Command(t, dir, append([]string{"--flags", flags, "--", harness.Workload(t)}, strings.Fields(steps)...)...)
	cmd.Env = append(cmd.Env, environment...)
	input, err := cmd.StdinPipe()
	harness.Check(t, err)
	p := harness.Start(t, as(uid, cmd))
	p.AwaitOutput(t, "ready")
	return job{p, strconv.Itoa(cmd.Process.Pid), dir, input}
}

func (j job) release(t *testing.T) {
	t.Helper()
	_, err := io.WriteString(j.input, "\n")
	harness.Check(t, err)
}
