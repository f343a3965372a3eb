package eventfmt

import (
	"strconv"
	"strings"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// csvHeading names the columns that jsonl and CSV share, and then the one in which CSV has the details.
const csvHeading = "time,dur_ns,label,job,step,task,host,pid,tid,op,call,path,path2,offset,size,bytes,errno," +
	"rank,mount,fstype,file_id,offset2,storage_bytes,details\n"

func (f *Formatter) appendJSON(b []byte, e *tracelog.Event) []byte {
	b = f.appendTime(append(b, `{"time":"`...), e.Start)
	b = appendInt(append(b, `","dur_ns":`...), int64(e.Duration))
	b = asJSON.columns(b, f.task, e)
	return append(asJSON.details(b, e), '}', '\n')
}

func (f *Formatter) appendCSV(b []byte, e *tracelog.Event) []byte {
	b = asCSV.number(f.appendTime(b, e.Start), "dur_ns", int64(e.Duration))
	b = asCSV.columns(b, f.task, e)
	f.scratch = asWords.details(f.scratch[:0], e)
	return append(textCell(b, strings.TrimPrefix(string(f.scratch), " ")), '\n')
}

// task returns the columns that name a task. They have no widths, and so need nothing of the Layout.
func (p pairs) task(_ Layout, h *tracelog.Header) string {
	b := p.text(nil, "label", h.Label())
	b = p.text(b, "job", h.Job)
	b = p.text(b, "step", h.Step)
	b = p.number(b, "task", int64(h.Task))
	return string(p.text(b, "host", h.Host))
}

// columns appends what jsonl and CSV have between the duration and the details.
func (p pairs) columns(b []byte, task string, e *tracelog.Event) []byte {
	file := OrNoFile(e.File)
	b = append(b, task...)
	b = p.number(b, "pid", int64(e.PID))
	b = p.number(b, "tid", int64(e.TID))
	b = p.text(b, "op", e.Op.String())
	b = p.text(b, "call", e.Call.String())
	b = p.text(b, "path", file.Path)
	b = p.text(b, "path2", OrNoFile(e.File2).Path)
	b = p.number(b, "offset", e.Offset)
	b = p.number(b, "size", e.Size)
	b = p.number(b, "bytes", e.Bytes)
	b = p.text(b, "errno", e.Errno.String())
	b = p.number(b, "rank", int64(e.Rank))
	b = p.text(b, "mount", file.Mount)
	b = p.text(b, "fstype", file.FSType)
	if file.ID != (tracelog.FileID{}) {
		b = p.quoteMark(appendFileID(p.quoteMark(p.key(b, "file_id")), file.ID))
	} else {
		b = p.text(b, "file_id", "")
	}
	b = p.number(b, "offset2", e.Offset2)
	return p.number(b, "storage_bytes", e.Storage)
}

// textCell writes a value as a Go string literal if a spreadsheet might run it as a formula, or if it is unprintable.
// A value that starts with a quote becomes a literal too, so that a reader can always tell which cells are literals.
func textCell(b []byte, s string) []byte {
	b = append(b, ',')
	if s == "" {
		return b
	}
	if strings.IndexByte(`=+-@" `, s[0]) >= 0 || !isPrintable(s) {
		s = strconv.Quote(s)
	}
	// Some spreadsheets also split at semicolons. Three searches are faster than one ContainsAny.
	if strings.IndexByte(s, ',') < 0 && strings.IndexByte(s, ';') < 0 && strings.IndexByte(s, '"') < 0 {
		return append(b, s...)
	}
	return append(append(append(b, '"'), strings.ReplaceAll(s, `"`, `""`)...), '"')
}
