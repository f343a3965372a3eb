//go:build linux

// Command bench measures iotrace on this machine. It fails when a trace lacks anything, never for being slow.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	reads    = 5_000_000
	readSize = 4096
)

func main() { harness.Program(backToBackReads) }

func backToBackReads(t harness.T) {
	tracer, dir := harness.Shared(t), harness.TempDir(t)
	file := harness.MakeFile(t, dir, "file", readSize)
	argv := []string{harness.Workload(t), "reread", file, strconv.Itoa(reads), strconv.Itoa(readSize)}

	untraced := timeRun(t, exec.Command(argv[0], argv[1:]...))
	cmd, logs := tracer.Prepare(t, dir, "", argv...)
	traced := timeRun(t, cmd)

	recorded := 0
	logs.Scan(t, func(e *tracelog.Event) {
		if e.Op == tracelog.OpRead && e.File != nil && e.File.Path == file && e.Offset == 0 && e.Bytes == readSize {
			recorded++
		}
	})
	report := logs.CompleteReport(t)
	log, err := os.Stat(logs.Only(t))
	harness.Check(t, err)

	fmt.Printf("%d back-to-back cached reads of %d B, one run, default configuration\n", reads, readSize)
	fmt.Printf("  recorded  %d\n", recorded)
	fmt.Printf("  lost      %d\n", report.LostEvents)
	fmt.Printf("  untraced  %.2f s\n", untraced.Seconds())
	fmt.Printf("  traced    %.2f s until the log is closed, %.2f times as long\n", traced.Seconds(), traced.Seconds()/untraced.Seconds())
	fmt.Printf("  log       %.2f B an event\n", float64(log.Size())/float64(report.Events))

	if totals := report.File(file); recorded != reads || totals.Reads != reads || totals.BytesRead != reads*readSize {
		t.Errorf("want %d reads; the log has %d events and the totals %+v", reads, recorded, totals)
	}
}

func timeRun(t harness.T, cmd *exec.Cmd) time.Duration {
	start := time.Now()
	harness.Start(t, cmd).Succeed(t)
	return time.Since(start)
}
