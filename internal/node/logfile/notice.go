package logfile

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// CapSeverity is the severity of the notice that a log has reached its cap.
var CapSeverity = options.Warning

// CapNotice returns the notice that a log has reached its cap.
func CapNotice(h *tracelog.Header, now int64) tracelog.Event {
	return Notice(h, now, CapSeverity, 1, "event", "capped", "count", 1)
}

// Notice returns a notice about count occurrences. Its text is one logfmt line: the time, the task, the severity, and
// those of the key-value pairs whose value is not empty.
func Notice(h *tracelog.Header, now int64, severity options.Severity, count int64, pairs ...any) tracelog.Event {
	record := slog.NewRecord(time.Unix(0, now).UTC(), 0, "", 0)
	record.Add("job", h.Job, "step", h.Step, "task", h.Task, "host", h.Host, "severity", severity.String())
	record.Add(pairs...)
	var line strings.Builder
	handler := slog.NewTextHandler(&line, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.LevelKey || a.Value.String() == "" {
			return slog.Attr{}
		}
		return a
	}})
	_ = handler.Handle(context.Background(), record) // a strings.Builder never fails
	e := tracelog.NewEvent(tracelog.OpNotice, now)
	e.Text, e.Arg = strings.TrimSuffix(line.String(), "\n"), count
	return e
}
