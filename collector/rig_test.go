package collector_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tests/fakekernel"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// content is what a log holds.
type content struct {
	events     []tracelog.Event
	totals     []tracelog.Total
	footer     *tracelog.Footer
	checkpoint collector.Checkpoint
}

// memoryLog is a collector.Log whose queue can be full, and whose file system can lag.
type memoryLog struct {
	sync.Mutex
	content
	stored        content // as of the last checkpoint before it began to lag
	buffer        []tracelog.Event
	full, lagging bool
}

func (l *memoryLog) set(flag *bool, value bool) {
	l.Lock()
	defer l.Unlock()
	*flag = value
}

func (l *memoryLog) Add(e *tracelog.Event, _ *collector.Stack) bool {
	l.buffer = append(l.buffer, *e)
	return len(l.buffer) == 1000
}

func copyOf(f *tracelog.File) *tracelog.File {
	if f == nil {
		return nil
	}
	return new(*f)
}

func (l *memoryLog) Flush(force bool) bool {
	l.Lock()
	defer l.Unlock()
	events := l.buffer
	if l.buffer = nil; l.full && !force {
		return false
	}
	for _, e := range events {
		e.File = copyOf(e.File)
		l.events = append(l.events, e)
	}
	return true
}

func (l *memoryLog) Put(frame *tracelog.Frame) {
	l.Lock()
	defer l.Unlock()
	for _, total := range frame.Totals {
		total.File = copyOf(total.File)
		l.totals = append(l.totals, total)
	}
	l.footer = frame.Footer
}

func (l *memoryLog) Checkpoint(c collector.Checkpoint) {
	l.Lock()
	defer l.Unlock()
	if l.checkpoint = c; !l.lagging {
		l.stored = content{slices.Clip(l.events), slices.Clip(l.totals), l.footer, c}
	}
}

func (l *memoryLog) Stored() collector.Checkpoint {
	l.Lock()
	defer l.Unlock()
	return l.stored.checkpoint
}

func (*memoryLog) FindLayout(tracelog.File) {}

func pathOf(f *tracelog.File) string {
	switch {
	case f == nil:
		return "no file"
	case f.Flags&tracelog.PathLost != 0:
		return "lost name"
	}
	return f.Path
}

// story lists the events, with runs of equal ones as one line.
func (c *content) story() (lines []string) {
	line := func(e tracelog.Event) string {
		switch {
		case e.Op == tracelog.OpLost:
			return fmt.Sprint("lost ", e.Arg)
		case e.Op.Class() == tracelog.ClassTracer:
			return e.Op.String()
		case e.Flags&tracelog.InFlight != 0:
			return fmt.Sprint(e.Op, " ", pathOf(e.File), " in flight")
		}
		return fmt.Sprint(e.Op, " ", pathOf(e.File))
	}
	for events := c.events; len(events) > 0; {
		text, run := line(events[0]), 1
		for run < len(events) && line(events[run]) == text {
			run++
		}
		if events = events[run:]; run > 1 {
			text += fmt.Sprint(" x", run)
		}
		lines = append(lines, text)
	}
	return lines
}

// written returns the bytes written to each file, according to the totals.
func (c *content) written() map[string]int64 {
	sums := map[string]int64{}
	for _, total := range c.totals {
		if total.Op == tracelog.OpWrite {
			sums[pathOf(total.File)] += total.Bytes
		}
	}
	return sums
}

func (l *memoryLog) written() map[string]int64 {
	l.Lock()
	defer l.Unlock()
	return l.content.written()
}

// rig is a collector on a scripted kernel, with one capture of one task.
type rig struct {
	*testing.T
	*fakekernel.Task
	kernel    *fakekernel.Kernel
	collector *collector.Collector
	step      collector.Step
	capture   *collector.Capture
	log       *memoryLog
	journal   string
	errors    *bytes.Buffer // what the collector logs
}

// scripted runs a test on a clock that moves only while the test sleeps.
func scripted(t *testing.T, step collector.Step, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, fakekernel.New(), step)
		var err error
		r.capture, err = r.collector.Open(step)
		r.check(err)
		r.check(r.capture.Add(r.spec(0, r.log, r.journal)))
		r.Task = r.kernel.Open()[0]
		test(r)
	})
}

func newRig(t *testing.T, kernel *fakekernel.Kernel, step collector.Step) *rig {
	r := &rig{T: t, kernel: kernel, step: step, log: new(memoryLog), journal: filepath.Join(t.TempDir(), "journal"), errors: new(bytes.Buffer)}
	r.collector = collector.NewOn(kernel, collector.Config{Logger: slog.New(slog.NewTextHandler(r.errors, nil))})
	t.Cleanup(func() {
		if r.capture != nil {
			_ = r.capture.Abandon()
		}
		r.collector.Wait()
	})
	return r
}

// quiet is a step with those flags and no notices.
func quiet(t *testing.T, flags string) collector.Step {
	options, err := loader.ParseOptions(flags)
	if err != nil {
		t.Fatal(err)
	}
	return collector.Step{Job: "1", Options: options, Notices: collector.Notices{Threshold: collector.SeverityNone}}
}

func (*rig) spec(task int, log collector.Log, journal string) collector.Task {
	return collector.Task{Header: tracelog.Header{Job: "1", Task: task}, Journal: journal, OpenLog: func(collector.LogSettings) collector.Log { return log }}
}

// name sends names.
func (r *rig) name(paths ...string) {
	for _, path := range paths {
		r.Name(path)
	}
}

// pass lets the collector's periodic work run for a while.
func (*rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// finish ends the task and its capture, which must leave nothing behind.
func (r *rig) finish() tracelog.Losses {
	r.Helper()
	r.Exit(tracelog.Exit{})
	summary, err := r.capture.Finish()
	r.check(err)
	r.expectEmptyKernel()
	r.equal("the collector's errors", r.errors.String(), "")
	return summary.Losses
}

func (r *rig) expectEmptyKernel() {
	r.Helper()
	r.collector.Wait()
	if tasks, rings := r.kernel.Held(); tasks != 0 || rings != 0 {
		r.Errorf("the kernel still holds %d tasks and %d sets of rings", tasks, rings)
	}
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func (r *rig) expectStory(want ...string) {
	r.Helper()
	r.log.Lock()
	defer r.log.Unlock()
	r.equal("events", r.log.story(), want)
}

type bytesByFile = map[string]int64
