//go:build linux

package tools

import (
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// naming is how a system call names its file.
type naming int

const (
	byDescriptor naming = iota
	byPath
	byFolderAndPath
)

var (
	readCalls  = strings.Fields("read pread64 readv preadv preadv2")
	writeCalls = strings.Fields("write pwrite64 writev pwritev pwritev2")
	listCalls  = strings.Fields("getdents getdents64")

	compared = namings(map[naming][]string{
		byDescriptor:    slices.Concat(readCalls, writeCalls, listCalls, strings.Fields("close lseek fsync fdatasync fstat ftruncate fallocate")),
		byPath:          strings.Fields("open creat stat lstat access unlink rename link mkdir rmdir truncate"),
		byFolderAndPath: strings.Fields("openat openat2 newfstatat statx faccessat faccessat2 unlinkat renameat renameat2 linkat mkdirat"),
	})

	// With -xx strace prints every byte of a name in hex, so no name can hold a delimiter.
	straceLine = regexp.MustCompile(`^(\w+)\((.*)\) += (-?\d+)`)
	descriptor = regexp.MustCompile(`<((?:\\x..)*)>`)
	quoted     = regexp.MustCompile(`"((?:\\x..)*)"`)
)

func namings(groups map[naming][]string) map[string]naming {
	calls := map[string]naming{}
	for naming, names := range groups {
		for _, name := range names {
			calls[name] = naming
		}
	}
	return calls
}

type use struct{ Path, Call string }

type counts struct{ Calls, Errors, Bytes int64 }

type tally map[use]counts

func (t tally) add(path, call string, result int64) {
	sum := t[use{path, call}]
	sum.Calls++
	if result < 0 {
		sum.Errors++
	} else if slices.Contains(readCalls, call) || slices.Contains(writeCalls, call) || slices.Contains(listCalls, call) {
		sum.Bytes += result
	}
	t[use{path, call}] = sum
}

func (t tally) bytes(calls []string) (sum int64) {
	for use, counts := range t {
		if slices.Contains(calls, use.Call) {
			sum += counts.Bytes
		}
	}
	return sum
}

// compareWithStrace runs argv once, under strace under iotrace, and requires both to have seen the same calls, errors
// and bytes on each file in dir. The command must stay in dir. It returns strace's tally.
func compareWithStrace(t *testing.T, dir string, argv ...string) tally {
	t.Helper()
	output := harness.TempDir(t)
	filter := "trace=?" + strings.Join(slices.Collect(maps.Keys(compared)), ",?")
	strace := []string{harness.Tool(t, "strace"), "-ff", "-qq", "-y", "-xx", "-s0", "-e", filter, "-o", output + "/thread"}
	logs, _ := harness.Shared(t).Trace(t, dir, "", append(strace, argv...)...)

	want := tally{}
	for _, path := range harness.Logs(output).Paths(t) {
		text, err := os.ReadFile(path)
		harness.Check(t, err)
		parseStrace(t, string(text), dir, want)
	}

	got, events := tally{}, logs.Events(t)
	stracePID := events[0].PID
	for _, event := range events.Under(dir) {
		if _, ok := compared[event.Call]; ok && event.PID != stracePID {
			result := max(event.Bytes, 0)
			if event.Errno != "" {
				result = -1
			}
			got.add(event.Path, event.Call, result)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("calls by file (-strace +iotrace):\n%.8000s", diff)
	}

	_, sum := filesUnder(logs.CompleteReport(t), dir)
	if read, written := want.bytes(readCalls), want.bytes(writeCalls); sum.BytesRead != read || sum.BytesWritten != written {
		t.Errorf("the report has %d B read and %d B written, strace %d and %d", sum.BytesRead, sum.BytesWritten, read, written)
	}
	return want
}

func parseStrace(t *testing.T, text, dir string, into tally) {
	t.Helper()
	for line := range strings.Lines(text) {
		match := straceLine.FindStringSubmatch(line)
		if match == nil {
			continue // a signal, or a call that never returned
		}
		call, args := match[1], match[2]
		result, err := strconv.ParseInt(match[3], 10, 64)
		harness.Check(t, err)

		start, name := dir, ""
		if compared[call] != byPath {
			start = strings.TrimSuffix(firstName(t, descriptor, args), " (deleted)")
		}
		if compared[call] != byDescriptor {
			name = firstName(t, quoted, args)
		}
		if filepath.IsAbs(name) {
			start = "/"
		}
		if path := filepath.Join(start, name); harness.Within(path, dir) {
			into.add(path, call, result)
		}
	}
}

func firstName(t *testing.T, pattern *regexp.Regexp, args string) string {
	t.Helper()
	match := pattern.FindStringSubmatch(args)
	if match == nil {
		return ""
	}
	name, err := hex.DecodeString(strings.ReplaceAll(match[1], `\x`, ""))
	harness.Check(t, err)
	return string(name)
}
