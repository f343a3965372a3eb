//go:build linux

package report

import (
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestALogThatIsPresentTwiceCountsOnce(t *testing.T) {
	j := newJob(t)
	logs, _ := j.trace("", "$W write out 10 100")
	j.prepare("mkdir job; cp -r " + string(logs) + " job/0; cp -r job/0 job/0.bak")
	twice := harness.Logs(j.dir + "/job")
	r := j.report(twice)
	j.equal("tasks, bytes and warnings", []any{len(r.Tasks), r.Total.BytesWritten, len(r.Warnings)}, []any{1, int64(1000), 1})
	j.says(twice, "warning: 1 duplicate log")

	cat := twice.Read(t, "cat", "--format", "jsonl")
	j.equal("bytes in cat", harness.ParseEvents(t, cat.Stdout).Op("write").Bytes(), int64(1000))
	j.equal("cat warns", strings.Contains(cat.Stderr, "1 duplicate log"), true)
}

func TestFiltersTakePatternsAndSayWhenNothingMatches(t *testing.T) {
	j := newJob(t)
	j.prepare("mkdir -p data/deep")
	const script = "$W write data/a.pyc 1 1 + write data/deep/b.pyc 1 10 + write data/c.py 1 100"
	whole, _ := j.trace("", script)
	for pattern, want := range map[string]int64{
		"*.pyc": 11, j.dir + "/data/*.pyc": 1, j.dir + "/**/?.py*": 111, j.dir + "/d*/deep": 10, j.dir + "/dta": 0, "*.h5": 0,
	} {
		r := j.report(whole, "--path", pattern)
		j.equal(pattern+": bytes, and whether the report warns", []any{r.Total.BytesWritten, len(r.Warnings) > 0}, []any{want, want == 0})

		logs, result := j.trace("path="+pattern, script)
		j.equal(pattern+": bytes in the events, and whether the capture warns",
			[]any{logs.Events(t).Op("write").Bytes(), strings.Contains(result.Stderr, "matched none"), j.report(logs).hasBlindSpot("path-unmatched")},
			[]any{want, want == 0, want == 0})
		if want == 0 {
			j.says(whole, "matches no file", "--path", pattern)
			j.says(logs, "matched none")
		}
	}
}

func TestAPhaseWithoutEventsHasNoShare(t *testing.T) {
	j := newJob(t)
	logs, _ := j.trace("", `$I ctl pause; $I ctl mark dark; $W write out 10 100; $I ctl mark lit; $I ctl resume; $W write more 1 1; sleep 0.1`)
	shares := map[string]bool{}
	for _, p := range j.report(logs).Phases {
		shares[p.Name] = p.Busy.Share != nil && !p.Busy.NotKnown
	}
	j.equal("which phases have a share", shares, map[string]bool{"": true, "dark": false, "lit": true})

	terse, _ := j.trace("terse", "$W write out 10 100")
	j.equal("a period of a terse log", j.report(terse, "--since", "0s").Busy, busy{NotKnown: true})
}

func TestALogThatIsGoneIsNamed(t *testing.T) {
	for script, want := range map[string]string{
		"rm -r logs":      "the log's folder DIR/logs is gone",
		"rm logs/*/*.iot": "is gone",
		"mv logs moved":   "was moved to DIR/moved/",
	} {
		t.Run(script, func(t *testing.T) {
			j := newJob(t)
			cmd := harness.Shared(t).Command(t, j.dir, "-o", "logs", "--", "sh", "-c", "until ls logs/*/*.iot; do sleep 0.05; done; "+script)
			if said := harness.Start(t, cmd).Succeed(t).Stderr; !strings.Contains(said, strings.ReplaceAll(want, "DIR", j.dir)) {
				t.Errorf("want %q in:\n%s", want, said)
			}
		})
	}
}

func TestFaultsWithoutTimesAreABlindSpot(t *testing.T) {
	j := newJob(t)
	harness.MakeFile(t, j.dir, "data", 1<<20)
	tracer := harness.StartDaemon(t, `disable = ["fentry-faults", "fault-times"]`)
	logs, _ := tracer.Trace(t, j.dir, "", harness.Workload(t), "map-read", "data", "0", "1048576")
	j.says(logs, "blind spot: ")
	r := j.report(logs)
	j.equal("says so", r.hasBlindSpot("fault-times") || r.hasBlindSpot("page-faults"), true)
}
