package analysis

import (
	"slices"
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
func broadcast(logs []*Log, q *Query, window span, observers []Observer) (gaps Gaps) {
	work := len(logs) // the progress meter counts the end of each log, and the batches of those that are finished
	for _, log := range logs {
		if footer := log.Footer(); footer != nil {
			work += int(footer.Events / batchSize)
		}
	}
	meter := progress.Start(q.Progress, "iotrace: reading logs", work)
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
			d := &decoder{log: log, index: i, filter: &q.Filter, window: window, meter: meter, out: make(chan *batch, batchesAhead),
				rowOf: map[totalKey]int{}}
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
	log    *Log
	index  int
	filter *Filter
	window span
	meter  *progress.Meter
	out    chan *batch

	batch        *batch
	events, lost int64
	// Where the filter is too fine for the log's own totals, these take their place.
	totals []tracelog.Total
	rowOf  map[totalKey]int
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

func (d *decoder) read() (end *logEnd, err error) {
	if err := d.sendEvents(); err != nil {
		return nil, err
	}
	end = &logEnd{task: d.newTask(), totals: d.totals}
	if d.filter.needsEvents() {
		err = d.log.Verify()
	} else {
		end.totals, err = d.log.Totals()
	}
	if err != nil {
		return nil, err
	}
	end.totals = slices.DeleteFunc(end.totals, func(t tracelog.Total) bool { return !d.filter.picksFile(t.File) })
	for i := range end.totals {
		if end.totals[i].Op.Kind().IsIO() {
			end.task.add(&end.totals[i])
		}
	}
	end.gaps.add(d.log)
	end.task.Complete = len(end.gaps.Problems) == 0
	return end, nil
}

// sendEvents sends the events that the filter picks. It reads the whole log even after the chosen time has ended,
// because damage is found only in frames that are read.
func (d *decoder) sendEvents() error {
	var earlierMark *tracelog.Event
	f, read := d.filter, 0
	for e, err := range d.log.Events() {
		if err != nil {
			return err
		}
		if read++; read%batchSize == 0 && d.log.Footer() != nil {
			d.meter.Add(1)
		}
		if e.Op == tracelog.OpLost {
			d.lost += max(e.Arg, 0)
		}
		switch {
		case !f.picksCall(e):
			continue
		case e.Start < d.window.first:
			if beginsPhase(e) {
				earlierMark = new(*e)
			}
			continue
		case earlierMark != nil:
			earlierMark.Start = d.window.first
			d.send(earlierMark)
			earlierMark = nil
		}
		if e.Start <= d.window.last && (f.picksFile(e.File) || f.picksFile(e.File2) || e.Op == tracelog.OpMark) {
			d.events++
			d.send(e)
			if f.needsEvents() {
				d.recount(e)
			}
		}
	}
	if d.batch != nil {
		d.out <- d.batch
	}
	return nil
}

func (d *decoder) send(e *tracelog.Event) {
	if d.batch == nil {
		d.batch = batches.Get().(*batch)
		d.batch.log, d.batch.events = d.index, d.batch.events[:0]
	}
	if d.batch.events = append(d.batch.events, *e); len(d.batch.events) == batchSize {
		d.out <- d.batch
		d.batch = nil
	}
}

type totalKey struct {
	file *tracelog.File
	rank int32
	op   tracelog.Op
}

// recount adds an event to totals that are made from the chosen events.
func (d *decoder) recount(e *tracelog.Event) {
	e.Tally(func(file *tracelog.File, op tracelog.Op, c tracelog.Counts) {
		key := totalKey{file, e.Rank, op}
		if row, known := d.rowOf[key]; known {
			d.totals[row].Add(c)
			return
		}
		d.rowOf[key] = len(d.totals)
		d.totals = append(d.totals, tracelog.Total{File: file, Op: op, Rank: e.Rank, Counts: c})
	})
}

func (d *decoder) newTask() *Task {
	h, footer := d.log.Header(), d.log.Footer()
	task := &Task{Label: Name(h.Label()), StepID: StepOf(h), Task: h.Task, Host: Name(h.Host), Log: Name(d.log.path),
		Events: d.events, LostEvents: d.lost}
	if footer == nil {
		return task
	}
	task.Finished, task.LostEvents = true, footer.Losses.Events
	task.Wall = time.Duration(max(footer.End-h.Clock.Wall, 0))
	switch exit := footer.Exit; {
	case exit == nil:
	case exit.Signal != 0:
		task.Signal = exit.SignalName()
	default:
		task.ExitCode = new(exit.Code)
	}
	return task
}
