package analysis

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/progress"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	batchSize = 1024
	// batchesAhead is how far a decoder may run ahead of the observers, and one observer of another.
	batchesAhead = 16
)

// batch holds consecutive events of one log, or else marks the log's end. It is recycled once every observer has read it.
type batch struct {
	log     int
	events  []tracelog.Event
	readers atomic.Int32
	end     *logEnd
}

type logEnd struct {
	task   *Task // nil if the log proved unreadable
	totals []tracelog.Total
	gaps   Gaps
}

var batches = sync.Pool{New: func() any { return &batch{events: make([]tracelog.Event, 0, batchSize)} }}

// broadcast decodes several logs in parallel and passes them, in order, to the observers. Each observer has a goroutine.
func broadcast(logs []*Log, progressTo io.Writer, observers []Observer) (gaps Gaps) {
	work := len(logs) // the progress meter counts the end of each log, and the batches of those that are finished
	for _, log := range logs {
		if footer := log.Footer(); footer != nil {
			work += int(footer.Events / batchSize)
		}
	}
	meter := progress.Start(progressTo, "iotrace: reading logs", work)
	defer meter.Done()

	var running sync.WaitGroup
	inboxes := Map(observers, func(o Observer) chan *batch {
		inbox := make(chan *batch, batchesAhead)
		running.Go(func() { observe(o, inbox) })
		return inbox
	})
	decoding := make(chan chan *batch, workers()-1)
	go func() {
		defer close(decoding)
		for i, log := range logs {
			d := &decoder{log: log, index: i, meter: meter, out: make(chan *batch, batchesAhead)}
			decoding <- d.out
			go d.run()
		}
	}()
	for log := range decoding {
		for b := range log {
			if b.end != nil {
				gaps.merge(b.end.gaps)
			}
			b.readers.Store(int32(len(inboxes)))
			for _, inbox := range inboxes {
				inbox <- b
			}
		}
	}
	for _, inbox := range inboxes {
		close(inbox)
	}
	running.Wait()
	return gaps
}

func observe(o Observer, inbox <-chan *batch) {
	for b := range inbox {
		if b.end != nil {
			o.EndLog(b.log, b.end.task, b.end.totals)
			continue
		}
		o.Events(b.log, b.events)
		if b.readers.Add(-1) == 0 {
			batches.Put(b)
		}
	}
}

// decoder turns one log into batches.
type decoder struct {
	log   *Log
	index int
	meter *progress.Meter
	out   chan *batch
	batch *batch
}

func (d *decoder) run() {
	defer close(d.out)
	end, err := d.read()
	if err != nil {
		end = &logEnd{gaps: Gaps{Problems: []Problem{unreadable(d.log.path, err)}}}
	}
	d.meter.Add(1)
	d.out <- &batch{log: d.index, end: end}
}

// read reads the whole log even after the chosen time has ended, because damage is found only in frames that are read.
func (d *decoder) read() (end *logEnd, err error) {
	var events int64
	for e, err := range d.log.Events() {
		if err != nil {
			return nil, err
		}
		if e.Start != d.log.selector.window.first || !beginsPhase(e) { // an earlier mark is only a reminder
			events++
		}
		d.send(e)
	}
	if d.batch != nil {
		d.out <- d.batch
	}
	end = &logEnd{task: d.newTask(events)}
	if end.totals, err = d.log.Totals(); err != nil {
		return nil, err
	}
	for i := range end.totals {
		if end.totals[i].Op.Kind().IsIO() {
			end.task.add(&end.totals[i])
		}
	}
	for _, dark := range d.log.selector.dark {
		if dark = dark.within(d.log.span); dark.length() > 0 {
			end.task.Dark = append(end.task.Dark, [2]int64{dark.first, dark.last})
		}
	}
	end.gaps.add(d.log)
	end.task.Complete = len(end.gaps.Problems) == 0
	return end, nil
}

func (d *decoder) send(e *tracelog.Event) {
	if d.batch == nil {
		d.batch = batches.Get().(*batch)
		d.batch.log, d.batch.events = d.index, d.batch.events[:0]
	}
	if d.batch.events = append(d.batch.events, *e); len(d.batch.events) == batchSize {
		d.out <- d.batch
		if d.batch = nil; d.log.Footer() != nil {
			d.meter.Add(1)
		}
	}
}

func (d *decoder) newTask(events int64) *Task {
	h, footer := d.log.Header(), d.log.Footer()
	task := &Task{Label: Name(h.Label()), StepID: StepOf(h), Task: h.Task, Host: Name(h.Host), Log: Name(d.log.path),
		Events: events, LostEvents: d.log.selector.lost}
	if footer == nil {
		return task
	}
	task.Finished, task.LostEvents = true, footer.Losses.Events
	task.Wall = time.Duration(max(footer.End-h.Clock.Wall, 0))
	task.ExitCode, task.Signal = describeExit(footer.Exit)
	return task
}
