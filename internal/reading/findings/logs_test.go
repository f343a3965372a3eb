package findings

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

const (
	mib   = 1 << 20
	began = int64(1e18)
)

// task is a made-up log. Its events are in its totals, and in the log itself unless hidden. Each starts when the one
// before it ends, unless it has a Start, which counts from the task's.
type task struct {
	step, flags string
	events      []tracelog.Event
	files       map[string]*tracelog.File
	fsType      string
	id          tracelog.FileID
	hidden      func(i int, e *tracelog.Event) bool
	wall        time.Duration // at least
	footer      tracelog.Footer
	cut, absent bool
}

func (k *task) do(op tracelog.Op, name string) *tracelog.Event {
	if k.files[name] == nil {
		id := k.id
		id.Inode += hashName(name) >> 8
		k.files[name] = &tracelog.File{Path: name, Mount: "/", FSType: k.fsType, ID: id, Kind: tracelog.KindRegular}
	}
	e := tracelog.NewEvent(op, tracelog.None)
	e.File, e.Duration = k.files[name], time.Microsecond
	k.events = append(k.events, e)
	return &k.events[len(k.events)-1]
}

func (k *task) move(op tracelog.Op, name string, offset, bytes int) *tracelog.Event {
	e := k.do(op, name)
	e.Offset, e.Size, e.Bytes = int64(offset), int64(bytes), int64(bytes)
	return e
}

func (k *task) read(offset, bytes int) *tracelog.Event {
	return k.move(tracelog.OpRead, "/s/f", offset, bytes)
}

func (k *task) write(offset, bytes int) *tracelog.Event {
	return k.move(tracelog.OpWrite, "/s/f", offset, bytes)
}

// whole opens a file, and reads or writes all of it in one call.
func (k *task) whole(op tracelog.Op, name string, bytes int, took time.Duration) {
	k.do(tracelog.OpOpen, name)
	k.move(op, name, 0, bytes).Duration = took
}

func (k *task) load(names ...string) {
	for _, name := range names {
		k.do(tracelog.OpOpen, "/usr/lib/"+name)
	}
}

func hideAll(int, *tracelog.Event) bool { return true }

func (k *task) encode(h *tracelog.Header) []byte {
	log, seq, end := tracelog.AppendHeader(nil, h), uint32(1), began
	var totals []tracelog.Total
	var kept []*tracelog.Event
	for i := range k.events {
		e := &k.events[i]
		if e.Start += began; e.Start < began {
			e.Start = end
		}
		end = max(end, e.Start+int64(e.Duration))
		e.Tally(func(f *tracelog.File, op tracelog.Op, c tracelog.Counts) {
			totals = append(totals, tracelog.Total{File: f, Op: op, Rank: e.Rank, Counts: c})
		})
		if k.hidden == nil || !k.hidden(i, e) {
			kept = append(kept, e)
		}
	}
	slices.SortStableFunc(kept, func(a, b *tracelog.Event) int { return cmp.Compare(a.Start, b.Start) })
	for events := range slices.Chunk(kept, 1000) {
		var chunk tracelog.Chunk
		for _, e := range events {
			chunk.Add(e)
		}
		log, seq = chunk.AppendFrame(log, seq), seq+1
	}
	for rows := range slices.Chunk(totals, tracelog.MaxTotals) {
		log, seq = tracelog.AppendTotals(log, seq, rows), seq+1
	}
	if k.cut {
		return log
	}
	k.footer.End, k.footer.Events = max(end, began+int64(k.wall)), int64(len(kept))
	return tracelog.AppendFooter(log, seq, h, &k.footer)
}

// analyze writes a log for each task, each on its own node, and reads them as a report does.
func analyze(t *testing.T, filter analysis.Filter, tasks int, fill func(k *task, number int)) *analysis.Summary {
	t.Helper()
	dir := t.TempDir()
	for number := range tasks {
		k := &task{step: "0", files: map[string]*tracelog.File{}, fsType: "lustre"}
		if fill(k, number); k.absent {
			continue
		}
		h := &tracelog.Header{Job: "7", Step: k.step, Task: number, Tasks: tasks, Host: "n" + strconv.Itoa(number), Flags: k.flags,
			Clock: tracelog.Clock{Wall: began}}
		if err := os.WriteFile(filepath.Join(dir, h.Host+".iot"), k.encode(h), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s, err := analysis.Analyze(analysis.Query{Paths: []string{dir}, Filter: filter}, New())
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range s.Findings {
		if f.Stake > s.Wall || !slices.Contains(allIDs, f.ID) {
			t.Errorf("in a wall time of %v: %+v", s.Wall, f)
		}
	}
	return s
}

func judgeJob(t *testing.T, tasks int, fill func(k *task, number int)) []analysis.Finding {
	t.Helper()
	return analyze(t, analysis.Filter{}, tasks, fill).Findings
}

func judgeTask(t *testing.T, fill func(k *task)) []analysis.Finding {
	t.Helper()
	return judgeJob(t, 1, func(k *task, _ int) { fill(k) })
}

func repeat(t *testing.T, n int, each func(k *task, i int)) []analysis.Finding {
	t.Helper()
	return judgeTask(t, func(k *task) {
		for i := range n {
			each(k, i)
		}
	})
}

// expect ends the test unless the findings have these ids, so that the caller may index them.
func expect(t *testing.T, what string, found []analysis.Finding, want ...string) []analysis.Finding {
	t.Helper()
	if found == nil || !slices.Equal(analysis.Map(found, func(f analysis.Finding) string { return f.ID }), want) {
		t.Fatalf("%s: want %v, got %+v", what, want, found)
	}
	return found
}
