//go:build linux

// Package packaging inspects the packages, and installs into temporary folders. tests/vm/systemd runs the unit.
package packaging

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// try runs a bash script in dir. It has no time limit of its own, since it may have to compile much.
func try(dir, script string, args ...string) (string, error) {
	cmd := exec.Command("bash", append([]string{"-euo", "pipefail", "-c", script, "bash"}, args...)...)
	cmd.Dir = dir
	// A make that runs the tests would pass on its own variables.
	cmd.Env = append(harness.Environ(), "MAKEFLAGS=", "MAKELEVEL=", "LC_ALL=C.UTF-8")
	output, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func sh(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	output, err := try(dir, script, args...)
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", script, args, err, output)
	}
	return output
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	harness.Check(t, err)
	return string(text)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// clone returns a fresh clone of the files that git tracks or would add, as they are now, and its commit.
func clone(t *testing.T) (dir, commit string) {
	t.Helper()
	work := harness.TempDir(t)
	sh(t, harness.Root(t), `mkdir "$1/origin"
		git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$1/origin"
		cd "$1/origin"
		export GIT_CONFIG_GLOBAL=/dev/null
		git init -q && git add . && git -c user.name=test -c user.email= commit -qm test
		git clone -q . ../clone`, work)
	return work + "/clone", sh(t, work+"/clone", "git rev-parse HEAD")[:12]
}

// slurmRelease asks Slurm itself, and returns such as 22.05.
func slurmRelease(t *testing.T) string {
	t.Helper()
	return sh(t, "/", `PATH=${SLURM_PREFIX:-/usr}/sbin:$PATH slurmd -V | grep -oE '[0-9]+\.[0-9]+' | sed -n 1p`)
}
