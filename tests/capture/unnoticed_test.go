//go:build linux

package capture

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestRunPassesOnWhatItInherited(t *testing.T) {
	const (
		status = "/proc/self/status"
		keys   = "^(SigIgn|SigBlk|Umask|Cpus_allowed):"
	)
	// No shell stands between, since one would reset some of these.
	reporters := [][]string{{"grep", "-E", keys, status}, {"cat", "/proc/self/limits"}, {"ls", "/proc/self/fd"}, {"cut", "-d", " ", "-f", "18,19", "/proc/self/stat"}}
	eachCollector(t, func(t *testing.T, tracer *harness.Tracer) {
		dir := harness.TempDir(t)
		for _, steps := range []string{
			"signals 0 0", "signals ffffffffffffffff 0", "signals 0 ffffffffffffffff",
			"signals 5555555555555555 aaaaaaaaaaaaaaaa + confine + hold held 7",
		} {
			under := func(argv ...string) string {
				return harness.Start(t, untraced(dir, slices.Concat(workload(t, steps+" + exec "+harness.Tool(t, argv[0])), argv)...)).Succeed(t).Stdout
			}
			if !strings.Contains(steps, "confine") {
				cmd, _ := tracer.Prepare(t, dir, "", reporters[0]...)
				equal(t, steps, under(cmd.Args...), under(reporters[0]...))
				continue
			}
			for _, reporter := range reporters {
				cmd, _ := tracer.Prepare(t, dir, "", reporter...)
				equal(t, steps, under(cmd.Args...), under(reporter...))
			}
		}
	})
}

func TestRunOfACommandThatIgnoresItsSignal(t *testing.T) {
	cmd, _ := harness.Shared(t).Prepare(t, "/", "", "sh", "-c", "kill -USR1 $$")
	harness.Start(t, untraced("/", append([]string{"sh", "-c", `trap '' USR1; "$@"`, "sh"}, cmd.Args...)...)).Succeed(t)
}

func TestRunWhoseReaderHasLeft(t *testing.T) {
	eachCollector(t, func(t *testing.T, tracer *harness.Tracer) {
		reader, writer, err := os.Pipe()
		harness.Check(t, err)
		harness.Check(t, reader.Close())
		defer writer.Close()
		cmd, logs := tracer.Prepare(t, "/", "", workload(t, "exit 7")...)
		broken := untraced("/", append([]string{"sh", "-c", `exec "$@" >&3 2>&3`, "sh"}, cmd.Args...)...)
		broken.ExtraFiles = []*os.File{writer}
		equal(t, "wait status", int(harness.Start(t, broken).Wait(t).Status), 7<<8)
		harness.Footer(t, logs.Only(t))
	})
}

func TestNestedRunIsAlwaysABlindSpot(t *testing.T) {
	for range harness.Scaled(20, 2) {
		dir := harness.TempDir(t)
		inner, innerLogs := harness.Shared(t).Prepare(t, dir, "", workload(t, "write file 3 10")...)
		logs, _ := harness.Shared(t).Trace(t, dir, "", inner.Args...)
		equal(t, "processes handed over", reportInDetail(t, logs).blindSpot("handed-over"), 1)
		hasTotals(t, innerLogs.CompleteReport(t), written(dir+"/file", 3, 10))
	}
}

func TestTracerInATimeNamespace(t *testing.T) {
	for _, shift := range []time.Duration{time.Hour, -time.Second} {
		dir := harness.TempDir(t)
		cmd, logs := harness.Embedded(t, "").Prepare(t, dir, "", workload(t, "write file 1 10")...)
		// A subshell is a true fork. Linux 6.1 refuses a vfork, such as Go's, into another time namespace.
		shifted := slices.Concat(workload(t, fmt.Sprintf("shift-clock %d + exec /bin/sh sh -c", shift/time.Second)), []string{`("$@"); exit`, "sh"}, cmd.Args)
		before := time.Now()
		harness.Start(t, untraced(dir, shifted...)).Succeed(t)
		after := time.Now()

		start := time.Unix(0, harness.OpenLog(t, logs.Only(t)).Header().Clock.Wall)
		end, write := time.Unix(0, harness.Footer(t, logs.Only(t)).End), logs.Events(t).Op("write")[0].Time
		if times := []time.Time{before, start, write, end, after}; !slices.IsSortedFunc(times, time.Time.Compare) {
			t.Errorf("shifted by %v, want the run, the task and its write one within the other: %v", shift, times)
		}
	}
}

func TestIoctlRequestsAreNamed(t *testing.T) {
	dir := harness.TempDir(t)
	harness.MakeFile(t, dir, "file", 10)
	// GPFS's device cannot be had here, so /dev/null's stands in under its name.
	devices := "mkdir dev + mount tmpfs none dev - + device dev/ss0 + device dev/other"
	const getStripe, unknown = 0x4008669b, 0x12345678
	logs, _ := trace(t, dir, "", fmt.Sprintf("%s + ioctl file %d + ioctl file %d + ioctl . %d + ioctl file %d + ioctl dev/ss0 140 + ioctl dev/other 140",
		devices, unix.TIOCINQ, unix.TCGETS, getStripe, unknown))

	var got []string
	for _, e := range detailsWhere(t, logs, madeBy("ioctl")) {
		got = append(got, strings.TrimSpace(fmt.Sprint(e.Op, " ", strings.TrimPrefix(e.Path, dir), " ", e.Request, " ", e.Errno)))
	}
	equal(t, "requests", got, []string{
		"ioctl /file FIONREAD", "ioctl /file TCGETS ENOTTY", "ioctl  LL_IOC_LOV_GETSTRIPE ENOTTY", "ioctl /file 0x12345678 ENOTTY",
		"ioctl /dev/ss0 GPFS_kGanesha ENOTTY",
	})
}
