package page

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// begun returns a page of that many tasks, in which a bin is a microsecond.
func begun(tasks int) *Page {
	p, headers := New(), make([]*tracelog.Header, tasks)
	for task := range headers {
		headers[task] = &tracelog.Header{Task: task}
	}
	p.Begin(headers, 0, bins*1000)
	return p
}

func event(op tracelog.Op, start int64, d time.Duration, rank int32, file *tracelog.File, bytes int64) tracelog.Event {
	e := tracelog.NewEvent(op, start)
	e.Duration, e.Rank, e.File, e.Offset, e.Bytes = d, rank, file, 0, bytes
	return e
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestLongCallsAreSpreadAndCountedOnce(t *testing.T) {
	p := begun(1)
	hung := event(tracelog.OpCopy, 1500, 1000, 0, nil, 1)
	hung.Flags = tracelog.InFlight
	p.Events(0, []tracelog.Event{hung, event(tracelog.OpCopy, 1500, 3000, 0, nil, 600), event(tracelog.OpRead, bins*1000, time.Hour, 0, nil, 7)})
	p.EndLog(0, nil, nil)
	got := p.timeline(&analysis.Summary{})
	equal(t, "read", got.Read[:6], []int64{0, 100, 200, 200, 100, 0})
	equal(t, "written", got.Written[:6], []int64{0, 100, 200, 200, 100, 0})
	equal(t, "reads", got.Calls[kindRead][:3], []int64{0, 1, 0})
	equal(t, "read past the end", got.Read[bins-1], int64(7))
}

func TestHeatRows(t *testing.T) {
	for name, c := range map[string]struct {
		tasks, ranksEach, rows int
		first, last            string
	}{
		"srun":        {4, 1, 4, "rank 0", "rank 3"},
		"mpirun":      {2, 3, 8, "task 0", "rank 5"},
		"many ranks":  {1, 3000, 376, "task 0", "ranks 2992–2999"},
		"many tasks":  {10_000, 1, 250, "tasks 0–39", "tasks 9960–9999"},
		"a short row": {257, 1, 129, "tasks 0–1", "task 256"},
	} {
		p := begun(c.tasks)
		for task := range c.tasks {
			for rank := range c.ranksEach {
				p.Events(task, []tracelog.Event{event(tracelog.OpRead, 0, 0, int32(task*c.ranksEach+rank), nil, 4096)})
			}
			p.EndLog(task, nil, nil)
		}
		d := p.heat.data()
		equal(t, name, []any{len(d.Labels), d.Labels[0], d.Labels[len(d.Labels)-1]}, []any{c.rows, c.first, c.last})
		cell := binary.LittleEndian.Uint16(d.Read[2*d.Columns*(len(d.Labels)-1):])
		equal(t, name+": bytes of each in the last row", math.Float32frombits(uint32(cell)<<16), float32(4096))
	}
}

func TestALateHeavyFileIsPlotted(t *testing.T) {
	p, heavy := begun(1), &tracelog.File{Path: "/heavy"}
	for n := range 50_000 {
		p.Events(0, []tracelog.Event{event(tracelog.OpRead, 0, 0, 0, &tracelog.File{Path: fmt.Sprint("/", n)}, 1000)})
		if n >= 40_000 {
			p.Events(0, []tracelog.Event{event(tracelog.OpRead, int64(n), 0, 0, heavy, 100)})
		}
	}
	top := p.offsets.data(nil)[0]
	equal(t, "top file", []any{top.Path, top.Late, top.Counts[accessRead] > 9000, len(top.Accesses)}, []any{"/heavy", true, true, 21 * maxAccesses})
}

func TestLatenciesFallBetweenTheirEdges(t *testing.T) {
	for bar, edge := range latencyEdges[:len(latencyEdges)-1] {
		var l latencies
		l.add(kindRead, edge)
		l.add(kindWrite, edge+1)
		equal(t, edge.String(), []int{slices.Index(l[kindRead][:], 1), slices.Index(l[kindWrite][:], 1)}, []int{bar, bar + 1})
	}
}

func TestClipKeepsCharactersWhole(t *testing.T) {
	for room := range 40 {
		got := clip(strings.Repeat("é<世", 10), room)
		if !utf8.ValidString(got) || !strings.Contains(got, cutSign) || len(got) > room+len(cutSign) {
			t.Errorf("room %d: %q", room, got)
		}
	}
}

// BenchmarkEvents spreads its events over one trace. Ranks take turns, and files change after each run of events.
func BenchmarkEvents(b *testing.B) {
	for _, c := range []struct{ files, ranks, run int }{{1, 1, 1}, {64, 64, 1}, {100_000, 64, 16}, {100_000, 64, 1}} {
		b.Run(fmt.Sprintf("files=%d,ranks=%d,run=%d", c.files, c.ranks, c.run), func(b *testing.B) {
			files := make([]tracelog.File, c.files)
			for i := range files {
				files[i].Path = fmt.Sprintf("/scratch/project/run/input/%08d.dat", i)
			}
			p, events := New(), make([]tracelog.Event, 1024)
			p.Begin([]*tracelog.Header{{}}, 0, int64(b.N)*1000)
			for i := range events {
				events[i] = event(tracelog.OpRead, 0, 500, int32(i%c.ranks), nil, 4096)
			}
			b.ResetTimer()
			for n, file, left := 0, 0, c.run; n < b.N; n += len(events) {
				for i := range events {
					events[i].Start, events[i].File = int64(n+i)*1000, &files[file]
					if left--; left == 0 {
						file, left = (file+1)%c.files, c.run
					}
				}
				p.Events(0, events[:min(b.N-n, len(events))])
			}
		})
	}
}
