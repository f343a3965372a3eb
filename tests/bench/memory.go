//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// readProc gives "" for what has just gone away.
func readProc(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// footprint is memory in MiB.
type footprint struct{ processes, kernel float64 }

func (f footprint) String() string {
	return fmt.Sprintf("%.0f MiB: %.0f in processes, %.0f in BPF maps and rings", f.processes+f.kernel, f.processes, f.kernel)
}

// footprint sums the resident pages of a daemon and its writers, and its BPF objects. Rings count once, as the kernel's.
func (b *bench) footprint(daemon *harness.Tracer) (f footprint) {
	pids := []string{strconv.Itoa(daemon.Daemon.Cmd.Process.Pid)}
	lists, _ := filepath.Glob("/proc/" + pids[0] + "/task/*/children")
	for _, list := range lists {
		pids = append(pids, strings.Fields(readProc(list))...)
	}
	for _, pid := range pids {
		for _, mapping := range strings.SplitAfter(readProc("/proc/"+pid+"/smaps"), "VmFlags:") {
			if !strings.Contains(mapping, "bpf-map") {
				f.processes += float64(b.sum(`\nRss: +(\d+)`, mapping)) / (1 << 10)
			}
		}
	}
	f.kernel = float64(b.sum(`memlock:\s+(\d+)`, b.descriptors(daemon))) / (1 << 20)
	return f
}

func (b *bench) memory() {
	const tasks, calls = 256, 20_000
	daemon := harness.StartDaemon(b.t, "")
	// As docs/performance.md advises where busy tasks far outnumber the cores.
	b.output(harness.Tool(b.t, "chrt"), "--all-tasks", "--rr", "--pid", "1", strconv.Itoa(daemon.Daemon.Cmd.Process.Pid))
	fmt.Printf("\nmemory: one run each\n  idle daemon: %v\n", b.footprint(daemon))
	for _, calls := range []int{calls, 10 * calls} {
		fmt.Printf("  peak with %d tasks of %d random reads: %v\n", tasks, calls, b.peakOfStep(daemon, tasks, calls))
	}
}

// peakOfStep runs a step, playing slurmstepd's part.
func (b *bench) peakOfStep(daemon *harness.Tracer, tasks, calls int) (peak footprint) {
	dir, file := harness.TempDir(b.t), b.cachedFile()
	daemon.RequestOK(b.t, "op=step", "job=1", "step=0", "uid=0", "gid=0", "host=bench", "cwd="+dir, "tasks="+strconv.Itoa(tasks))
	var running []*harness.Process
	var releases []func()
	for task := range tasks {
		p, pid, release := b.startGated(b.loadCommand("random", file)(calls))
		daemon.RequestOK(b.t, "op=task", "task="+strconv.Itoa(task), "pid="+strconv.Itoa(pid))
		running, releases = append(running, p), append(releases, release)
	}
	for _, release := range releases {
		release()
	}
	for task, p := range running {
		for ended := false; !ended; ended = p.Ended() {
			if now := b.footprint(daemon); now.processes+now.kernel > peak.processes+peak.kernel {
				peak = now
			}
			if !p.Ended() {
				time.Sleep(200 * time.Millisecond)
			}
		}
		p.Succeed(b.t)
		daemon.RequestOK(b.t, "op=exit", "task="+strconv.Itoa(task), "status=0")
	}
	if seen := harness.Logs(dir).CompleteReport(b.t).File(file).Reads; seen != int64(tasks*calls) {
		b.t.Fatalf("the logs count %d of %d reads", seen, tasks*calls)
	}
	return peak
}
