//go:build linux

// Package steering checks the controls of a capture against the real kernel: what each keeps, and what it leaves out.
package steering

import (
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A job is a shell script in a folder of its own, which knows the workload as $W and iotrace as $I.
type job struct {
	*testing.T
	dir    string
	tracer *harness.Tracer
}

func newJob(t *testing.T) job { return job{t, harness.TempDir(t), harness.Shared(t)} }

func (j job) prepare(flags, script string) (*exec.Cmd, harness.Logs) {
	cmd, logs := j.tracer.Prepare(j, j.dir, flags, "sh", "-c", script)
	cmd.Env = append(cmd.Env, "W="+harness.Workload(j), "I="+harness.Iotrace(j))
	return cmd, logs
}

func (j job) run(flags, script string) (harness.Logs, harness.Result) {
	cmd, logs := j.prepare(flags, script)
	return logs, harness.Start(j, cmd).Wait(j)
}

// start returns once the script has said "ready". Each call of proceed lets it past one gate.
func (j job) start(flags, script string) (logs harness.Logs, p *harness.Process, proceed func()) {
	cmd, logs := j.prepare(flags, script)
	gate, err := cmd.StdinPipe()
	harness.Check(j, err)
	p = harness.Start(j, cmd)
	p.AwaitOutput(j, "ready")
	return logs, p, func() {
		_, err := io.WriteString(gate, "\n")
		harness.Check(j, err)
	}
}

// waitForLock returns a script in which command first waits at least so many seconds for the file "lock". The time
// starts once /proc/locks lists the waiter, however long that took to start.
func waitForLock(seconds, command string) string {
	return `exec 9>lock; flock 9; flock lock ` + command + ` 9>&- &
		until grep -q -e "-> FLOCK .* $! " /proc/locks; do sleep 0.01; done; sleep ` + seconds + `; exec 9>&-; wait`
}

// line is what these tests need of a line of jsonl.
type line struct {
	Op, Path, Errno, Text, Mark string
	Offset, Bytes, Count        int64
	PID                         int
	Stack                       []string
}

func parse(t *testing.T, text string) (lines []line) {
	t.Helper()
	for row := range strings.Lines(text) {
		var l line
		harness.Check(t, json.Unmarshal([]byte(row), &l))
		lines = append(lines, l)
	}
	return lines
}

func (j job) cat(logs harness.Logs, options ...string) []line {
	j.Helper()
	return parse(j.T, logs.Read(j, append([]string{"cat", "--format", "jsonl"}, options...)...).Stdout)
}

// story tells the marks, and the events on the job's folder, in a few words each, with repeats counted.
func (j job) story(lines []line) (story []string) {
	last, repeats := "", 0
	for _, l := range lines {
		name, err := filepath.Rel(j.dir, l.Path)
		words := strings.TrimSpace(l.Op + " " + name + " " + l.Errno)
		if l.Op == "mark" {
			words = strings.TrimSpace(l.Mark + " " + l.Text)
		} else if err != nil || name == "." || strings.HasPrefix(name, "..") {
			continue
		}
		if repeats++; words != last {
			story, last, repeats = append(story, words), words, 1
		} else {
			story[len(story)-1] = fmt.Sprintf("%s x%d", words, repeats)
		}
	}
	return story
}

func (j job) expectStory(logs harness.Logs, want ...string) {
	j.Helper()
	equal(j.T, "events", j.story(j.cat(logs)), want)
}

func (j job) expectWritten(logs harness.Logs, name string, writes, bytes int64) {
	j.Helper()
	totals := logs.CompleteReport(j).File(filepath.Join(j.dir, name))
	equal(j.T, "writes and bytes in the totals of "+name, []int64{totals.Writes, totals.BytesWritten}, []int64{writes, bytes})
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text, part string, want bool) {
	t.Helper()
	if strings.Contains(text, part) != want {
		t.Errorf("holding %q should be %v for:\n%s", part, want, text)
	}
}
