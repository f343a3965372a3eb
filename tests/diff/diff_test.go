//go:build linux

// Package diff checks `iotrace diff` on real runs.
package diff

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type row struct {
	Name  string
	NameB string `json:"name_b"`
	A, B  *harness.FileTotals
}

type finding struct{ ID string }

type result struct {
	A, B struct {
		Complete bool
		Failed   int `json:"failed_tasks"`
	}
	Gone        []finding `json:"findings_gone"`
	New         []finding `json:"findings_new"`
	NotCompared []finding `json:"findings_not_compared"`
	Phases      []row
	Operations  []row
	Files       []row
	Changed     int `json:"changed_file_count"`
}

// trace runs steps in a folder of its own. In them, $PPID is the job's id.
func trace(t *testing.T, steps string) (dir, logs string) {
	t.Helper()
	dir = harness.TempDir(t)
	cmd, folder := harness.Shared(t).Prepare(t, dir, "", "sh", "-c", `exec "$0" `+steps, harness.Workload(t))
	harness.Start(t, cmd).Wait(t)
	return dir, string(folder)
}

func diff(t *testing.T, args ...string) harness.Result {
	t.Helper()
	return harness.Start(t, exec.Command(harness.Iotrace(t), append([]string{"diff"}, args...)...)).Wait(t)
}

func compare(t *testing.T, a, b string) (r result) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(diff(t, "--format", "json", "--top", "0", a, b).Stdout), &r))
	return r
}

func find(t *testing.T, rows []row, prefix string) row {
	t.Helper()
	i := slices.IndexFunc(rows, func(r row) bool { return strings.HasPrefix(r.Name, prefix) })
	if i < 0 {
		t.Fatalf("no %s in %+v", prefix, rows)
	}
	return rows[i]
}

func TestLargerWritesMendAFinding(t *testing.T) {
	before, a := trace(t, "write out.$PPID 32768 64 + write old 1 1")
	after, b := trace(t, `write out.$PPID 2 1048576 + write "$(printf 'new\033[2J')" 3 1 + exit 3`)

	r := compare(t, a, b)
	if out := find(t, r.Files, before+"/out."); !strings.HasPrefix(out.NameB, after+"/out.") ||
		out.A.Writes != 32768 || out.B.Writes != 2 || out.A.BytesWritten != 2<<20 || out.B.BytesWritten != 2<<20 {
		t.Errorf("the output: %+v, from %+v to %+v", out, out.A, out.B)
	}
	if old, added := find(t, r.Files, before+"/old"), find(t, r.Files, after+"/new"); old.B != nil || added.A != nil || added.B.Writes != 3 {
		t.Errorf("files of one run: %+v and %+v", old, added)
	}
	if writes := find(t, r.Operations, "write"); writes.A.Writes != 32769 || writes.B.Writes != 5 {
		t.Errorf("writes: from %+v to %+v", writes.A, writes.B)
	}
	if !slices.Equal(r.Gone, []finding{{"small-writes"}}) || len(r.New) != 0 || r.A.Failed != 0 || r.B.Failed != 1 || !r.A.Complete || !r.B.Complete {
		t.Errorf("findings and endings: %+v", r)
	}
	if back := compare(t, b, a); !slices.Equal(back.New, r.Gone) {
		t.Errorf("in reverse, the new findings are %v", back.New)
	}

	text := diff(t, a, b).Stdout
	for _, want := range []string{"gone", "small-writes", "32,769", `new\x1b[2J`} {
		if !strings.Contains(text, want) || strings.Contains(text, "\x1b") {
			t.Errorf("want %q, and no escape, in:\n%s", want, text)
		}
	}
	if same := compare(t, a, a); same.Changed != 0 || len(same.Gone)+len(same.New) != 0 {
		t.Errorf("a run differs from itself: %+v", same)
	}
}

func TestWhatATerseRunCannotShowIsNotGone(t *testing.T) {
	dir := harness.TempDir(t)
	harness.MakeFile(t, dir, "in", 1<<20)
	var logs []string
	for _, level := range []string{"typical", "terse"} {
		folder, _ := harness.Shared(t).Trace(t, dir, level, harness.Workload(t), "reread", "in", "100", "1048576")
		logs = append(logs, string(folder))
	}
	r := compare(t, logs[0], logs[1])
	if repeated := (finding{"repeated-reads"}); slices.Contains(r.Gone, repeated) || !slices.Contains(r.NotCompared, repeated) || len(r.Phases) > 0 {
		t.Errorf("%+v", r)
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	empty := harness.TempDir(t)
	for want, args := range map[string][]string{
		"two runs":       {empty},
		"no logs":        {empty, empty},
		"unknown format": {"--format", "html", empty, empty},
	} {
		if got := diff(t, args...); got.Status == 0 || !strings.Contains(got.Stderr, want) {
			t.Errorf("%v: want a failure that says %q, got %+v", args, want, got)
		}
	}
}
