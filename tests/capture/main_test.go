//go:build linux

// Package capture checks what iotrace records of known system calls. It needs root, the kernel, the binaries of
// $IOTRACE_TEST_BIN and a busybox's worth of shell commands, so it also runs in a bare virtual machine.
package capture

import (
	"io"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// workload returns the command line for steps, in which spaces separate words.
func workload(t *testing.T, steps string) []string {
	t.Helper()
	return append([]string{harness.Workload(t)}, strings.Fields(steps)...)
}

// trace runs the workload's steps in dir through the shared daemon.
func trace(t *testing.T, dir, flags, steps string) (harness.Logs, harness.Result) {
	t.Helper()
	return harness.Shared(t).Trace(t, dir, flags, workload(t, steps)...)
}

// eachCollector runs test once through the daemon and once with the embedded collector.
func eachCollector(t *testing.T, test func(*testing.T, *harness.Tracer)) {
	t.Helper()
	harness.RequireRoot(t)
	t.Run("daemon", func(t *testing.T) { test(t, harness.Shared(t)) })
	t.Run("embedded", func(t *testing.T) { test(t, harness.Embedded(t, "")) })
}

// eachABI runs test with the native workload and with the 32-bit one.
func eachABI(t *testing.T, test func(t *testing.T, program, arch string)) {
	t.Helper()
	t.Run("native", func(t *testing.T) { test(t, harness.Workload(t), runtime.GOARCH) })
	t.Run("32-bit", func(t *testing.T) { test(t, harness.Workload32(t), harness.Arch32) })
}

func untraced(dir string, argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = harness.Environ()
	return cmd
}

// gated is a process that waits for a byte of input at each of its gates.
type gated struct {
	*harness.Process
	input io.Writer
}

// startGated starts cmd and waits until it has said "ready".
func startGated(t *testing.T, cmd *exec.Cmd) gated {
	t.Helper()
	input, err := cmd.StdinPipe()
	harness.Check(t, err)
	process := harness.Start(t, cmd)
	process.AwaitOutput(t, "ready")
	return gated{process, input}
}

func (g gated) release(t *testing.T) {
	t.Helper()
	_, err := io.WriteString(g.input, "\n")
	harness.Check(t, err)
}

// numbers returns the numbers among the words of output.
func numbers(output string) []int {
	var found []int
	for word := range strings.FieldsSeq(output) {
		if n, err := strconv.Atoi(word); err == nil {
			found = append(found, n)
		}
	}
	return found
}

func equal[T any](t *testing.T, what string, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func column[T any](events harness.Events, field func(harness.Event) T) []T {
	var values []T
	for _, event := range events {
		values = append(values, field(event))
	}
	return values
}

func offsets(events harness.Events) []int64 {
	return column(events, func(e harness.Event) int64 { return e.Offset })
}

func pathsOf(events harness.Events) []string {
	return column(events, func(e harness.Event) string { return e.Path })
}

// written is what the workload's "write" adds to a report.
func written(path string, count, size int64) harness.FileTotals {
	return harness.FileTotals{Path: path, Opens: 1, Writes: count, BytesWritten: count * size}
}

// read is what the workload's "read" and "reread" add to a report.
func read(path string, count, size int64) harness.FileTotals {
	return harness.FileTotals{Path: path, Opens: 1, Reads: count, BytesRead: count * size}
}

// taskBytes returns what the only task read and wrote.
func taskBytes(report harness.Report) [2]int64 {
	return [2]int64{report.Tasks[0].BytesRead, report.Tasks[0].BytesWritten}
}

func hasTotals(t *testing.T, report harness.Report, want ...harness.FileTotals) {
	t.Helper()
	for _, file := range want {
		equal(t, "totals", report.File(file.Path), file)
	}
}
