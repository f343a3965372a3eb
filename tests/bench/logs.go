//go:build linux

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// traceReads traces reads of a file, and checks that each is an event.
func (b *bench) traceReads(mode, file string, calls int) harness.Logs {
	cmd, logs := b.daemon.Prepare(b.t, b.dir, "", b.loadCommand(mode, file)(calls)...)
	b.timed(cmd)
	b.requireAll(logs, workload{name: mode, witness: reads, prefix: file}, calls)
	return logs
}

// flood measures the collector.
func (b *bench) flood() {
	const calls = 50_000_000
	file, before := b.cachedFile(), b.daemonSeconds()
	logs := b.traceReads("read", file, calls)
	seconds := b.daemonSeconds() - before
	recorded, _ := b.readAll(logs, file)
	if recorded != calls {
		b.t.Fatalf("the log has %d of %d reads", recorded, calls)
	}
	fmt.Printf("\nflood: %d back-to-back reads recorded, none lost, in one run\n", recorded)
	fmt.Printf("  %.1f million events a CPU-second of the daemon and its writer\n", calls/seconds/1e6)
	fmt.Printf("  %.4f allocations an event, from ring to file\n", b.allocationsPerEvent(file, calls/10))
}

// daemonSeconds is the processor time of the daemon and of the writers that it has waited for.
func (b *bench) daemonSeconds() float64 {
	const userTime, ticksPerSecond = 11, 100 // the field's place after the command's name
	_, stat, _ := strings.Cut(readProc(fmt.Sprintf("/proc/%d/stat", b.daemon.Daemon.Cmd.Process.Pid)), ") ")
	ticks := 0
	for _, field := range strings.Fields(stat)[userTime:][:4] {
		n, err := strconv.Atoi(field)
		harness.Check(b.t, err)
		ticks += n
	}
	return float64(ticks) / ticksPerSecond
}

// readAll counts a file's read events, and the processor time that it took to read the whole log.
func (b *bench) readAll(logs harness.Logs, path string) (count int, took time.Duration) {
	var file *tracelog.File
	before := processorTime()
	logs.Scan(b.t, func(e *tracelog.Event) {
		if e.Op == tracelog.OpRead && (e.File == file || e.File.Path == path) {
			file = e.File
			count++
		}
	})
	return count, processorTime() - before
}

func processorTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now) // the clock always exists
	return time.Duration(now.Nano())
}

// logs measures the size of logs, and the reader.
func (b *bench) logs() {
	const calls = 2_048_000
	file := harness.MakeFile(b.t, b.dir, "large", 1<<30)
	unix.Sync()
	fmt.Printf("\nlogs: %d 4 KiB reads of a cached 1 GiB file, times to %v\n", calls, tracelog.Tick)
	for _, mode := range []string{"read", "random", "threads"} {
		logs := b.traceReads(mode, file, calls)
		info, err := os.Stat(logs.Only(b.t))
		harness.Check(b.t, err)
		var speed samples
		for range *rounds {
			count, took := b.readAll(logs, file)
			speed = append(speed, float64(count)/took.Seconds()/1e6)
		}
		fmt.Printf("  %-8s %.2f B an event; read at %s million events a CPU-second\n", mode, float64(info.Size())/calls, speed)
	}
	harness.Check(b.t, os.Remove(file))
}
