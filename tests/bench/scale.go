//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// scale measures the reading commands on made-up jobs, each beside one a tenth of its size.
func (b *bench) scale() {
	fmt.Println("\nscale: one run each, with 1,024 open files allowed")
	for _, job := range []struct {
		small, large shape
		commands     [][]string
	}{
		{shape{1000, 200}, shape{10_000, 200}, [][]string{{"report", "--format", "json"}, {"report", "--format", "html"}, {"cat"}}},
		{shape{50, 100_000}, shape{50, 1_000_000}, [][]string{{"report", "--format", "json"}, {"report", "--format", "html"}}},
	} {
		small, large := b.makeJob(job.small), b.makeJob(job.large)
		for _, command := range job.commands {
			tenth, _ := b.readJob(small, job.small, command)
			took, memory := b.readJob(large, job.large, command)
			fmt.Printf("  %d logs of %d events, %v: %.1f s and %d MiB; %.1f times a tenth of the input\n",
				job.large.logs, job.large.events, command, took, memory, took/tenth)
		}
	}
}

type shape struct{ logs, events int }

// makeJob writes logs in which each task reads a shared file at random, writes its own, and looks at some others.
func (b *bench) makeJob(s shape) string {
	const start = 1_700_000_000 * int64(time.Second)
	dir, random := harness.TempDir(b.t), rand.New(rand.NewPCG(1, 2))
	file := func(name string) *tracelog.File {
		return &tracelog.File{Path: "/scratch/" + name, Mount: "/scratch", FSType: "lustre", Kind: tracelog.KindRegular}
	}
	shared, modules := file("input"), make([]*tracelog.File, 500)
	for i := range modules {
		modules[i] = file("lib/module" + strconv.Itoa(i))
	}
	for task := range s.logs {
		header := &tracelog.Header{Job: "1", Step: "0", Task: task, Tasks: s.logs, Host: "n" + strconv.Itoa(task/100), Clock: tracelog.Clock{Wall: start}}
		var log bytes.Buffer
		w, err := tracelog.NewWriter(&log, header)
		harness.Check(b.t, err)
		own, now := file("output."+strconv.Itoa(task)), start
		for i := range int64(s.events) {
			e := tracelog.NewEvent(tracelog.OpStat, now)
			e.PID, e.TID, e.Duration = 100, 100, time.Duration(1000+random.IntN(3000))
			switch {
			case i%10 == 0:
				e.File = modules[random.IntN(len(modules))]
			case i%2 == 0:
				e.Op, e.File, e.Offset, e.Size, e.Bytes = tracelog.OpWrite, own, i*2048, 4096, 4096
			default:
				e.Op, e.File, e.Offset, e.Size, e.Bytes = tracelog.OpRead, shared, random.Int64N(1<<24)*4096, 4096, 4096
			}
			harness.Check(b.t, w.Write(&e))
			now += int64(e.Duration) + 500
		}
		harness.Check(b.t, w.Close(&tracelog.Footer{End: now, Exit: &tracelog.Exit{}}))
		harness.Check(b.t, os.WriteFile(filepath.Join(dir, header.Label()+".iot"), log.Bytes(), 0o600))
	}
	return dir
}

// readJob returns the seconds and MiB that a command took, and checks its output.
func (b *bench) readJob(dir string, s shape, args []string) (seconds float64, mebibytes int64) {
	printed, err := os.Create(filepath.Join(b.dir, "printed"))
	harness.Check(b.t, err)
	defer printed.Close()
	// time(1) stands between, because the peak of a child begins at its parent's.
	peak := filepath.Join(b.dir, "peak")
	cmd := command(append([]string{"prlimit", "--nofile=1024", harness.Tool(b.t, "time"), "--format=%M", "--output=" + peak, harness.Iotrace(b.t)}, append(args, dir)...)...)
	cmd.Stdout = printed
	start := time.Now()
	harness.Start(b.t, cmd).Succeed(b.t)
	seconds = time.Since(start).Seconds()

	output, err := os.ReadFile(printed.Name())
	harness.Check(b.t, err)
	events, whole := s.logs*s.events, false
	switch args[len(args)-1] {
	case "cat":
		whole = bytes.Count(output, []byte("\n")) == 1+events
	case "html":
		whole = bytes.Contains(output, []byte("</html>")) && len(output) < 5e6
	case "json":
		var report harness.Report
		harness.Check(b.t, json.Unmarshal(output, &report))
		whole = report.Complete && report.File("/scratch/input").Reads == int64(events/2)
	}
	if !whole {
		b.t.Fatalf("%v gave a wrong result, of %d bytes, for %+v", args, len(output), s)
	}
	return seconds, int64(b.sum(`(\d+)`, readProc(peak))) >> 10
}
