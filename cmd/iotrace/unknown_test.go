package main

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	pq "github.com/parquet-go/parquet-go"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

const laterOp = tracelog.Op(200)

// writeLaterLog writes one read and that many operations of a later release to 0.iot: their totals, and their events if
// asked. Were they taken for metadata, 2,000 of them would be the slowest calls and most of the I/O time.
func writeLaterLog(t *testing.T, unknown int, withEvents bool) {
	t.Helper()
	const start = int64(1000 * time.Second)
	h := &tracelog.Header{Job: "1", Step: "0", Tasks: 1, Clock: tracelog.Clock{Wall: start}}
	read := tracelog.NewEvent(tracelog.OpRead, start+1000)
	read.File, read.Duration, read.Offset, read.Bytes = &tracelog.File{Path: "/known"}, time.Millisecond, 0, 1024
	events := []tracelog.Event{read}
	for i := range unknown {
		e := read
		e.Op, e.Start, e.Duration, e.File, e.Errno = laterOp, start+int64(i+1)*1e7, 2*time.Millisecond, &tracelog.File{Path: "/later"}, 2
		events = append(events, e)
	}
	var log bytes.Buffer
	if withEvents {
		w, err := tracelog.NewWriter(&log, h)
		for i := 0; i < len(events) && err == nil; i++ {
			err = w.Write(&events[i])
		}
		if err != nil || w.Close(&tracelog.Footer{End: start + int64(time.Minute)}) != nil {
			t.Fatal("cannot write the log:", err)
		}
	} else {
		var totals []tracelog.Total
		for _, e := range events {
			totals = append(totals, tracelog.Total{File: e.File, Op: e.Op, Rank: e.Rank, Counts: e.Counts()})
		}
		frames := tracelog.AppendTotals(tracelog.AppendHeader(nil, h), 1, totals)
		log.Write(tracelog.AppendFooter(frames, 2, h, &tracelog.Footer{End: start + int64(time.Minute)}))
	}
	if err := os.WriteFile("0.iot", log.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
}

// blindSpot matches a blind spot in a text report or diff, and on the page.
var blindSpot = regexp.MustCompile(`(?s)  blind spot: .*?wrote them[^\n]*\n|<ul><li><strong>Blind spot.*?</ul>|"completeness" class="\w+"`)

// withoutNotice removes from a command's output what tells of skipped operations.
func withoutNotice(t *testing.T, output string) any {
	t.Helper()
	var object map[string]any
	if json.Unmarshal([]byte(output), &object) == nil && object["op"] == nil {
		for _, part := range []any{object, object["a"], object["b"]} {
			if part, ok := part.(map[string]any); ok {
				delete(part, "blind_spots")
			}
		}
		return object
	}
	return strings.Split(blindSpot.ReplaceAllString(output, ""), "\n")
}

func TestUnknownOperationsAreSkippedAndReported(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct {
		command              string
		usesTotals, isOpaque bool // an opaque output is binary, and ends with the notice
	}{
		{"cat .", false, false},
		{"cat --follow .", false, false},
		{"report .", true, false},
		{"report --format json .", true, false},
		{"report --format json --since 0s .", false, false},
		{"report --format html .", true, false},
		{"diff . .", true, false},
		{"diff --format json . .", true, false},
		{"export --format darshan -o - .", true, false},
		{"export --format dxt -o - .", true, false},
		{"export --format perfetto -o - .", false, true},
	} {
		for _, withEvents := range []bool{true, false} {
			if !withEvents && !c.usesTotals {
				continue
			}
			writeLaterLog(t, 0, withEvents)
			want := invoke(strings.Fields(c.command)...)
			writeLaterLog(t, 2000, withEvents)
			got := invoke(strings.Fields(c.command)...)
			if got.status != 0 || want.stdout == "" || !strings.Contains(got.stdout+got.stderr, "does not know were left out") {
				t.Errorf("%s, events %v: status %d, and no word of what was left out: %s", c.command, withEvents, got.status, got.stderr)
			}
			if c.isOpaque && !strings.HasPrefix(got.stdout, want.stdout) {
				t.Errorf("%s: the notice is not all that was added", c.command)
			} else if diff := cmp.Diff(withoutNotice(t, want.stdout), withoutNotice(t, got.stdout)); !c.isOpaque && diff != "" {
				t.Errorf("%s, events %v: -without +with unknown operations:\n%.2000s", c.command, withEvents, diff)
			}
		}
	}
}

func TestParquetHasNoRowForAnUnknownOperation(t *testing.T) {
	t.Chdir(t.TempDir())
	writeLaterLog(t, 2000, true)
	got := invoke("export", "--format", "parquet", "-o", "-", ".")
	file, err := pq.OpenFile(strings.NewReader(got.stdout), int64(len(got.stdout)))
	if err != nil {
		t.Fatal(err)
	}
	spots, _ := file.Lookup("iotrace.blind_spots")
	if file.NumRows() != 1 || !strings.Contains(spots, `"count":2000`) || !strings.Contains(got.stderr, "unknown-operations") {
		t.Errorf("%d rows, blind spots %s, and on standard error %q", file.NumRows(), spots, got.stderr)
	}
}
