package logfile

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// lines is a format of 100 bytes for the header and for each event, whose first is the event's initial.
func lines(dst []byte, f *tracelog.Frame) []byte {
	line := func(initial byte) { dst = append(dst, bytes.Repeat([]byte{initial}, 100)...) }
	if f.Header != nil && f.Footer == nil {
		line('H')
	}
	for _, e := range f.Events {
		line(e.Op.String()[0])
	}
	return dst
}

func encode(e *Encoder, ops ...tracelog.Op) string {
	var f tracelog.Frame
	for _, op := range ops {
		f.Events = append(f.Events, tracelog.NewEvent(op, 1))
	}
	var initials []byte
	for line := range slices.Chunk(e.Encode(nil, &f), 100) {
		initials = append(initials, line[0])
	}
	return string(initials)
}

func footer(e *Encoder) *tracelog.Footer {
	f := tracelog.Frame{Footer: new(tracelog.Footer)}
	e.Encode(nil, &f)
	return f.Footer
}

const write, mark, lost = tracelog.OpWrite, tracelog.OpMark, tracelog.OpLost

func TestOnlyTheTracersOwnEventsFollowTheCap(t *testing.T) {
	e := &Encoder{Header: new(tracelog.Header), Format: lines, Cap: 450, NoticeOfCap: true}
	e.Begin()
	got := []string{encode(e, write, write), encode(e, write, write, mark, write), encode(e, write), encode(e, write, lost)}
	if want := []string{"ww", "wnm", "", "l"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if f := footer(e); f.Events != 6 || len(f.BlindSpots) != 1 || f.BlindSpots[0].ID != "capped" || e.Seq != 5 {
		t.Errorf("the footer is %+v, after %d frames", f, e.Seq-1)
	}
}

func TestALogThatFitsExactlyIsNotCapped(t *testing.T) {
	e := &Encoder{Header: new(tracelog.Header), Format: lines, Cap: 300, NoticeOfCap: true}
	e.Begin()
	if got, f := encode(e, write, write), footer(e); got != "ww" || len(f.BlindSpots) != 0 {
		t.Errorf("got %q and %+v", got, f)
	}
}

func TestMarksCannotGrowALogForEver(t *testing.T) {
	e := &Encoder{Header: new(tracelog.Header), Format: lines, Cap: 100}
	e.Begin()
	if got := len(encode(e, slices.Repeat([]tracelog.Op{mark}, 20_000)...) + encode(e, mark)); got != tracerAllowance/100 {
		t.Errorf("the log has %d marks", got)
	}
	if len(footer(e).BlindSpots) != 1 {
		t.Error("the footer does not say that marks were left out")
	}
}

func TestAResumedLogKeepsItsHeaderAndItsCap(t *testing.T) {
	first := &Encoder{Header: new(tracelog.Header), Format: lines, Cap: 300}
	first.Begin()
	encode(first, write)
	next := &Encoder{Position: first.Position, Header: first.Header, Format: lines, Cap: 300}
	if header, got := next.Begin(), encode(next, write, write); header != nil || got != "w" || footer(next).Events != 2 {
		t.Errorf("got %d bytes of header, and %q", len(header), got)
	}
}

func TestANoticeIsOneLineOfLogfmt(t *testing.T) {
	h := &tracelog.Header{Job: "7", Step: "0", Task: 2, Host: "n1"}
	got := Notice(h, 1e9, CapSeverity, 1, "path", "/a b\n\xff", "empty", "", "count", 3).Text
	if want := ` job=7 step=0 task=2 host=n1 severity=warning path="/a b\n\xff" count=3`; !strings.HasPrefix(got, "time=1970-01-01T00:00:01") || !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want the time and %q", got, want)
	}
}
