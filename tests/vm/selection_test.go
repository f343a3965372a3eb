//go:build linux

package vm

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// whole runs on every guest what otherwise runs only on the oldest kernel, or only on amd64.
var whole = os.Getenv("IOTRACE_TEST_WHOLE") != ""

// The lists hold patterns for -test.skip. A test that is in none of them runs on every guest.
var (
	// These ask nothing of the kernel. `make test` runs them on this machine's own.
	onNoGuest = []string{
		// They only name, create or read logs.
		"TestCutOffLog", "TestDefaultFolder", "TestDirAndNamePatterns", "TestOutputFolderIsTakenLiterally", "TestLogsAreNeverOverwritten",
		// They only check the command line of `iotrace run`.
		"TestRunOfWhatCannotRun", "TestRunRefusesBadFlags",
		// They repeat a test with the same programs, loaded afresh. TestTracerInATimeNamespace uses the embedded collector.
		"/embedded",
	}
	// These are slow under emulation, and check iotrace's logic or larger cases of what other tests check on every guest.
	onOldestKernelOnly = []string{
		"TestRanks", "TestEveryOneOfMany", "TestOverflowAccountsForMillions", "TestOverflowOfNames", "TestRunsBoundToOnePath",
		"TestTracerInATimeNamespace", "TestNestedRun", "TestURingWithoutItsProbe", "TestLogOnNFSThatSquashesRoot", "TestOutOfMemory",
	}
	// These follow kernel structures that differ between releases, but not between architectures. arm64 is the slowest
	// to emulate, and amd64 runs them on the same release.
	onAMD64Only = []string{
		"TestNFS", "TestBytesFromStorage", "TestHung", "TestURingRequests//(sqpoll|workers)",
		"TestPathsAreAsTheTaskSeesThem", "TestPathsOnTheHost", "TestEachOfManyContainers", "TestPathsBeyondTheLimits", "TestOpenFileKeepsItsIdentity",
	}
)

// leftOut matches the tests that a guest does not run.
func leftOut(kernel Kernel) string {
	patterns := slices.Clone(onNoGuest)
	if kernel.Image != "" {
		return strings.Join(patterns, "|")
	}
	if kernel.Arch == runtime.GOARCH {
		// How `iotrace run` passes on signals, streams and limits depends on the architecture alone.
		patterns = append(patterns, "^TestRun[A-Z]")
	}
	if kernel.Arch == "arm64" {
		patterns = append(patterns, "/without_(fentry|any)") // they turn off probes that it lacks
	}
	if !whole && kernel != Kernels[0] {
		patterns = append(patterns, onOldestKernelOnly...)
	}
	if !whole && kernel.Arch != "amd64" {
		patterns = append(patterns, onAMD64Only...)
	}
	return strings.Join(patterns, "|")
}

// required names tests that must be seen to pass, so that a pattern cannot leave out a whole suite unnoticed.
func required(kernel Kernel) []string {
	tests := []string{"TestProbes", "TestCalls", "TestRandom"}
	everything := whole || kernel.Image != ""
	if everything || kernel.Arch == "amd64" {
		tests = append(tests, "TestNFS")
	}
	if everything || kernel == Kernels[0] {
		tests = append(tests, "TestOutOfMemory")
	}
	return tests
}

func TestEachPatternNamesATest(t *testing.T) {
	var source strings.Builder
	for _, suite := range []string{"capture", "vm/guest"} {
		files, err := filepath.Glob(harness.Root(t) + "/tests/" + suite + "/*_test.go")
		harness.Check(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			harness.Check(t, err)
			source.Write(text)
		}
	}
	for _, pattern := range slices.Concat(onNoGuest, onOldestKernelOnly, onAMD64Only) {
		if test, _, _ := strings.Cut(pattern, "/"); !strings.Contains(source.String(), "\nfunc "+test) {
			t.Errorf("no test is called %s", test)
		}
	}
}
