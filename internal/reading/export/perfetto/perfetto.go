// Package perfetto writes events as a trace of TrackEvent packets, which Perfetto's UI opens.
package perfetto

import (
	"cmp"
	"io"
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/export"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

var categories = map[tracelog.Class]string{
	tracelog.ClassData: "data", tracelog.ClassMeta: "meta", tracelog.ClassSync: "sync", tracelog.ClassMmap: "mmap",
	tracelog.ClassProcess: "process", tracelog.ClassLifecycle: "lifecycle", tracelog.ClassTracer: "tracer",
}

// Write writes a group of tracks for each log, and then one for what the logs lack.
func Write(w io.Writer, logs *export.Logs) (notes []string, err error) {
	enc := &encoder{out: w}
	enc.forget()
	var began int64
	err = logs.Each(func(i int, log *analysis.Log) error {
		began = analysis.Earliest(began, max(log.Header().Clock.Wall, 0))
		return writeLog(enc, i+1, log)
	})
	if err != nil {
		return nil, err
	}
	writeGaps(enc, len(logs.Headers())+1, began, logs.Gaps())
	return logs.TotalsOnly(), enc.err
}

func writeLog(enc *encoder, number int, log *analysis.Log) error {
	task := enc.group(number, taskName(log.Header()))
	threads := map[[2]int32]*thread{}
	for e, err := range log.Events() {
		if err := cmp.Or(err, enc.err); err != nil {
			return err
		}
		enc.start(categories[e.Op.Class()], eventName(e))
		enc.arguments(e)
		if class := e.Op.Class(); class == tracelog.ClassTracer || class == tracelog.ClassLifecycle {
			enc.emit(typeInstant, task, e.Start)
			continue
		}
		t := threads[[2]int32{e.PID, e.TID}]
		if t == nil {
			t = newThread(task, e.PID, e.TID)
			threads[[2]int32{e.PID, e.TID}] = t
		}
		if e.Duration <= 0 {
			enc.emit(typeInstant, t.ownTrack(enc), e.Start)
			continue
		}
		// Perfetto sorts packets by time, and keeps the order of those that tie.
		track := t.place(enc, e)
		enc.emit(typeBegin, track, e.Start)
		enc.emit(typeEnd, track, e.Start+int64(e.Duration))
	}
	return nil
}

func taskName(h *tracelog.Header) string {
	if step := strings.Trim(string(analysis.StepOf(h).Title()), "."); step != "" {
		return h.Label() + " (" + step + ")"
	}
	return h.Label()
}

func eventName(e *tracelog.Event) string {
	switch {
	case e.Op == tracelog.OpMark && e.Text != "":
		return e.Text
	case e.Flags&tracelog.InFlight != 0:
		return e.Op.String() + " (in flight)"
	}
	return e.Op.String()
}

func writeGaps(enc *encoder, number int, time int64, gaps analysis.Gaps) {
	if len(gaps.Problems)+len(gaps.BlindSpots) == 0 {
		return
	}
	track := enc.group(number, "what this trace lacks")
	for _, problem := range gaps.Problems {
		enc.start("tracer", problem.Kind)
		enc.text("log", string(problem.Log))
		enc.text("message", string(problem.Message))
		enc.emit(typeInstant, track, time)
	}
	for _, spot := range gaps.BlindSpots {
		enc.start("tracer", "blind spot")
		enc.text("id", string(spot.ID))
		enc.text("message", string(spot.Message))
		enc.number("count", spot.Count)
		enc.emit(typeInstant, track, time)
	}
}
