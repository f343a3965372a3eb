//go:build linux && lustre

// Package lustre holds the tests that need a Lustre with two OSTs, and its client to themselves: they drop its caches
// and read its counters. IOTRACE_TEST_LUSTRE names one folder through two mounts, as in /mnt/a:/mnt/b.
package lustre

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

const mib = 1 << 20

func TestMain(m *testing.M) { harness.Main(m) }

// A scratch is a new folder, as this client and the other see it.
type scratch struct {
	*testing.T
	dir, other string
}

func newScratch(t *testing.T) scratch {
	t.Helper()
	first, second, found := strings.Cut(os.Getenv("IOTRACE_TEST_LUSTRE"), ":")
	if !found {
		t.Fatal("IOTRACE_TEST_LUSTRE must name one folder through two mounts of Lustre, as in /mnt/a:/mnt/b")
	}
	dir, err := os.MkdirTemp(first, "")
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, os.RemoveAll(dir)) })
	return scratch{t, dir, filepath.Join(second, filepath.Base(dir))}
}

func (s scratch) argv(script string) []string {
	return []string{"sh", "-ec", fmt.Sprintf("W=%s OTHER=%s; %s", harness.Workload(s), s.other, script)}
}

func (s scratch) run(script string) string {
	s.Helper()
	cmd := exec.Command("sh", s.argv(script)[1:]...)
	cmd.Dir = s.dir
	return harness.Start(s, cmd).Succeed(s).Stdout
}

func (s scratch) trace(script string) (harness.Logs, string) {
	s.Helper()
	logs, result := harness.Shared(s).Trace(s, s.dir, "", s.argv(script)...)
	return logs, result.Stdout
}

// chill empties the client's caches and counters.
func (s scratch) chill() {
	s.run("sync; lctl set_param -n 'ldlm.namespaces.*osc*.lru_size=clear' 'osc.*.stats=clear' 'mdc.*.stats=clear'")
}

// fetched returns the bytes that Lustre says it has read from its targets.
func (s scratch) fetched() (sum int64) {
	for line := range strings.Lines(s.run("lctl get_param -n 'osc.*.stats'")) {
		if f := strings.Fields(line); len(f) > 6 && f[0] == "read_bytes" {
			bytes, err := strconv.ParseInt(f[6], 10, 64)
			harness.Check(s, err)
			sum += bytes
		}
	}
	return sum
}

type layout struct {
	Size  int64 `json:"stripe_size"`
	Count int64 `json:"stripe_count"`
}

type file struct {
	harness.FileTotals
	Storage *int64 `json:"storage_bytes"`
	Layout  layout
	Profile struct {
		Read struct {
			CachedShare *float64 `json:"cached_share"`
		}
	}
}

type report struct {
	Complete bool
	Files    []file
	Findings []struct{ ID, Path string }
}

func (s scratch) report(logs harness.Logs) (r report) {
	s.Helper()
	if logs.Decode(s, &r, "report", "--format", "json", "--top", "0"); !r.Complete {
		s.Error("the trace is not complete")
	}
	return r
}

func (s scratch) file(r report, name string) file {
	s.Helper()
	i := slices.IndexFunc(r.Files, func(f file) bool { return f.Path == s.dir+"/"+name })
	if i < 0 {
		s.Fatalf("the report lacks %s", name)
	}
	return r.Files[i]
}

type event struct {
	Op, Path, Fault, Request string
	Flags                    string `json:"open_flags"`
}

func (s scratch) events(logs harness.Logs, op string) (events []event) {
	for line := range strings.Lines(logs.Read(s, "cat", "--format", "jsonl", "--path", s.dir).Stdout) {
		var e event
		if harness.Check(s, json.Unmarshal([]byte(line), &e)); e.Op == op {
			events = append(events, e)
		}
	}
	return events
}

func TestColdReadsAreNotCalledCached(t *testing.T) {
	const size = 128 * mib
	s := newScratch(t)
	s.run("$W write file 8 16777216")
	for _, how := range []string{"bs=16M iflag=direct", "bs=16M", "bs=64k"} {
		s.chill()
		logs, _ := s.trace("dd if=file of=/dev/null " + how)
		f := s.file(s.report(logs), "file")
		if fetched := s.fetched(); fetched != size || f.BytesRead != size || f.Storage != nil || f.Profile.Read.CachedShare != nil {
			t.Errorf("%s: Lustre fetched %d B, and the report has %+v", how, fetched, f)
		}
		if text := logs.Read(t, "report", "--verbose", "--path", s.dir).Stdout; strings.Contains(text, "% cached") {
			t.Errorf("%s:\n%s", how, text)
		}
	}
}

func TestMajorFaultsAreTheKernels(t *testing.T) {
	s := newScratch(t)
	s.run("$W write file 16 1048576")
	s.chill()
	logs, printed := s.trace("$W map-read file 0 16777216")
	var faults, counted int
	_, err := fmt.Sscan(printed, &faults, &counted)
	harness.Check(t, err)
	major := len(slices.DeleteFunc(s.events(logs, "fault"), func(e event) bool { return e.Fault != "major" }))
	t.Logf("%d major faults in the log, %d by getrusage", major, counted)
	if counted == 0 || major != counted {
		t.Fail()
	}
}

func TestEachIoctlOfLfsIsAnEvent(t *testing.T) {
	s := newScratch(t)
	s.run("$W write-each f 100")
	const command = "lfs getstripe -r . >/dev/null"
	want := len(regexp.MustCompile(`ioctl\(\d+<`+s.dir).FindAllString(s.run("exec 2>&1; strace -y -e trace=ioctl "+command), -1))
	logs, _ := s.trace(command)
	ioctls := s.events(logs, "ioctl")
	t.Logf("%d ioctls in the log, %d by strace", len(ioctls), want)
	if want < 100 || len(ioctls) != want {
		t.Fail()
	}
	if i := slices.IndexFunc(ioctls, func(e event) bool { return strings.HasPrefix(e.Request, "0x") }); i >= 0 {
		t.Errorf("a request has no name: %+v", ioctls[i])
	}

	logs, _ = s.trace("lfs setstripe -c 2 new")
	if opens := s.events(logs, "open"); !slices.ContainsFunc(opens, func(e event) bool { return strings.Contains(e.Flags, "O_LOV_DELAY_CREATE") }) {
		t.Errorf("no open has O_LOV_DELAY_CREATE: %+v", opens)
	}
}

func TestLayoutsAreThoseThatLfsSet(t *testing.T) {
	s := newScratch(t)
	s.run("lfs setstripe -c 1 -S 1M one; lfs setstripe -c 2 -S 4M two; lfs setstripe -E 2M -c 1 -S 1M -E 64M -c 2 -S 2M -E -1 -S 8M growing")
	logs, _ := s.trace("for f in one two growing; do $W write $f 8 1048576; done; $W write small 1 1000")
	r := s.report(logs)
	for name, want := range map[string]layout{"one": {mib, 1}, "two": {4 * mib, 2}, "growing": {2 * mib, 2}, "small": {}} {
		if got := s.file(r, name).Layout; got != want {
			t.Errorf("%s: want %+v, got %+v", name, want, got)
		}
	}
}

// Each file is looked up during the pause, when only its first component has storage.
func TestLayoutsThatGrowAfterTheirLookup(t *testing.T) {
	s := newScratch(t)
	s.run("for f in kept removed; do lfs setstripe -E 2M -c 1 -S 1M -E -1 -c 2 -S 2M $f; done")
	logs, _ := s.trace(`for f in kept removed; do
		$W write $f 1 1048576; sleep 3
		for r in 0 1 2 3; do PMI_RANK=$r dd if=/dev/zero of=$f bs=4M count=4 seek=$((4 * r)) conv=notrunc,fsync & done; wait
	done; rm removed`)
	r := s.report(logs)
	for name, want := range map[string]layout{"kept": {2 * mib, 2}, "removed": {}} {
		if got := s.file(r, name).Layout; got != want || slices.Contains(r.Findings, struct{ ID, Path string }{"one-stripe", s.dir + "/" + name}) {
			t.Errorf("%s: want %+v and no one-stripe, got %+v and %+v", name, want, got, r.Findings)
		}
	}
}

func TestFewLayoutsAreLookedUp(t *testing.T) {
	s := newScratch(t)
	logs, _ := s.trace("for i in $(seq 40); do $W write f$i 1 1048576; done")
	if found := slices.DeleteFunc(s.report(logs).Files, func(f file) bool { return f.Layout == layout{} }); len(found) != 32 {
		t.Errorf("%d of 40 files of 1 MiB have a layout, not 32", len(found))
	}
}

func TestRanksOnOneStripe(t *testing.T) {
	for stripes, want := range map[int]bool{1: true, 2: false} {
		s := newScratch(t)
		s.run(fmt.Sprint("lfs setstripe -c ", stripes, " shared"))
		logs, _ := s.trace("for r in 0 1 2 3; do PMI_RANK=$r dd if=/dev/zero of=shared bs=4M count=4 seek=$((4 * r)) conv=notrunc,fsync & done; wait")
		r := s.report(logs)
		if got := slices.Contains(r.Findings, struct{ ID, Path string }{"one-stripe", s.dir + "/shared"}); got != want {
			t.Errorf("with %d stripes: %+v", stripes, r.Findings)
		}
	}
}

func TestAppendAfterTheOtherClientTruncates(t *testing.T) {
	s := newScratch(t)
	logs, size := s.trace(`exec 3>>log; $W write-fd 3 1 9000; : >$OTHER/log; $W write-fd 3 2 100; stat -c %s log`)
	var offsets []int64
	for _, e := range logs.Events(t).Op("write").Under(s.dir + "/log") {
		offsets = append(offsets, e.Offset)
	}
	if size != "200\n" || !slices.Equal(offsets, []int64{0, 0, 100}) {
		t.Errorf("the file has %q bytes, and the appends the offsets %v", size, offsets)
	}
}
