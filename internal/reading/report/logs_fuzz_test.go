package report_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/internal/reading/findings"
	"github.com/hpc-iotrace/iotrace/internal/reading/page"
	"github.com/hpc-iotrace/iotrace/internal/reading/report"
	"github.com/hpc-iotrace/iotrace/internal/textlog"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// From docs/format.md.
const (
	leadMagic = "\x5a\x2a\x4d\x18\x30\x00\x00\x00IOTR"
	leadSize  = 56
	zstdMagic = "\x28\xb5\x2f\xfd"
)

// FuzzBinaryLog fixes lengths and checksums on request, since no mutation would pass them.
func FuzzBinaryLog(f *testing.F) {
	decoder, err := zstd.NewReader(nil)
	check(f, err)
	defer decoder.Close()
	frames := seedFrames()
	var bare [][]byte
	for _, frame := range frames {
		content, err := decoder.DecodeAll(frame[leadSize:], nil)
		check(f, err)
		// With every start allowed, a changed time does not void its chunk.
		lead := slices.Clone(frame[:leadSize])
		binary.LittleEndian.PutUint64(lead[32:], 1<<63)
		binary.LittleEndian.PutUint64(lead[40:], math.MaxInt64)
		bare = append(bare, append(lead, content...))
	}
	if log := fixed(slices.Concat(bare...)); readEveryWay(f, filepath.Join(f.TempDir(), "seed.iot"), log) != len(seedEvents()) {
		f.Fatal("a fixed log loses events")
	}
	f.Add(slices.Concat(frames...), false)
	f.Add(slices.Concat(frames...), true)
	f.Add(slices.Concat(bare...), true)
	f.Add(slices.Concat(bare[:3]...), true)
	for _, frame := range bare {
		f.Add(frame, true)
	}
	path := filepath.Join(f.TempDir(), "fuzz.iot")
	f.Fuzz(func(t *testing.T, log []byte, fix bool) {
		if fix {
			log = fixed(log)
		}
		readEveryWay(t, path, log)
	})
}

func FuzzLogOfLines(f *testing.F) {
	path := filepath.Join(f.TempDir(), "fuzz.iot")
	for _, format := range []eventfmt.Format{eventfmt.Text, eventfmt.JSONL} {
		var log []byte
		encoder := textlog.NewEncoder(format)
		for _, data := range seedFrames() {
			frame, err := tracelog.DecodeFrame(data)
			check(f, err)
			log = encoder.Append(log, &frame)
		}
		if readEveryWay(f, path, log) != len(seedEvents()) {
			f.Fatal("the seed loses events")
		}
		f.Add(log)
		for line := range bytes.Lines(log) {
			f.Add(append([]byte(`{"iotrace":1,"header":{}}`+"\n"), line...))
		}
	}
	f.Fuzz(func(t *testing.T, log []byte) { readEveryWay(t, path, log) })
}

// fixed treats the bytes between two leads as a body. A body that is not zstd becomes a frame of one raw block.
func fixed(data []byte) []byte {
	le, table := binary.LittleEndian, crc32.MakeTable(crc32.Castagnoli)
	pieces := bytes.Split(data, []byte(leadMagic))
	log := slices.Clone(pieces[0])
	for _, piece := range pieces[1:] {
		frame := append([]byte(leadMagic), piece...)
		if len(frame) < leadSize {
			log = append(log, frame...)
			continue
		}
		lead, body := frame[:leadSize], frame[leadSize:]
		if size := uint32(len(body)); !bytes.HasPrefix(body, []byte(zstdMagic)) {
			le.PutUint32(lead[24:], size)
			body = slices.Concat(le.AppendUint32([]byte(zstdMagic+"\xa0"), size), le.AppendUint32(nil, size<<3|1)[:3], body)
		}
		le.PutUint32(lead[20:], uint32(len(body)))
		le.PutUint32(lead[48:], crc32.Checksum(body, table))
		le.PutUint32(lead[52:], crc32.Checksum(lead[:52], table))
		log = append(append(log, lead...), body...)
	}
	return log
}

// readEveryWay does what cat, cat --follow and report do, checks that they agree, and returns the number of events.
func readEveryWay(t testing.TB, path string, log []byte) (events int) {
	check(t, os.WriteFile(path, log, 0o600))
	_, _ = tracelog.NewTail(path).Read(func(*tracelog.Frame, error) {}) // it may refuse, but not panic
	r, err := tracelog.Open(path)
	if errors.Is(err, tracelog.ErrNotLog) || errors.Is(err, tracelog.ErrNewerFormat) {
		return 0
	}
	check(t, err)
	text := eventfmt.NewLayout(eventfmt.Text, r.Header()).Formatter(r.Header())
	jsonl := eventfmt.NewLayout(eventfmt.JSONL, r.Header()).Formatter(r.Header())
	last, unknown := int64(math.MinInt64), 0
	for e, err := range r.Events() {
		check(t, err)
		if e.Start < last {
			t.Fatalf("event %d starts before the one before it", events)
		}
		if line := text.Append(nil, e); bytes.IndexAny(line, "\n\r\x1b") != len(line)-1 {
			t.Fatalf("not one plain line: %q", line)
		}
		if line := jsonl.Append(nil, e); !json.Valid(line) {
			t.Fatalf("not JSON: %q", line)
		}
		if e.Op.Kind() == tracelog.OpKindUnknown {
			unknown++
		}
		last, events = e.Start, events+1
	}

	html := page.New()
	summary, err := analysis.Analyze(analysis.Query{Paths: []string{path}}, html, findings.New())
	check(t, err)
	if summary.Events != int64(events-unknown) || summary.Complete && r.Damage().Any() {
		t.Fatalf("the report has %d of %d events; complete: %v; damage: %v", summary.Events, events-unknown, summary.Complete, r.Damage())
	}
	if unknown > 0 && !slices.ContainsFunc(summary.BlindSpots, func(b analysis.BlindSpot) bool { return b.ID == "unknown-operations" }) {
		t.Fatalf("the report leaves out %d events of unknown operations, and does not say so", unknown)
	}
	check(t, report.Text(io.Discard, summary, report.TextOptions{Verbose: true}))
	check(t, report.JSON(io.Discard, summary))
	// The page takes longer than all the rest.
	if len(log)%4 == 0 {
		check(t, html.Write(io.Discard, summary))
	}
	return events
}

const seedStart = 1_700_000_000_000_000_000

func seedEvents() (events []tracelog.Event) {
	a := &tracelog.File{Path: "/s/a", Mount: "/s", FSType: "nfs", Kind: tracelog.KindRegular, ID: tracelog.FileID{Device: 1, Inode: 2}}
	b := &tracelog.File{Path: "/s/b \xff", Flags: tracelog.PathCut}
	stack := &tracelog.Stack{Frames: []tracelog.StackFrame{{Module: "/m", Offset: 9, Function: "f", File: "f.c", Line: 3}}}
	for i, op := range []tracelog.Op{
		tracelog.OpExec, tracelog.OpOpen, tracelog.OpRead, tracelog.OpWrite, tracelog.OpSeek, tracelog.OpCopy, tracelog.OpMark,
		tracelog.OpSync, tracelog.OpRename, tracelog.OpStat, tracelog.OpLost, tracelog.OpClose,
	} {
		e := tracelog.NewEvent(op, seedStart+int64(i^1)*1000)
		e.PID, e.TID, e.Rank, e.Duration, e.File = 7, int32(7+i%2), int32(i/6), time.Microsecond, a
		switch op {
		case tracelog.OpExec, tracelog.OpMark, tracelog.OpLost:
			e.File, e.Text, e.Arg = nil, "a\x00b", int64(i/10)
		case tracelog.OpRead, tracelog.OpWrite, tracelog.OpSeek:
			e.Call, e.Offset, e.Size, e.Bytes, e.Storage, e.Stack = tracelog.CallRead, int64(i)*512, 64, 32, 4096, stack
		case tracelog.OpCopy, tracelog.OpRename:
			e.File2, e.Offset, e.Offset2, e.Bytes = b, 0, 8, 8
		case tracelog.OpStat:
			e.Errno, e.Flags = 2, tracelog.Interrupted
		default:
			e.Arg = 2
		}
		events = append(events, e)
	}
	return events
}

// seedFrames is a small log with every column: a header, two chunks, totals and a footer.
func seedFrames() [][]byte {
	header := &tracelog.Header{
		Job: "1", Step: "0", Tasks: 2, Host: "n", Command: []string{"app"}, Flags: "stack=4", Probes: []string{"base"},
		Mounts: []tracelog.Mount{{Point: "/s", FSType: "nfs", Source: "h:/"}}, Clock: tracelog.Clock{Wall: seedStart},
	}
	frames, events := [][]byte{tracelog.AppendHeader(nil, header)}, seedEvents()
	var totals []tracelog.Total
	for part := range slices.Chunk(events, len(events)/2) {
		var chunk tracelog.Chunk
		for _, e := range part {
			chunk.Add(&e)
			e.Tally(func(file *tracelog.File, op tracelog.Op, c tracelog.Counts) {
				totals = append(totals, tracelog.Total{File: file, Op: op, Rank: e.Rank, Counts: c})
			})
		}
		frames = append(frames, chunk.AppendFrame(nil, uint32(len(frames))))
	}
	return append(frames, tracelog.AppendTotals(nil, 3, totals), tracelog.AppendFooter(nil, 4, header, &tracelog.Footer{
		Links:   []tracelog.Link{{Path: "/l", Target: "/m"}},
		Outline: tracelog.Outline{Renames: []tracelog.Rename{{Path: "/m/a", Target: "/m/b"}}, Endings: []tracelog.Ending{{Rank: 1, Status: 9, EndsRank: true}}},
		End:     seedStart + 1e6, Exit: &tracelog.Exit{Code: 1}, Events: int64(len(events)), Losses: tracelog.Losses{Events: 1},
		BlindSpots: []tracelog.BlindSpot{{ID: "id", Message: "message", Count: 1}},
	}))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
