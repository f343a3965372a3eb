//go:build linux

package steering

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// counts returns the count of each notice that holds a text.
func counts(lines []line, text string) (counts []int64) {
	for _, l := range lines {
		if l.Op == "notice" && strings.Contains(l.Text, text) {
			counts = append(counts, l.Count)
		}
	}
	return counts
}

// fillDisk makes so many writes fail with ENOSPC, on a mount of its own.
func fillDisk(writes int) string {
	return fmt.Sprintf(`for i in $(seq %d); do echo x >&3; done 2>/dev/null;`, writes)
}

func onFullDisk(script string) string {
	return `mkdir small; exec unshare -m sh -c 'mount -t tmpfs -o size=4k none small; $W write small/filler 1 4096; exec 3>small/f; ` + script + `'`
}

func TestRepeatsAreToldFirstThenSummedAndTheCountsAddUp(t *testing.T) {
	j := newJob(t)
	j.tracer = harness.StartDaemon(t, "[notices]\ninterval = '2s'\nto = ['daemon', 'stderr']")
	// At terse no failing call is an event, and each is still counted.
	logs, p, proceed := j.start("terse", onFullDisk(fillDisk(100)+`$W say ready + gate; `+fillDisk(20)+`cat missing 2>/dev/null; true`))
	harness.Await(t, "the first summary", func() bool { return strings.Contains(p.Stderr(), "count 99 in ") })
	proceed()
	p.Succeed(t)

	equal(t, "counts", counts(j.cat(logs), "errno=ENOSPC"), []int64{1, 99, 20})
	equal(t, "notices below the threshold", counts(j.cat(logs), "ENOENT"), nil)
	form := regexp.MustCompile(`(?m)time=\S+ job=\d+ step=0 task=0 host=\S+ severity=error event=error errno=ENOSPC count=\d+ mount=` + j.dir + `/small `)
	equal(t, "lines on the job's stderr", len(form.FindAllString(p.Stderr(), -1)), 3)
	harness.Await(t, "the daemon's log", func() bool { return len(form.FindAllString(j.tracer.Daemon.Stderr(), -1)) == 3 })
}

func TestThreshold(t *testing.T) {
	script := onFullDisk(fillDisk(1) + `cat missing 2>/dev/null; ` + waitForLock("0.4", "true"))
	for threshold, want := range map[string][3]bool{"info": {true, true, true}, "warning": {true, true}, "error": {true}, "none": {}} {
		t.Run(threshold, func(t *testing.T) {
			j := newJob(t)
			j.tracer = harness.Embedded(t, "[notices]\nslow = '300ms'\nthreshold = '"+threshold+"'")
			logs, result := j.run("", script)
			lines := j.cat(logs)
			equal(t, "told of a full disk, a slow call and a missing file",
				[3]bool{counts(lines, "ENOSPC") != nil, counts(lines, "event=slow") != nil, counts(lines, "ENOENT") != nil}, want)
			contains(t, result.Stderr, "event=", false)
		})
	}
}

func TestLostEventsAreToldWithTheirNumber(t *testing.T) {
	j := newJob(t)
	j.tracer = harness.StartDaemon(t, "ring_size = '64KiB'")
	logs, p, proceed := j.start("", `exec $W say ready + gate + write f 50000 1 + say flooded + gate`)
	thaw := j.tracer.Daemon.Freeze(t)
	proceed()
	p.AwaitOutput(t, "flooded")
	thaw()
	proceed()
	p.Succeed(t)

	lines, told, recorded := j.cat(logs), int64(0), int64(0)
	for _, count := range counts(lines, "event=lost") {
		told += count
	}
	for _, l := range lines {
		if l.Op == "write" {
			recorded++
		}
	}
	if lost := logs.Report(t).LostEvents; told != lost || told < 50000-recorded || told == 0 {
		t.Errorf("notices tell of %d lost events and the report of %d, with %d of 50000 writes recorded", told, lost, recorded)
	}
}

func TestNoticesReachSyslog(t *testing.T) {
	j := newJob(t)
	harness.Check(t, os.Mkdir(j.dir+"/dev", 0o755))
	syslog, err := net.ListenPacket("unixgram", j.dir+"/dev/log")
	harness.Check(t, err)
	defer syslog.Close()
	j.tracer = harness.Embedded(t, "[notices]\nto = ['syslog']")
	// iotrace gets a /dev of its own, so that the machine's syslog hears nothing.
	run, _ := j.prepare("", onFullDisk(fillDisk(1)+"true"))
	cmd := exec.Command("unshare", append([]string{"-m", "sh", "-ec", `: >dev/null; mount --bind /dev/null dev/null; mount --rbind dev /dev; exec "$@"`, "sh"}, run.Args...)...)
	cmd.Dir, cmd.Env = run.Dir, run.Env
	harness.Start(t, cmd).Succeed(t)

	harness.Check(t, syslog.SetDeadline(time.Now().Add(harness.Timeout)))
	for message := make([]byte, 4096); ; {
		n, _, err := syslog.ReadFrom(message)
		harness.Check(t, err)
		if text := string(message[:n]); strings.Contains(text, "errno=ENOSPC count=1") {
			contains(t, text, "<27>", true) // daemon.err
			return
		}
	}
}
