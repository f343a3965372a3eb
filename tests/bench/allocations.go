//go:build linux

package main

import (
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

type fileOutput struct{ *os.File }

// Put leaves errors to the check of the log.
func (f fileOutput) Put(frame []byte) { _, _ = f.Write(frame) }

func (f fileOutput) Offer(frame []byte) bool {
	f.Put(frame)
	return true
}

// allocationsPerEvent runs a collector in this process, where its allocations can be counted.
func (b *bench) allocationsPerEvent(file string, calls int) float64 {
	tracer, err := loader.Load(loader.Config{})
	harness.Check(b.t, err)
	defer tracer.Close()
	c := collector.New(tracer, collector.Config{})
	defer c.Wait()
	capture, err := c.Open(collector.Step{})
	harness.Check(b.t, err)
	dir := harness.TempDir(b.t)
	log, err := os.Create(dir + "/log.iot")
	harness.Check(b.t, err)
	defer log.Close()
	p, pid, release := b.startGated(b.loadCommand("read", file)(calls))
	process, err := os.Open("/proc/" + strconv.Itoa(pid))
	harness.Check(b.t, err)
	defer process.Close()
	harness.Check(b.t, capture.Add(collector.Task{Process: process, Mode: loader.FromExec, Open: func() collector.Output { return fileOutput{log} }}))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	release()
	b.await(p, time.Now())
	_, err = capture.Finish()
	harness.Check(b.t, err)
	runtime.ReadMemStats(&after)
	b.requireAll(harness.Logs(dir), workload{name: "allocations", witness: reads, prefix: file}, calls)
	return float64(after.Mallocs-before.Mallocs) / float64(calls)
}
