//go:build linux

package golden

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestZstdCommandAgreesOnLargeLog(t *testing.T) {
	dir := harness.TempDir(t)
	logs, _ := harness.Shared(t).Trace(t, dir, "", harness.Workload(t), "threads", "4", "out", "25000", "1")
	log, err := os.ReadFile(logs.Only(t))
	check(t, err)
	if n := bytes.Count(log, []byte(huffmanFrame)); n < 4 {
		t.Fatalf("only %d Huffman-only frames in %d bytes", n, len(log))
	}
	got := harness.Start(t, exec.Command(harness.Tool(t, "zstd"), "-dc", logs.Only(t))).Succeed(t).Stdout
	if want := decompress(t, log); got != string(want) {
		t.Errorf("zstd gives %d bytes that differ from the library's %d", len(got), len(want))
	}
}

const rounds, writes = 3, 20

// traceRounds returns a log of one-byte writes to one file, in a chunk or more for each round.
func traceRounds(t *testing.T) []byte {
	steps := "hold out 20" + strings.Repeat(fmt.Sprint(" + write-fd 20 ", writes, " 1 + gate"), rounds)
	dir := harness.TempDir(t)
	cmd, logs := harness.Shared(t).Prepare(t, dir, "class=data,path="+dir, append([]string{harness.Workload(t)}, strings.Fields(steps)...)...)
	gate, err := cmd.StdinPipe()
	check(t, err)
	process := harness.Start(t, cmd)
	for round := range rounds {
		harness.Await(t, "a round's chunk", func() bool {
			paths := logs.Paths(t)
			if len(paths) == 0 {
				return false
			}
			log, err := os.ReadFile(paths[0])
			check(t, err)
			return len(offsetsIn(log)) == (round+1)*writes
		})
		_, err := gate.Write([]byte{0})
		check(t, err)
	}
	process.Succeed(t)
	log, err := os.ReadFile(logs.Only(t))
	check(t, err)
	return log
}

// offsetsIn returns the offsets of the writes in whole frames.
func offsetsIn(frames []byte) (offsets []int64) {
	for f, err := tracelog.DecodeFrame(frames); err == nil; f, err = tracelog.DecodeFrame(frames) {
		for _, e := range f.Events {
			if e.Op == tracelog.OpWrite {
				offsets = append(offsets, e.Offset)
			}
		}
		frames = frames[f.Size:]
	}
	return offsets
}

var exportFormats = []string{"parquet", "perfetto", "darshan", "dxt"}

func TestCommandsReadPastDamage(t *testing.T) {
	log := traceRounds(t)
	frames, all := framesOf(log), offsetsIn(log)
	for i := range int64(rounds * writes) {
		if all[i] != i {
			t.Fatalf("the whole log has the offsets %v", all)
		}
	}
	for i, f := range frames {
		// The magic number, the body's length, and the body's end.
		for j, at := range []int{f.start, f.start + 20, f.end - 1} {
			format := exportFormats[(i+j)%len(exportFormats)]
			t.Run(fmt.Sprintf("frame %d changed at %d", i, at-f.start), func(t *testing.T) {
				changed := slices.Clone(log)
				changed[at] ^= 0x10
				want := survivors{offsets: offsetsIn(slices.Concat(log[:f.start], log[f.end:])), counted: len(all), says: "damaged: "}
				switch f.kind {
				case kindChunk:
					want.says = fmt.Sprintf(" %d event", f.count)
				case kindFooter:
					want.says = "unfinished: "
				}
				want.check(t, changed, format)
			})
			t.Run(fmt.Sprintf("frame %d cut at %d", i, at-f.start), func(t *testing.T) {
				if f.kind == kindHeader {
					checkRefused(t, log[:at], format, map[bool]string{true: "it is empty", false: "cut or damaged within its header"}[at == 0])
					return
				}
				offsets := offsetsIn(log[:f.start])
				survivors{offsets, len(offsets), "unfinished: "}.check(t, log[:at], format)
			})
		}
	}
}

// survivors is what a harmed log must still give.
type survivors struct {
	offsets []int64
	counted int // the bytes in the report
	says    string
}

func (want survivors) check(t *testing.T, log []byte, format string) {
	path := save(t, log)
	run := func(args ...string) harness.Result {
		result := harness.Logs(path).Read(t, args...)
		if told := result.Stderr; !strings.Contains(told, path) || !strings.Contains(told, want.says) {
			t.Errorf("%s says %q, want the log's name and %q", args, told, want.says)
		}
		return result
	}
	events := harness.ParseEvents(t, run("cat", "--format", "jsonl").Stdout)
	var offsets []int64
	for _, e := range events.Op("write") {
		offsets = append(offsets, e.Offset)
	}
	if !slices.Equal(offsets, want.offsets) {
		t.Errorf("cat gives the writes at %v, want %v", offsets, want.offsets)
	}

	run("report", "--format", "json", "-o", path+".json")
	text, err := os.ReadFile(path + ".json")
	check(t, err)
	var report harness.Report
	check(t, json.Unmarshal(text, &report))
	if report.Complete || report.Events != int64(len(events)) || report.Tasks[0].BytesWritten != int64(want.counted) {
		t.Errorf("want an incomplete report of %d events and %d bytes, got %+v", len(events), want.counted, report)
	}

	out := run("export", "--format", format, "-o", "-").Stdout
	switch format {
	case "parquet":
		file, err := parquet.OpenFile(strings.NewReader(out), int64(len(out)))
		check(t, err)
		if file.NumRows() != int64(len(events)) {
			t.Errorf("%d rows for %d events", file.NumRows(), len(events))
		}
	case "dxt":
		rows := 0
		for line := range strings.Lines(out) {
			if words := strings.Fields(line); len(words) > 2 && words[0] == "X_POSIX" && words[2] == "write" {
				rows++
			}
		}
		if rows != len(want.offsets) {
			t.Errorf("%d segments for %d writes", rows, len(want.offsets))
		}
	}
}

func TestFollowTellsOfDamage(t *testing.T) {
	log := read(t, "binary.iot")
	log[framesOf(log)[1].end-1]++
	if told := harness.Logs(save(t, log)).Read(t, "cat", "--follow").Stderr; !strings.Contains(told, "1 frame corrupt") {
		t.Errorf("cat --follow says %q", told)
	}
}

func TestCraftedFooterListsFewBlindSpots(t *testing.T) {
	const spots = 10_000
	header, footer := &tracelog.Header{}, &tracelog.Footer{}
	for i := range spots {
		footer.BlindSpots = append(footer.BlindSpots, tracelog.BlindSpot{ID: fmt.Sprint(i), Count: 1})
	}
	log := tracelog.AppendFooter(tracelog.AppendHeader(nil, header), 1, header, footer)
	told := harness.Logs(save(t, log)).Read(t, "cat").Stderr
	if lines := strings.Count(told, "\n"); lines > 200 || !strings.Contains(told, fmt.Sprint("too many to list (count ", spots-lines+1)) {
		t.Errorf("%d lines, which end with %q", lines, told[max(0, len(told)-200):])
	}
}

func TestCommandsSayToUpgrade(t *testing.T) {
	log := read(t, "binary.iot")
	log[12]++
	binary.LittleEndian.PutUint32(log[52:], crc32.Checksum(log[:52], crc32.MakeTable(crc32.Castagnoli)))
	checkRefused(t, log, "parquet", "upgrade iotrace")
	for _, name := range []string{"text.iot", "jsonl.iot"} {
		checkRefused(t, bytes.ReplaceAll(read(t, name), []byte(`"iotrace":1`), []byte(`"iotrace":2`)), "perfetto", "upgrade iotrace")
	}
}

func checkRefused(t *testing.T, log []byte, format, cause string) {
	t.Helper()
	path := save(t, log)
	for _, args := range [][]string{{"cat"}, {"report"}, {"export", "--format", format, "-o", "-"}} {
		cmd := exec.Command(harness.Iotrace(t), append(args, path)...)
		cmd.Env = harness.Environ()
		if result := harness.Start(t, cmd).Wait(t); result.Status.ExitStatus() != 1 || !strings.Contains(result.Stderr, cause) {
			t.Errorf("%s: status %d and %q, want 1 and %q", args, result.Status.ExitStatus(), result.Stderr, cause)
		}
	}
}

func save(t *testing.T, log []byte) string {
	path := filepath.Join(harness.TempDir(t), "log.iot")
	check(t, os.WriteFile(path, log, 0o600))
	return path
}
