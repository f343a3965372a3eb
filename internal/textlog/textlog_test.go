package textlog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func sample() (events []tracelog.Event, totals []tracelog.Total) {
	odd := &tracelog.File{Path: "/a b\n\"\xff -> c", Flags: tracelog.PathCut}
	for i, fill := range []func(*tracelog.Event){
		func(e *tracelog.Event) { e.Op, e.File, e.Arg, e.Errno = tracelog.OpOpen, odd, 0o101, 2 },
		func(e *tracelog.Event) { e.Op, e.Text = tracelog.OpExec, "[\x00a]\x00\x00b c\x00\xff\x00]" },
		func(e *tracelog.Event) { e.Op, e.Text, e.Arg = tracelog.OpMark, "x=[1] \"y\"", tracelog.MarkText },
		func(e *tracelog.Event) {
			e.Op, e.Call, e.File, e.File2 = tracelog.OpCopy, tracelog.CallSplice, &tracelog.File{Path: "/s"}, odd
			e.Offset, e.Offset2, e.Size, e.Bytes, e.Storage, e.TID, e.Rank = 1<<60+1, 2, 3, 0, 5, 9, 4
			e.Stack = &tracelog.Stack{Frames: []tracelog.StackFrame{{Module: "/m", Offset: 31, Function: "f", File: "/a.c", Line: 7}, {Module: "/n", Offset: 1}}}
		},
		func(e *tracelog.Event) { e.Op, e.Flags, e.Duration = tracelog.OpRead, tracelog.InFlight, 12e9+10 },
	} {
		e := tracelog.NewEvent(0, 1e18+int64(i)*10)
		e.PID, e.TID = 7, 7
		fill(&e)
		events = append(events, e)
	}
	return events, []tracelog.Total{{File: odd, Op: tracelog.OpRead, Rank: tracelog.None, Counts: tracelog.Counts{Calls: 2, Bytes: 9}}}
}

func TestFileIDsOfAnySize(t *testing.T) {
	want := tracelog.NewEvent(tracelog.OpRead, 1e18)
	want.File = &tracelog.File{Path: "/f", Mount: "/\xff", FSType: "nfs", ID: tracelog.FileID{Device: 1<<32 - 1, Inode: 1<<64 - 1, Generation: 1<<32 - 1}}
	want.Arg = -1 << 63
	encoder := NewEncoder(eventfmt.JSONL)
	encoder.Append(nil, &tracelog.Frame{Header: new(tracelog.Header)})
	line := encoder.Append(nil, &tracelog.Frame{Events: []tracelog.Event{want}})
	got, err := new(Decoder).DecodeFrame(line)
	if diff := cmp.Diff([]tracelog.Event{want}, got.Events); diff != "" || err != nil {
		t.Errorf("%s: %v\n%s", line, err, diff)
	}
}

func TestNumbersOutOfRangeAreDamage(t *testing.T) {
	for member, valid := range map[string]bool{
		`"raw":"-1:65535:255:255"`: true, `"raw":"0:65536:0:0"`: false, `"raw":"0:0:256:0"`: false, `"raw":"0:-1:0:0"`: false,
		`"raw":"9223372036854775808:0:0:0"`: false, `"file_id":"4294967296:0:1:0"`: false, `"file_id":"8:1:-2:0"`: false,
	} {
		line := `{"time":"2026-01-02T03:04:05Z","op":"read",` + member + "}\n"
		if _, err := new(Decoder).DecodeFrame([]byte(line)); (err == nil) != valid {
			t.Errorf("%s: got the error %v", member, err)
		}
	}
}

func TestLinesReadBackAsWritten(t *testing.T) {
	events, totals := sample()
	header := &tracelog.Header{Job: "1", Step: "0", Host: "n1"}
	for _, format := range []eventfmt.Format{eventfmt.Text, eventfmt.JSONL} {
		var text []byte
		encoder := NewEncoder(format)
		for _, f := range []tracelog.Frame{{Header: header}, {Events: events}, {Totals: totals}, {Footer: &tracelog.Footer{Events: int64(len(events))}}} {
			text = encoder.Append(text, &f)
		}
		read := func(text string) (got []tracelog.Event, r *tracelog.Reader) {
			path := filepath.Join(t.TempDir(), "log.iot")
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			r, err := Open(path)
			if err != nil {
				t.Fatal(err)
			}
			for e, err := range r.Events() {
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, *e)
			}
			return got, r
		}
		got, r := read(string(text))
		gotTotals, err := r.Totals()
		if diff := cmp.Diff([]any{events, totals, header}, []any{got, gotTotals, r.Header()}); diff != "" || err != nil || r.Damage().Any() {
			t.Errorf("%v, %v, %s\n%s", err, r.Damage(), diff, text)
		}
		if got, r = read(strings.Replace(string(text), "exec", "????", 1)); len(got) != len(events)-1 || !r.Damage().Any() {
			t.Errorf("a spoilt line left %d events, and the damage %q", len(got), r.Damage())
		}
	}
}
