package textlog

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

var (
	header  = &tracelog.Header{Job: "1", Step: "0", Host: "n1"}
	formats = map[string]eventfmt.Format{"text": eventfmt.Text, "jsonl": eventfmt.JSONL}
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

func encode(format eventfmt.Format, frames ...tracelog.Frame) (log []byte) {
	encoder := NewEncoder(format)
	for _, f := range frames {
		log = encoder.Append(log, &f)
	}
	return log
}

// finishedLog has a header, the events, the totals and a footer.
func finishedLog(format eventfmt.Format, events []tracelog.Event, totals []tracelog.Total) []byte {
	return encode(format, tracelog.Frame{Header: header}, tracelog.Frame{Events: events}, tracelog.Frame{Totals: totals},
		tracelog.Frame{Footer: &tracelog.Footer{Events: int64(len(events))}})
}

func readerOf(t testing.TB, log []byte) *tracelog.Reader {
	t.Helper()
	r, err := tracelog.NewReader(bytes.NewReader(log), int64(len(log)))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func eventsOf(t testing.TB, r *tracelog.Reader) (events []tracelog.Event) {
	t.Helper()
	for e, err := range r.Events() {
		if err != nil {
			t.Fatal(err)
		}
		events = append(events, *e)
	}
	return events
}

func TestFileIDsOfAnySize(t *testing.T) {
	want := tracelog.NewEvent(tracelog.OpRead, 1e18)
	want.File = &tracelog.File{Path: "/f", Mount: "/\xff", FSType: "nfs", ID: tracelog.FileID{Device: 1<<32 - 1, Inode: 1<<64 - 1, Generation: 1<<32 - 1}}
	want.Arg = -1 << 63
	log := encode(eventfmt.JSONL, tracelog.Frame{Header: new(tracelog.Header)}, tracelog.Frame{Events: []tracelog.Event{want}})
	if diff := cmp.Diff([]tracelog.Event{want}, eventsOf(t, readerOf(t, log))); diff != "" {
		t.Errorf("%s\n%s", log, diff)
	}
}

func TestNumbersOutOfRangeAreDamage(t *testing.T) {
	for member, valid := range map[string]bool{
		`"raw":"-1:65535:255:255"`: true, `"raw":"0:65536:0:0"`: false, `"raw":"0:0:256:0"`: false, `"raw":"0:-1:0:0"`: false,
		`"raw":"9223372036854775808:0:0:0"`: false, `"file_id":"4294967296:0:1:0"`: false, `"file_id":"8:1:-2:0"`: false,
	} {
		line := `{"time":"2026-01-02T03:04:05Z","op":"read",` + member + "}\n"
		if events := eventsOf(t, readerOf(t, []byte(`{"iotrace":1,"header":{}}`+"\n"+line))); (len(events) == 1) != valid {
			t.Errorf("%s: got the events %v", member, events)
		}
	}
}

func TestLinesReadBackAsWritten(t *testing.T) {
	events, totals := sample()
	for _, format := range formats {
		log := finishedLog(format, events, totals)
		r := readerOf(t, log)
		got := eventsOf(t, r)
		gotTotals, err := r.Totals()
		if diff := cmp.Diff([]any{events, totals, header}, []any{got, gotTotals, r.Header()}); diff != "" || err != nil || r.Damage().Any() {
			t.Fatalf("%v, %v, %s\n%s", err, r.Damage(), diff, log)
		}
		if got[0].File != gotTotals[0].File {
			t.Error("an event and a total have different addresses for one file")
		}
		r = readerOf(t, bytes.Replace(log, []byte("exec"), []byte("????"), 1))
		if got = eventsOf(t, r); len(got) != len(events)-1 || r.Damage() != (tracelog.Damage{MissingFrames: 1, MissingEvents: 1}) {
			t.Errorf("a damaged line left %d events, and the damage %q", len(got), r.Damage())
		}
	}
}

func TestTailReadsLinesAsTheyAreWritten(t *testing.T) {
	events, totals := sample()
	for name, format := range formats {
		log, path := finishedLog(format, events, totals), filepath.Join(t.TempDir(), "log.iot")
		file, err := os.Create(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		var got tracelog.Frame
		tail := tracelog.NewTail(path)
		for piece := range slices.Chunk(log, 7) {
			if _, err := file.Write(piece); err != nil {
				t.Fatal(err)
			}
			if _, err := tail.Read(func(f *tracelog.Frame, err error) {
				if err != nil {
					t.Errorf("%s: %v", name, err)
				}
				if got.Header == nil {
					got.Header = f.Header
				}
				got.Events, got.Totals, got.Footer = append(got.Events, f.Events...), append(got.Totals, f.Totals...), f.Footer
			}); err != nil {
				t.Fatal(err)
			}
		}
		want := tracelog.Frame{Header: header, Events: events, Totals: totals, Footer: &tracelog.Footer{Events: int64(len(events))}}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestFooterListsAndStreamsSurviveEveryFormat(t *testing.T) {
	footer := &tracelog.Footer{Events: 1, Links: []tracelog.Link{{Path: "/a", Target: "/b"}, {Path: "/\xff\"", Target: "/c d\n"}}}
	footer.Renames = []tracelog.Rename{{Start: 1e18, Flags: 2, Path: "/\xfe", Target: "/t", HostTarget: "/h t"}}
	footer.Endings = []tracelog.Ending{{Time: 1e18, PID: 7, Rank: -1, Status: 9}, {PID: 8, Rank: 3, EndsRank: true}}
	e := tracelog.NewEvent(tracelog.OpCopy, 1e18)
	e.File, e.File2 = &tracelog.File{Path: "/f", Kind: tracelog.KindRegular}, &tracelog.File{Path: "/fifo", Kind: tracelog.KindPipe}
	var chunk tracelog.Chunk
	chunk.Add(&e)
	logs := [][]byte{tracelog.AppendFooter(chunk.AppendFrame(tracelog.AppendHeader(nil, header), 1), 2, header, footer)}
	for _, format := range formats {
		logs = append(logs, encode(format, tracelog.Frame{Header: header}, tracelog.Frame{Events: []tracelog.Event{e}}, tracelog.Frame{Footer: footer}))
	}
	for _, log := range logs {
		r := readerOf(t, log)
		if diff := cmp.Diff(footer, r.Footer()); diff != "" {
			t.Errorf("%q\n%s", log, diff)
		}
		if got := eventsOf(t, r)[0]; got.File.IsStream() || !got.File2.IsStream() {
			t.Errorf("%q gives a copy from %+v to %+v", log, got.File, got.File2)
		}
	}
}
