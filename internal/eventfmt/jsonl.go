package eventfmt

import "github.com/hpc-iotrace/iotrace/tracelog"

func (Layout) jsonTask(h *tracelog.Header) string {
	b := asJSON.text(nil, "label", h.Label())
	b = asJSON.text(b, "job", h.Job)
	b = asJSON.text(b, "step", h.Step)
	b = asJSON.number(b, "task", int64(h.Task))
	return string(asJSON.text(b, "host", h.Host))
}

func (f *Formatter) appendJSON(b []byte, e *tracelog.Event) []byte {
	file := orNoFile(e.File)
	b = f.appendTime(append(b, `{"time":"`...), e.Start)
	b = appendInt(append(b, `","dur_ns":`...), int64(e.Duration))
	b = append(b, f.task...)
	b = asJSON.number(b, "pid", int64(e.PID))
	b = asJSON.number(b, "tid", int64(e.TID))
	b = asJSON.text(b, "op", e.Op.String())
	b = asJSON.text(b, "call", e.Call.String())
	b = asJSON.text(b, "path", file.Path)
	b = asJSON.text(b, "path2", orNoFile(e.File2).Path)
	b = asJSON.number(b, "offset", e.Offset)
	b = asJSON.number(b, "size", e.Size)
	b = asJSON.number(b, "bytes", e.Bytes)
	b = asJSON.text(b, "errno", e.Errno.String())
	b = asJSON.number(b, "rank", int64(e.Rank))
	b = asJSON.text(b, "mount", file.Mount)
	b = asJSON.text(b, "fstype", file.FSType)
	if file.ID != (tracelog.FileID{}) {
		b = append(appendFileID(append(b, `,"file_id":"`...), file.ID), '"')
	}
	b = asJSON.number(b, "offset2", e.Offset2)
	b = asJSON.number(b, "storage_bytes", e.Storage)
	return append(asJSON.details(b, e), '}', '\n')
}
