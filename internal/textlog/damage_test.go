package textlog

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// eachSampleLog gives the lines of a log: its header, one for each of sample's events, a total and the footer.
func eachSampleLog(t *testing.T, test func(t *testing.T, lines [][]byte, starts []int64)) {
	events, totals := sample()
	var starts []int64
	for _, e := range events {
		starts = append(starts, e.Start)
	}
	for name, format := range map[string]eventfmt.Format{"text": eventfmt.Text, "jsonl": eventfmt.JSONL} {
		var text []byte
		encoder := NewEncoder(format)
		for _, f := range []tracelog.Frame{{Header: &tracelog.Header{}}, {Events: events}, {Totals: totals}, {Footer: &tracelog.Footer{Events: int64(len(events))}}} {
			text = encoder.Append(text, &f)
		}
		t.Run(name, func(t *testing.T) { test(t, slices.Collect(bytes.Lines(text)), starts) })
	}
}

func startsIn(t *testing.T, path string, log []byte) (starts []int64, damage tracelog.Damage, err error) {
	t.Helper()
	// Some file systems flush a file that is truncated and written again.
	defer os.Remove(path)
	if err := os.WriteFile(path, log, 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := Open(path)
	if err != nil {
		return nil, damage, err
	}
	for e, err := range r.Events() {
		if err != nil {
			t.Fatal(err)
		}
		starts = append(starts, e.Start)
	}
	return starts, r.Damage(), nil
}

func TestCutAtEveryByte(t *testing.T) {
	eachSampleLog(t, func(t *testing.T, lines [][]byte, starts []int64) {
		path := filepath.Join(t.TempDir(), "log.iot")
		for i, line := range lines {
			for at := range line {
				got, damage, err := startsIn(t, path, append(slices.Concat(lines[:i]...), line[:at]...))
				if i == 0 && errors.Is(err, tracelog.ErrNotLog) {
					continue
				}
				if i == 0 || err != nil || !damage.Unfinished || !slices.Equal(got, starts[:min(i-1, len(starts))]) {
					t.Fatalf("line %d, byte %d: %d events, %v, %v", i, at, len(got), damage, err)
				}
			}
		}
	})
}

// Without checksums, a changed line may still parse. But no other line suffers, and no event goes untold.
func TestAnyByteChangedCostsOnlyItsLine(t *testing.T) {
	eachSampleLog(t, func(t *testing.T, lines [][]byte, starts []int64) {
		path := filepath.Join(t.TempDir(), "log.iot")
		for i, line := range lines {
			for at := range line {
				harmed := slices.Clone(lines)
				harmed[i] = slices.Clone(line)
				harmed[i][at] ^= 2 // which makes a version 3
				got, damage, err := startsIn(t, path, slices.Concat(harmed...))
				if i == 0 && bytes.HasSuffix(line[:at], []byte(recordStart)) && errors.Is(err, tracelog.ErrNewerFormat) {
					continue
				}
				if err != nil || len(got) != len(starts) && !damage.Any() {
					t.Fatalf("line %d, byte %d: %d events, %v, %v", i, at, len(got), damage, err)
				}
				for n, start := range starts {
					joined := at == len(line)-1 && n == i
					if n+1 != i && !joined && !slices.Contains(got, start) {
						t.Fatalf("line %d, byte %d: line %d is lost", i, at, n+1)
					}
				}
			}
		}
	})
}

func TestTailGivesDenseLogInLots(t *testing.T) {
	const chunks = 200
	log := tracelog.AppendHeader(nil, &tracelog.Header{})
	var chunk tracelog.Chunk
	e := tracelog.NewEvent(tracelog.OpMark, 0)
	e.Text = strings.Repeat("a", 1<<20)
	chunk.Add(&e)
	log = append(log, bytes.Repeat(chunk.AppendFrame(nil, 1), chunks)...)
	tail := Tail{Path: filepath.Join(t.TempDir(), "log.iot")}
	if err := os.WriteFile(tail.Path, log, 0o600); err != nil {
		t.Fatal(err)
	}
	all := 0
	for more := true; more; {
		lot := 0
		var err error
		if more, err = tail.Read(func(f *tracelog.Frame, _ error) { lot += len(f.Events) }); err != nil || lot > maxLot/len(e.Text) {
			t.Fatalf("a lot of %d MiB, %v", lot, err)
		}
		all += lot
	}
	if all != chunks {
		t.Errorf("got %d of %d events", all, chunks)
	}
}
