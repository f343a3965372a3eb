package tracelog

import "io"

// Frame is the content of one frame, for programs that read a log while it is written: see [Tail]. Other programs use a
// [Reader], which also orders events across frames and searches past damage.
type Frame struct {
	Size   int     // how many bytes it takes in the log
	Seq    uint32  // its sequence number in a binary log
	Header *Header // set in a header, and in the footer of a binary log
	Events []Event // in order of their start
	Totals []Total
	Footer *Footer
}

// DecodeFrame decodes the binary frame that data starts with. It returns io.ErrUnexpectedEOF if data holds only a part
// of it.
func DecodeFrame(data []byte) (Frame, error) {
	l, ok := parseLead(data)
	switch {
	case len(data) < leadSize:
		return Frame{}, io.ErrUnexpectedEOF
	case ok && l.version > FormatVersion:
		return Frame{}, newerFormat(int(l.version))
	case !ok || !l.withinLimits():
		return Frame{}, errMalformed
	case len(data) < leadSize+int(l.bodySize):
		return Frame{}, io.ErrUnexpectedEOF
	}
	f := Frame{Size: leadSize + int(l.bodySize), Seq: l.seq}
	raw, err := l.expand(data[leadSize:f.Size])
	if err != nil {
		return f, err
	}
	switch l.kind {
	case kindHeader:
		f.Header, err = decodeHeader(raw)
	case kindChunk:
		f.Events, err = decodeEvents(raw, l.count)
	case kindTotals:
		f.Totals, err = decodeTotals(raw, l.count, new(fileSet), admitAlone)
	case kindFooter:
		if f.Footer, raw, err = decodeFooter(raw); err == nil {
			f.Header, err = decodeHeader(raw)
		}
	}
	return f, err
}

func decodeEvents(raw []byte, count uint32) ([]Event, error) {
	d, err := newChunkDecoder(raw, count, new(fileSet), admitAlone)
	if err != nil {
		return nil, err
	}
	var rows sortedRows
	if !rows.fill(d) {
		return nil, errMalformed
	}
	events := make([]Event, count)
	for i, key := range rows.order {
		events[i] = rows.events[key.row]
	}
	return events, nil
}
