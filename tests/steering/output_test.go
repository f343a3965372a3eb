//go:build linux

package steering

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestLogsOfLinesAreReadByCatAndReport(t *testing.T) {
	for format, pattern := range map[string]string{"text": `(?m)^2\S+ iotrace-0@\S+ .* write +write .*/f$`, "jsonl": `(?m)^\{.*"op":"write".*/f".*\}$`} {
		t.Run(format, func(t *testing.T) {
			j := newJob(t)
			logs, _ := j.run("format="+format, `$W write f 3000 10; $I ctl mark 'a "b"'; $W write 'odd name' 1 7`)
			text, err := os.ReadFile(logs.Only(t))
			harness.Check(t, err)
			equal(t, "lines of writes in the file", len(regexp.MustCompile(pattern).FindAll(text, -1)), 3000)
			j.expectStory(logs, "open f", "write f x3000", "close f", `text a "b"`, "open odd name", "write odd name", "close odd name")
			j.expectWritten(logs, "f", 3000, 30_000)

			harness.Check(t, os.Truncate(logs.Only(t), int64(len(text)/2)))
			equal(t, "complete when cut", logs.Report(t).Complete, false)
		})
	}
}

func TestLiveLinesComeWhileTheJobRuns(t *testing.T) {
	label := regexp.MustCompile(`(?m)^\S+ iotrace-0@\S+ .* write .*/f$`)
	for _, flag := range []string{"stdout", "stderr"} {
		t.Run(flag, func(t *testing.T) {
			j := newJob(t)
			logs, p, proceed := j.start(flag+",class=data", `$W write f 3 10 + say ready + gate + write f 2000 10`)
			chosen, other := p.Stdout, p.Stderr
			if flag == "stderr" {
				chosen, other = other, chosen
			}
			harness.Await(t, "the first lines", func() bool { return len(label.FindAllString(chosen(), -1)) == 3 })
			proceed()
			p.Succeed(t)
			equal(t, "whole lines", len(label.FindAllString(chosen(), -1)), 2003)
			contains(t, other(), "iotrace-0@", false)
			j.expectStory(logs, "write f x2003")
		})
	}
}

func TestCatFollowsALogUntilItEnds(t *testing.T) {
	for _, format := range []string{"binary", "text"} {
		t.Run(format, func(t *testing.T) {
			j := newJob(t)
			logs, p, proceed := j.start("format="+format, `$W write early 3 1 + say ready + gate + write late 50000 1`)
			cat := harness.Start(t, exec.Command(harness.Iotrace(t), "cat", "--follow", "--format=jsonl", "--op=write", string(logs)))
			cat.AwaitOutput(t, "/early")
			contains(t, cat.Stdout(), "/late", false)
			proceed()
			p.Succeed(t)
			equal(t, "events", j.story(parse(t, cat.Succeed(t).Stdout)), []string{"write early x3", "write late x50000"})
		})
	}
}

func TestCatFilters(t *testing.T) {
	j := newJob(t)
	logs, result := j.run("", `$W pid + write a 2 1; sleep 1; date -u +%Y-%m-%dT%H:%M:%S.%NZ; $W write ab 3 1`)
	pid, between, _ := strings.Cut(strings.TrimSpace(result.Stdout), "\n")
	_, err := time.Parse(time.RFC3339Nano, between)
	harness.Check(t, err)
	first, second := []string{"open a", "write a x2", "close a"}, []string{"open ab", "write ab x3", "close ab"}
	for options, want := range map[string][]string{
		"--pid " + pid: first, "--path " + j.dir + "/a": first, "--until " + between: first, "--since " + between: second,
		"--op write,close --path " + j.dir + "/ab": second[1:], "--task 1-9": nil, "--task 0 --since 0s --op open": {"open a", "open ab"},
		"--since 1h": nil,
	} {
		equal(t, options, j.story(j.cat(logs, strings.Fields(options)...)), want)
	}
	refused := harness.Start(t, exec.Command(harness.Iotrace(t), "cat", "--op", "raed", string(logs))).Wait(t)
	contains(t, refused.Stderr, `--op: "raed" is none of`, true)
}

func TestCapEndsTheEventsAndKeepsTheTotals(t *testing.T) {
	const writes, totalsAndFooter = 300_000, 16 << 10
	for flags, limit := range map[string]int64{
		"max=64k": 64 << 10, "max=64k,format=text": 64 << 10, "max=64k,format=jsonl": 64 << 10, "max=1m,stack=16,format=text": 1 << 20,
	} {
		t.Run(flags, func(t *testing.T) {
			j := newJob(t)
			logs, _ := j.run(flags, fmt.Sprint(`exec $W write f `, writes, ` 1 + write late 1 1`))
			info, err := os.Stat(logs.Only(t))
			harness.Check(t, err)
			if info.Size() < limit*3/4 || info.Size() > limit+totalsAndFooter {
				t.Errorf("the log has %d bytes", info.Size())
			}
			story := j.story(j.cat(logs))
			if len(story) != 2 || !strings.HasPrefix(story[1], "write f x") {
				t.Errorf("want the first writes and nothing after, got %q", story)
			}
			equal(t, "notices", counts(j.cat(logs), "event=capped"), []int64{1})
			contains(t, logs.Read(t, "report").Stdout, "reached its cap", true)
			j.expectWritten(logs, "f", writes, writes)
			j.expectWritten(logs, "late", 1, 1)
		})
	}
}

func TestReportWhenTheStepEnds(t *testing.T) {
	const script = `exec $W write f1 9 1000000 + write f2 1 6 + write f3 1 5 + write f4 1 4 + write f5 1 3 + write f6 1 2`
	for flags, lists := range map[string][2]bool{"report=none": {}, "report=concise": {true, false}, "terse report=verbose": {true, true}} {
		j := newJob(t)
		_, result := j.run(flags, script)
		// On a busy machine, the longest call may be to any file.
		report := regexp.MustCompile(`(?m)^Longest .*$`).ReplaceAllString(result.Stderr, "Longest")
		contains(t, report, j.dir+"/f1", lists[0])
		contains(t, report, j.dir+"/f6", lists[1])
		equal(t, "standard output", result.Stdout, "")
	}
}
