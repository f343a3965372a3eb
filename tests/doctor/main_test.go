//go:build linux

// Package doctor_test breaks a node in each way that `iotrace doctor` must name. Slurm's ways are in tests/slurm.
package doctor_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const nobody = 65534

type check struct{ Name, Status, Detail, Mend string }

type report struct {
	t      *testing.T
	OK     bool
	Checks []check
}

// command is doctor on a node without Slurm, started through the wrapper if there is one.
func command(t *testing.T, tracer *harness.Tracer, format string, wrapper ...string) *exec.Cmd {
	t.Helper()
	harness.RequireRoot(t)
	scratch := harness.TempDir(t)
	harness.Check(t, os.Chmod(scratch, 0o777))
	t.Cleanup(func() {
		if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
			t.Errorf("doctor left %v behind (%v)", left, err)
		}
	})
	cmd := exec.Command("env", append(wrapper, "env", "PATH="+scratch, "TMPDIR="+scratch,
		harness.Iotrace(t), "doctor", "--socket", tracer.Socket, "--config", tracer.Config, "--format", format)...)
	cmd.Dir, cmd.Env = scratch, harness.Environ()
	return cmd
}

func asUser(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	return cmd
}

// withMounts runs a script in a private mount namespace first.
func withMounts(script string) []string {
	return []string{"unshare", "--mount", "--propagation=private", "sh", "-ec", script + `; exec "$@"`, "sh"}
}

// examine checks that exactly these checks fail, that the exit status agrees, and that every fault has a remedy.
func examine(t *testing.T, cmd *exec.Cmd, failures string) report {
	t.Helper()
	result := harness.Start(t, cmd).Wait(t)
	r := report{t: t}
	if err := json.Unmarshal([]byte(result.Stdout), &r); err != nil {
		t.Fatalf("%v\n%s%s", err, result.Stdout, result.Stderr)
	}
	var failed []string
	for _, c := range r.Checks {
		if c.Status == "failed" {
			failed = append(failed, c.Name)
		}
		if fault := c.Status == "failed" || c.Status == "warning"; fault != (c.Mend != "") {
			t.Errorf("a remedy goes with a fault, and only with one: %+v", c)
		}
	}
	status := min(len(failures), 1)
	if strings.Join(failed, " ") != failures || result.Status.ExitStatus() != status || r.OK != (status == 0) {
		t.Errorf("want the failures %q, got status %d and\n%s%s", failures, result.Status.ExitStatus(), result.Stdout, result.Stderr)
	}
	return r
}

func (r report) expect(name, status string, words ...string) {
	r.t.Helper()
	for _, c := range r.Checks {
		if c.Name != name {
			continue
		}
		if c.Status != status {
			r.t.Errorf("want %s, got %+v", status, c)
		}
		for _, word := range words {
			if !strings.Contains(c.Detail+"\n"+c.Mend, word) {
				r.t.Errorf("%q is not in %+v", word, c)
			}
		}
		return
	}
	r.t.Errorf("there is no check %q", name)
}
