package eventfmt

import (
	"strconv"
	"strings"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

const csvHeading = "time,dur_ns,label,job,step,task,host,pid,tid,op,call,path,path2,offset,size,bytes,errno," +
	"rank,mount,fstype,file_id,offset2,storage_bytes,details\n"

func (Layout) csvTask(h *tracelog.Header) string {
	b := textCell(nil, h.Label())
	b = textCell(b, h.Job)
	b = textCell(b, h.Step)
	b = numberCell(b, int64(h.Task))
	return string(textCell(b, h.Host))
}

func (f *Formatter) appendCSV(b []byte, e *tracelog.Event) []byte {
	file := orNoFile(e.File)
	b = f.appendTime(b, e.Start)
	b = numberCell(b, int64(e.Duration))
	b = append(b, f.task...)
	b = numberCell(b, int64(e.PID))
	b = numberCell(b, int64(e.TID))
	b = textCell(b, e.Op.String())
	b = textCell(b, e.Call.String())
	b = textCell(b, file.Path)
	b = textCell(b, orNoFile(e.File2).Path)
	b = numberCell(b, e.Offset)
	b = numberCell(b, e.Size)
	b = numberCell(b, e.Bytes)
	b = textCell(b, e.Errno.String())
	b = numberCell(b, int64(e.Rank))
	b = textCell(b, file.Mount)
	b = textCell(b, file.FSType)
	if b = append(b, ','); file.ID != (tracelog.FileID{}) {
		b = appendFileID(b, file.ID)
	}
	b = numberCell(b, e.Offset2)
	b = numberCell(b, e.Storage)
	f.scratch = asWords.details(f.scratch[:0], e)
	return append(textCell(b, strings.TrimPrefix(string(f.scratch), " ")), '\n')
}

func numberCell(b []byte, n int64) []byte {
	if n == tracelog.None {
		return append(b, ',')
	}
	return appendInt(append(b, ','), n)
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
	// Some spreadsheets also split at semicolons.
	if !strings.ContainsAny(s, `,;"`) {
		return append(b, s...)
	}
	return append(append(append(b, '"'), strings.ReplaceAll(s, `"`, `""`)...), '"')
}
