//go:build linux

// Package harness drives the real iotrace binary for end-to-end tests and benchmarks.
//
// It decodes iotrace's output with its own types, so a change to the promised keys fails the tests. Every command it
// makes names a private socket and configuration: none reaches a daemon that the machine already runs.
package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
)

// Timeout bounds every wait. It only turns a hang into a failure, so it allows for the largest cases on a busy machine.
const Timeout = 10 * time.Minute

// Emulated reports whether the tests run in a guest, under software emulation.
var Emulated = os.Getenv("IOTRACE_TEST_EMULATED") != ""

// Scaled picks the size of a big case: full, or small under emulation.
func Scaled(full, small int) int {
	if Emulated {
		return small
	}
	return full
}

// T is the part of testing.TB that the harness uses.
type T interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// program is the T of a whole process: it owns what the tests of a package share.
type program struct {
	mu       sync.Mutex
	cleanups []func()
	failed   bool
}

var process program

func (p *program) Helper() {}

func (p *program) Cleanup(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, f)
}

func (p *program) Errorf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failed = true
	fmt.Fprintf(os.Stderr, "FAIL: "+format+"\n", args...)
}

func (p *program) Fatalf(format string, args ...any) {
	p.Errorf(format, args...)
	p.exit(1)
}

func (p *program) exit(status int) {
	p.mu.Lock()
	cleanups := p.cleanups
	p.cleanups = nil
	p.mu.Unlock()
	for _, f := range slices.Backward(cleanups) {
		f()
	}
	if p.failed {
		status = max(status, 1)
	}
	os.Exit(status)
}

// Main is the TestMain of a package that uses the harness. It removes the binaries and the shared daemon, and exits.
func Main(m *testing.M) { process.exit(m.Run()) }

// Program is Main for a command that is not a test.
func Program(run func(T)) {
	run(&process)
	process.exit(0)
}

// Check ends the test on an error.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// RequireRoot fails the test unless it runs as root.
func RequireRoot(t T) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Fatalf("this test loads BPF programs and needs root: run `make test`, or go test -exec sudo")
	}
}

// TempDir returns a folder that goes with the test. Unlike testing's, every user can enter it, its path has no
// symbolic link, and it is short enough to hold a socket.
func TempDir(t T) string {
	t.Helper()
	dir, err := makeTempDir(t)
	Check(t, err)
	return dir
}

// TempDirWith is TempDir, with these folders in it.
func TempDirWith(t T, folders ...string) string {
	t.Helper()
	dir := TempDir(t)
	for _, name := range folders {
		Check(t, os.MkdirAll(dir+"/"+name, 0o755))
	}
	return dir
}

func makeTempDir(owner T) (string, error) {
	dir, err := os.MkdirTemp("", "iot")
	if err != nil {
		return "", err
	}
	owner.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			owner.Errorf("%v", err)
		}
	})
	if err := os.Chmod(dir, 0o755); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// MakeFile creates a file of size bytes in dir, and returns its path.
func MakeFile(t T, dir, name string, size int) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Check(t, os.WriteFile(path, make([]byte, size), 0o644))
	return path
}

// Await polls until done reports true.
func Await(t T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Timeout); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// AwaitFile waits until path exists.
func AwaitFile(t T, path string) {
	t.Helper()
	Await(t, path, func() bool {
		_, err := os.Stat(path)
		return err == nil
	})
}
