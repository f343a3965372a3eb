//go:build linux

package export

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/tests/duckdb"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// A bench is a folder in which to trace scripts and export their logs.
type bench struct {
	*testing.T
	dir string
}

func newBench(t *testing.T) bench { return bench{t, harness.TempDir(t)} }

func (b bench) path(name string) string { return filepath.Join(b.dir, name) }

// trace runs a script that knows the workload as $W and iotrace as $I, and returns its log.
func (b bench) trace(flags, script string) string {
	b.Helper()
	cmd, logs := harness.Shared(b).Prepare(b, b.dir, flags, "sh", "-ec", script)
	cmd.Env = append(cmd.Env, "W="+harness.Workload(b), "I="+harness.Iotrace(b))
	harness.Start(b, cmd).Succeed(b)
	return logs.Only(b)
}

// start runs iotrace as no task of Slurm, unless env says so.
func (b bench) start(env []string, args ...string) *harness.Process {
	cmd := exec.Command(harness.Iotrace(b), args...)
	cmd.Dir, cmd.Env = b.dir, append([]string{"TZ=UTC"}, env...)
	return harness.Start(b, cmd)
}

func exportArgs(format, out string, paths ...string) []string {
	return slices.Concat([]string{"export", "--format", format, "-o", out}, paths)
}

// export returns what the command said.
func (b bench) export(format, out string, paths ...string) string {
	b.Helper()
	return b.start(nil, exportArgs(format, out, paths...)...).Succeed(b).Stderr
}

func (b bench) query(sql string) []string { b.Helper(); return duckdb.Query(b, b.dir, sql) }

func (b bench) read(path string) []byte {
	b.Helper()
	data, err := os.ReadFile(path)
	harness.Check(b, err)
	return data
}

func (b bench) write(name string, data []byte) string {
	b.Helper()
	harness.Check(b, os.WriteFile(b.path(name), data, 0o600))
	return b.path(name)
}

func (b bench) list(name string) (names []string) {
	b.Helper()
	entries, err := os.ReadDir(b.path(name))
	harness.Check(b, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (b bench) expect(what string, got, want any) {
	b.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		b.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (b bench) expectText(text, part string) {
	b.Helper()
	if !strings.Contains(text, part) {
		b.Errorf("%q is missing from:\n%s", part, text)
	}
}
