//go:build linux

package capture

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestKilledTaskLosesNothing(t *testing.T) {
	eachCollector(t, func(t *testing.T, tracer *harness.Tracer) {
		dir := harness.TempDir(t)
		file := harness.MakeFile(t, dir, "file", 100_000)
		cmd, logs := tracer.Prepare(t, dir, "", workload(t, "read file 10000 10 + kill 9")...)
		equal(t, "signal", harness.Start(t, cmd).Wait(t).Status.Signal(), unix.SIGKILL)

		equal(t, "reads", len(logs.Events(t).Under(file).Op("read")), 10_000)
		equal(t, "footer", harness.Footer(t, logs.Only(t)).Exit, &tracelog.Exit{Signal: int(unix.SIGKILL)})
		hasTotals(t, logs.CompleteReport(t), read(file, 10_000, 10))
	})
}

func TestAppendsAreAtTheEndOfTheFile(t *testing.T) {
	dir := harness.TempDir(t)
	file := harness.MakeFile(t, dir, "file", 1000)
	logs, _ := trace(t, dir, "", "append file 2 50 + pwrite-append file 7 25 + append file 1 1")

	equal(t, "offsets", offsets(logs.Events(t).Under(file).Op("write")), []int64{1000, 1050, 1100, 1125})
	equal(t, "the file's size", statOf(t, file).Size, 1126)
}

// Three processes read one file together, each in its own size, and none ends before all have read.
func TestNeighboursStayOutOfTheLog(t *testing.T) {
	eachCollector(t, func(t *testing.T, tracer *harness.Tracer) {
		const count = 5000
		dir := harness.TempDir(t)
		file := harness.MakeFile(t, dir, "file", 100)
		steps := func(size int) []string {
			return workload(t, fmt.Sprintf("say ready + gate + reread file %d %d + say done + gate", count, size))
		}
		first, firstLogs := tracer.Prepare(t, dir, "", steps(11)...)
		second, secondLogs := tracer.Prepare(t, dir, "", steps(13)...)
		all := []gated{startGated(t, first), startGated(t, second), startGated(t, untraced(dir, steps(17)...))}
		for _, process := range all {
			process.release(t)
		}
		for _, process := range all {
			process.AwaitOutput(t, "done")
		}
		for _, process := range all {
			process.release(t)
			process.Succeed(t)
		}

		for logs, size := range map[harness.Logs]int64{firstLogs: 11, secondLogs: 13} {
			events := logs.Events(t)
			equal(t, "events on the file", len(events.Under(file)), count+2)
			equal(t, "bytes", events.Bytes(), count*size)
			equal(t, "events of other processes", events.Where(func(e harness.Event) bool { return e.PID != events[0].PID }), nil)
			hasTotals(t, logs.CompleteReport(t), read(file, count, size))
		}
	})
}

// Whether the ring overflows depends on the scheduler; the sums must hold either way.
func TestSmallRingAccountsForEveryCall(t *testing.T) {
	const count = 300_000
	harness.RequireRoot(t)
	dir := harness.TempDir(t)
	file := harness.MakeFile(t, dir, "file", 10)
	tracer := harness.Embedded(t, "ring_size = \"64KiB\"\nrings = 1\n")
	steps := workload(t, fmt.Sprint("reread file ", count, " 10"))
	logs, _ := tracer.Trace(t, dir, "", steps...)

	var recorded, lost int64
	logs.Scan(t, func(e *tracelog.Event) {
		switch e.Op {
		case tracelog.OpLost:
			lost += e.Arg
		case tracelog.OpRead:
			recorded++
		}
	})
	t.Logf("%d recorded, %d lost", recorded, lost)
	const otherEvents = 16 // the open, the close, the exit and the runtime's threads may be among the lost
	between(t, "recorded + lost", count, recorded+lost, count+otherEvents)
	report := logs.Report(t)
	equal(t, "lost events in the report", report.LostEvents, lost)
	equal(t, "complete", report.Complete, lost == 0)
	hasTotals(t, report, read(file, count, 10))
}
