package writer

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/node/callsite"
	"github.com/hpc-iotrace/iotrace/internal/node/logfile"
	"github.com/hpc-iotrace/iotrace/internal/node/state"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/internal/textlog"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

var textFormats = map[options.Format]eventfmt.Format{options.Text: eventfmt.Text, options.JSONL: eventfmt.JSONL}

// filesInReport is how many files each kind of report= lists.
var filesInReport = map[options.Report]int{options.ConciseReport: 5, options.VerboseReport: 100}

// logs is the state of the writer process: the logs of one capture.
type logs struct {
	Config
	flags     options.Options
	replies   io.Writer
	summarize Summarizer
	tasks     map[int]*taskLog
	printer   *printer
	progress  state.Progress
	resolver  *callsite.Resolver
	layouts   layouts
	finished  bool

	// All the logs share these, since they are written one frame at a time.
	binary logfile.Format
	events []tracelog.Event
	buffer []byte
}

type taskLog struct {
	file        *os.File // nil once it has failed
	record      fileRecord
	encoder     logfile.Encoder
	live        *eventfmt.Formatter // nil without the flags stdout and stderr
	lookups     []*lookup
	reportedCap bool
}

func (w *logs) problem(what string, err error) { reply(w.replies, replyProblem, what+": "+err.Error()) }

func (w *logs) handle(r *request) {
	switch log := w.tasks[r.Task]; {
	case r.Last:
		w.finished = true
	case r.CatchUp:
		reply(w.replies, replyCaughtUp, "")
	case r.Settings != nil:
		w.open(r.Task, Resolve(w.WorkDir, r.Path), r.Settings)
	case r.Checkpoint != nil:
		if log.file != nil {
			w.progress.Write(r.Task, progressRecord{log.record, log.encoder.Position, *r.Checkpoint})
		}
	case r.Striped != nil:
		if lookup := w.layouts.find(r.Striped); !slices.Contains(log.lookups, lookup) {
			log.lookups = append(log.lookups, lookup)
		}
	case r.Footer != nil:
		r.Footer.Layouts = w.layouts.results(log.lookups)
		w.write(log, &tracelog.Frame{Footer: r.Footer})
	case len(r.Batch.Events) > 0:
		w.writeEvents(r.Task, log, r.Batch)
	default:
		w.write(log, &tracelog.Frame{Totals: r.Batch.totals()})
	}
}

// open keeps the task even if its file cannot be opened, because its live lines can still be printed.
func (w *logs) open(task int, path string, s *collector.LogSettings) {
	var saved progressRecord
	w.progress.Read(task, &saved)
	log := &taskLog{record: saved.File, encoder: logfile.Encoder{
		Position: saved.Position, Header: s.Header, Format: w.binary, Cap: s.Cap, NoticeOfCap: s.NoticeOfCap,
	}}
	w.tasks[task] = log
	format, isText := textFormats[w.flags.Format]
	if isText {
		log.encoder.Format = textlog.NewEncoder(format).Append
	} else {
		format = eventfmt.Text
	}
	if w.flags.Stdout || w.flags.Stderr {
		log.live = eventfmt.NewLayout(format, s.Header).Formatter(s.Header)
	}
	var err error
	if log.record.Inode != 0 {
		log.file, err = reopen(path, log.record)
	} else if log.file, log.record, err = create(path); err == nil {
		w.progress.Write(task, progressRecord{File: log.record})
	}
	if err != nil {
		w.problem("cannot create a log", err)
	}
	w.writeBytes(log, log.encoder.Begin())
}

func (w *logs) writeEvents(task int, log *taskLog, b *batch) {
	w.events = b.appendEvents(w.events[:0], w.resolver.Resolve)
	if log.live != nil || w.flags.Format != options.Binary {
		// Readers sort the events of a binary frame themselves. Lines should be in order as they stand.
		slices.SortStableFunc(w.events, func(a, b tracelog.Event) int { return cmp.Compare(a.Start, b.Start) })
	}
	frame := tracelog.Frame{Events: w.events}
	wasCapped := log.encoder.Capped
	w.buffer = log.encoder.Encode(w.buffer, &frame)
	// A resumed log may have been capped before the kernel was told, so events that are dropped later count too.
	if log.encoder.Capped && !log.reportedCap && (!wasCapped || len(frame.Events) < len(w.events)) {
		log.reportedCap = true
		reply(w.replies, replyCapped, strconv.Itoa(task))
	}
	w.print(task, log, frame.Events)
	w.writeBytes(log, w.buffer)
}

// print prints the live lines and the notices among events.
func (w *logs) print(task int, log *taskLog, events []tracelog.Event) {
	var lines []byte
	for i := range events {
		if log.live != nil {
			lines = log.live.Append(lines, &events[i])
		}
		if w.PrintsNotices && events[i].Op == tracelog.OpNotice {
			w.printer.print(task, toStderr, []byte("iotrace: "+events[i].Text+"\n"))
		}
	}
	if w.flags.Stdout {
		w.printer.print(task, toStdout, lines)
	}
	if w.flags.Stderr {
		w.printer.print(task, toStderr, lines)
	}
}

func (w *logs) write(log *taskLog, frame *tracelog.Frame) {
	w.buffer = log.encoder.Encode(w.buffer, frame)
	w.writeBytes(log, w.buffer)
}

// writeBytes closes a log after an error. Readers then see that it has no footer, and call it unfinished.
func (w *logs) writeBytes(log *taskLog, data []byte) {
	if log.file == nil || len(data) == 0 {
		return
	}
	log.record.Size += int64(len(data))
	if _, err := log.file.Write(data); err != nil {
		w.problem("a log is cut short", err)
		_ = log.file.Close()
		log.file = nil
	}
}

func (w *logs) close() {
	var paths []string
	for _, log := range w.tasks {
		if log.file == nil {
			continue
		}
		if err := checkInPlace(log.file); err != nil {
			reply(w.replies, replyProblem, err.Error())
		} else {
			paths = append(paths, log.file.Name())
		}
		// Network file systems report a failed write only now.
		if err := log.file.Close(); err != nil {
			w.problem("a log may be cut short", err)
		}
	}
	w.progress.Close()
	if top := filesInReport[w.flags.Report]; w.finished && top > 0 && len(paths) > 0 {
		slices.Sort(paths)
		if err := w.report(paths, top); err != nil {
			w.problem("cannot make the report", err)
		}
	}
	if err := w.printer.close(); err != nil {
		reply(w.replies, replyReport, "iotrace: "+err.Error())
	}
	reply(w.replies, replyDone, "")
}

func (w *logs) report(paths []string, top int) error {
	var text strings.Builder
	if err := w.summarize(&text, paths, top, w.flags.Report == options.VerboseReport); err != nil {
		return err
	}
	for line := range strings.Lines(text.String()) {
		reply(w.replies, replyReport, strings.TrimSuffix(line, "\n"))
	}
	return nil
}
