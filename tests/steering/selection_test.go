//go:build linux

package steering

import (
	"os"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestFiltersChooseEventsAndLeaveTotalsExact(t *testing.T) {
	const script = `$W write a/small 500 100 + write ab/large 3 8192 + write a/deep/more 2 4096; $W read missing 1 1 2>/dev/null`
	small, large := []string{"open a/small", "write a/small x500", "close a/small"}, []string{"open ab/large", "write ab/large x3", "close ab/large"}
	more, missing := []string{"open a/deep/more", "write a/deep/more x2", "close a/deep/more"}, []string{"open missing ENOENT"}
	for flags, parts := range map[string][][]string{
		"class=data":                 {small[1:2], large[1:2], more[1:2]},
		"Class=Sync, process,":       nil,
		"class=meta":                 {{small[0], small[2], large[0], large[2], more[0], more[2]}, missing},
		"path=a":                     {small, more},
		"path=link":                  {small, more},
		"path=a/deep,./ab":           {large, more},
		"skip=a":                     {large, missing},
		"path=a skip=a/deep":         {small},
		"path=a/deep skip=a":         {more},
		"size=4K":                    {large[1:2], more[1:2]},
		"size=4097":                  {large[1:2]},
		"errors":                     {missing},
		"class=data,size=4k,skip=ab": {more[1:2]},
		"paused":                     nil,
	} {
		t.Run(flags, func(t *testing.T) {
			j := newJob(t)
			harness.Check(t, os.MkdirAll(j.dir+"/a/deep", 0o755))
			harness.Check(t, os.Mkdir(j.dir+"/ab", 0o755))
			harness.Check(t, os.Symlink("a", j.dir+"/link"))
			logs, _ := j.run(flags, script)
			var want []string
			for _, part := range parts {
				want = append(want, part...)
			}
			j.expectStory(logs, want...)
			j.expectWritten(logs, "a/small", 500, 50_000)
			j.expectWritten(logs, "ab/large", 3, 3*8192)
		})
	}
}

func TestFileThatTheKernelHasMutedKeepsItsTotals(t *testing.T) {
	j := newJob(t)
	logs, _ := j.run("skip=out", `exec 3>out; $W write-fd 3 10 1; sleep 1; $W write-fd 3 1000 1 + write in 1 1`)
	j.expectStory(logs, "open in", "write in", "close in")
	j.expectWritten(logs, "out", 1010, 1010)
}

func TestSlowKeepsOnlyTheCallThatWaited(t *testing.T) {
	j := newJob(t)
	logs, _ := j.run("slow=0.7s", waitForLock("0.8", "$W write quick 5 1"))
	j.expectStory(logs, "lock lock")
	j.expectWritten(logs, "quick", 5, 5)
}

func TestLogAndReportNameTheFiltersFromEveryLayer(t *testing.T) {
	j := newJob(t)
	cmd, logs := j.prepare("SIZE=4096", `$W write f 1 1`)
	cmd.Env = append(cmd.Env, "IOTRACE=errors size=1")
	harness.Start(t, cmd).Succeed(t)
	const want = "level=typical,size=4KiB,errors"
	contains(t, harness.OpenLog(t, logs.Only(t)).Header().Flags, want, true)
	contains(t, logs.Read(t, "report").Stdout, want, true)
}

func TestUnselectedTaskRunsAndLeavesNothing(t *testing.T) {
	j := newJob(t)
	logs, result := j.run("rank=1-3", `$I ctl mark x; exit 7`)
	equal(t, "exit status", result.Status.ExitStatus(), 7)
	contains(t, result.Stderr, "not traced", true)
	entries, err := os.ReadDir(string(logs))
	harness.Check(t, err)
	equal(t, "entries in the folder", len(entries), 0)
}
