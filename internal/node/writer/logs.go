package writer

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/node/callsite"
	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/internal/textlog"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

var textFormats = map[options.Format]eventfmt.Format{options.Text: eventfmt.Text, options.JSONL: eventfmt.JSONL}

// filesInReport is how many files each kind of report= lists.
var filesInReport = map[options.Report]int{options.ConciseReport: 5, options.VerboseReport: 100}

// logs is the writer process's side of a capture.
type logs struct {
	workDir   string
	flags     options.Options
	replies   io.Writer
	summarize Summarizer
	tasks     map[int]*taskLog
	printer   *printer
	progress  *Progress // may be nil
	finished  bool
	resolver  *callsite.Resolver // nil without stack=
	layouts   layouts
	chunk     tracelog.Chunk
	buffer    []byte
}

type taskLog struct {
	file    *os.File         // nil once it has failed
	text    *textlog.Encoder // nil for the binary format
	live    *eventfmt.Formatter
	place   place
	lookups []*lookup
}

func newLogs(workDir string, flags options.Options, replies io.Writer) *logs {
	w := &logs{workDir: workDir, flags: flags, replies: replies, tasks: map[int]*taskLog{}, printer: startPrinter()}
	if flags.Stack > 0 {
		w.resolver = callsite.NewResolver()
	}
	return w
}

func (w *logs) problem(what string, err error) { reply(w.replies, replyProblem, what+": "+err.Error()) }

func (w *logs) handle(r *request) {
	switch log := w.tasks[r.Task]; {
	case r.Line != "":
		w.printer.print(r.Task, toStderr, []byte(r.Line+"\n"))
	case r.Last:
		w.finished = true
	case r.Path != "":
		w.open(r.Task, Resolve(w.workDir, r.Path), r.Data)
	case log != nil && r.Bookmark != nil:
		if log.file != nil {
			copy(log.place.Bookmark[:], r.Bookmark)
			w.progress.write(r.Task, &log.place)
		}
	case log != nil && r.Striped != nil:
		log.await(w.layouts.find(r.Striped))
	case log != nil:
		data, err := w.render(r.Task, log, r.Data)
		if log.file == nil {
			return
		}
		if err == nil {
			_, err = log.file.Write(data)
			log.place.Size += int64(len(data))
		}
		if err != nil {
			// Without a footer the log says that it is unfinished.
			w.problem("a log is cut short", err)
			_ = log.file.Close()
			log.file = nil
		}
	}
}

// open keeps the task even if its log cannot be made, for the sake of its live lines.
func (w *logs) open(task int, path string, header []byte) {
	log := new(taskLog)
	w.tasks[task] = log
	if format, ok := textFormats[w.flags.Format]; ok {
		log.text = textlog.NewEncoder(format)
	}
	var err error
	if len(header) > 0 {
		// This is for what the header tells the encoders. A log that lacks it is sent it again.
		_, err = w.render(task, log, header)
		log.place = w.progress.read(task)
	}
	if err == nil && log.place.Inode != 0 {
		log.file, err = reopen(path, log.place)
	} else if err == nil {
		log.file, log.place, err = create(path)
	}
	if err != nil {
		w.problem("cannot create a log", err)
		return
	}
	w.progress.write(task, &log.place)
}

// render does to a frame what the flags ask, and returns what to put in the log. Most flags ask nothing.
func (w *logs) render(task int, log *taskLog, data []byte) (_ []byte, err error) {
	if log.lookups != nil && tracelog.IsFooter(data) {
		if data, err = w.layouts.addTo(data, log.lookups); err != nil {
			return nil, err
		}
	}
	live := w.flags.Stdout || w.flags.Stderr
	if !live && log.text == nil && w.resolver == nil {
		return data, nil
	}
	frame, err := tracelog.DecodeFrame(data)
	if err != nil {
		return nil, err
	}
	if w.resolver != nil {
		w.resolver.Resolve(frame.Events, w.flags.Stack)
	}
	if live {
		w.printEvents(task, log, &frame)
	}
	switch {
	case log.text != nil:
		w.buffer = log.text.Append(w.buffer[:0], &frame)
	case w.resolver != nil && len(frame.Events) > 0:
		for i := range frame.Events {
			w.chunk.Add(&frame.Events[i])
		}
		w.buffer = w.chunk.AppendFrame(w.buffer[:0], frame.Seq)
	default:
		return data, nil
	}
	return w.buffer, nil
}

func (w *logs) printEvents(task int, log *taskLog, frame *tracelog.Frame) {
	if log.live == nil {
		format := eventfmt.Text
		if w.flags.Format == options.JSONL {
			format = eventfmt.JSONL
		}
		log.live = eventfmt.NewLayout(format, frame.Header).Formatter(frame.Header)
	}
	var lines []byte
	for i := range frame.Events {
		lines = log.live.Append(lines, &frame.Events[i])
	}
	if w.flags.Stdout {
		w.printer.print(task, toStdout, lines)
	}
	if w.flags.Stderr {
		w.printer.print(task, toStderr, lines)
	}
}

func (w *logs) close() {
	var paths []string
	for _, log := range w.tasks {
		if log.file == nil {
			continue
		}
		paths = append(paths, log.file.Name())
		// Network file systems report a failed write only now.
		if err := log.file.Close(); err != nil {
			w.problem("a log may be cut short", err)
		}
	}
	if w.progress != nil {
		_ = w.progress.Close() // only for the lock
	}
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
