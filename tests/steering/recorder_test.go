//go:build linux

package steering

import (
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

const recording = "last=10,class=data"

func TestFlightRecorderWritesOnFailureOnly(t *testing.T) {
	const work = `exec $W write early 5000 1 + write late 4 1 + `
	held := []string{"write early x6", "write late x4"}
	for ending, want := range map[string][]string{"exit 0": nil, "exit 3": held, "kill 9": held} {
		t.Run(ending, func(t *testing.T) {
			j := newJob(t)
			logs, _ := j.run(recording, work+ending)
			j.expectStory(logs, want...)
			if lines := j.cat(logs); want == nil {
				equal(t, "events of a clean run", len(lines), 0)
			} else {
				equal(t, "the first offset", lines[0].Offset, 4994)
			}
			j.expectWritten(logs, "early", 5000, 5000)
		})
	}
}

func TestFlightRecorderWritesWhenADiskIsFull(t *testing.T) {
	j := newJob(t)
	logs, result := j.run(recording+",path=.", `mkdir small; unshare -m sh -c 'mount -t tmpfs -o size=4k none small;
		$W write early 50 1 + write small/f 2 4096; $W write after 20 1' 2>/dev/null`)
	equal(t, "exit status", result.Status.ExitStatus(), 0)
	j.expectStory(logs, "write early x8", "write small/f", "write small/f ENOSPC")
}

func TestFlightRecorderWritesOnRequest(t *testing.T) {
	j := newJob(t)
	logs, p, proceed := j.start(recording+",path=.", `$W write one 50 1 + say ready + gate + write two 50 1; $I ctl dump; $W write three 50 1`)
	harness.Start(t, j.ctl(p, "dump")).Succeed(t)
	proceed()
	p.Succeed(t)
	j.expectStory(logs, "write one x10", "dump", "write two x10", "dump")
}
