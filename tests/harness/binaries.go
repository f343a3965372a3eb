//go:build linux

package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
)

// PrebuiltVariable names a folder that already holds iotrace, workload, workload32 and, for the Slurm tests,
// iotrace.so. With it the harness needs neither Go nor the source. Every user must be able to run what is there.
const PrebuiltVariable = "IOTRACE_TEST_BIN"

// Arch32 is the 32-bit ABI that this machine also runs, as a GOARCH.
var Arch32 = map[string]string{"amd64": "386", "arm64": "arm"}[runtime.GOARCH]

var (
	buildDir   = sync.OnceValues(func() (string, error) { return makeTempDir(&process) })
	moduleRoot = sync.OnceValues(findModuleRoot)

	iotrace  = binary("iotrace", func(out string) []string { return []string{"go", "build", "-o", out, "./cmd/iotrace"} })
	workload = binary("workload", func(out string) []string { return []string{"go", "build", "-o", out, "./tests/workload"} })
	plugin   = binary("iotrace.so", func(out string) []string { return []string{"make", "-C", "spankhook", "OUT=" + out} })

	workload32 = binary("workload32", func(out string) []string {
		return []string{"env", "GOARCH=" + Arch32, "go", "build", "-o", out, "./tests/workload"}
	})
)

// Iotrace returns the path of the iotrace binary.
func Iotrace(t T) string { t.Helper(); return need(t, iotrace) }

// Workload returns the path of the program in tests/workload.
func Workload(t T) string { t.Helper(); return need(t, workload) }

// Workload32 returns the path of the same program, built for Arch32.
func Workload32(t T) string { t.Helper(); return need(t, workload32) }

// Plugin returns the path of the SPANK plugin.
func Plugin(t T) string { t.Helper(); return need(t, plugin) }

// Root returns the top of the source tree.
func Root(t T) string { t.Helper(); return need(t, moduleRoot) }

// Tool returns the path of a program that the test cannot do without.
func Tool(t T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%v: `make test` installs it", err)
	}
	return path
}

func need(t T, find func() (string, error)) string {
	t.Helper()
	path, err := find()
	Check(t, err)
	return path
}

func binary(name string, recipe func(out string) []string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		if dir := os.Getenv(PrebuiltVariable); dir != "" {
			path, err := filepath.EvalSymlinks(filepath.Join(dir, name))
			if err != nil {
				return "", fmt.Errorf("$%s: %w", PrebuiltVariable, err)
			}
			return filepath.Abs(path)
		}
		root, err := moduleRoot()
		if err != nil {
			return "", err
		}
		dir, err := buildDir()
		if err != nil {
			return "", err
		}
		path := filepath.Join(dir, name)
		argv := recipe(path)
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir = root
		// Git refuses root a look at another user's checkout, which would fail the build.
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS="+os.Getenv("GOFLAGS")+" -buildvcs=false")
		if output, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
		}
		return path, os.Chmod(path, 0o755)
	})
}

func findModuleRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != "/"; dir = filepath.Dir(dir) {
		// A go.mod would not do: some tests have modules of their own.
		if _, err := os.Stat(filepath.Join(dir, "cmd", "iotrace")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("not inside the source tree, and $" + PrebuiltVariable + " is not set")
}
