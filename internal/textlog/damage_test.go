package textlog

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// eachSampleLog gives the lines of a log: its header, one for each of sample's events, a total and the footer.
func eachSampleLog(t *testing.T, test func(t *testing.T, lines [][]byte, starts []int64)) {
	events, totals := sample()
	var starts []int64
	for _, e := range events {
		starts = append(starts, e.Start)
	}
	for name, format := range formats {
		text := finishedLog(format, events, totals)
		t.Run(name, func(t *testing.T) { test(t, slices.Collect(bytes.Lines(text)), starts) })
	}
}

func startsIn(t *testing.T, log []byte) (starts []int64, damage tracelog.Damage, err error) {
	t.Helper()
	r, err := tracelog.NewReader(bytes.NewReader(log), int64(len(log)))
	if err != nil {
		return nil, damage, err
	}
	for _, e := range eventsOf(t, r) {
		starts = append(starts, e.Start)
	}
	err = r.Verify()
	return starts, r.Damage(), err
}

func TestCutAtEveryByte(t *testing.T) {
	eachSampleLog(t, func(t *testing.T, lines [][]byte, starts []int64) {
		for i, line := range lines {
			for at := range line {
				got, damage, err := startsIn(t, append(slices.Concat(lines[:i]...), line[:at]...))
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

// Without checksums, a changed line may still parse. But no other line suffers, and a lost event is always reported.
func TestAnyByteChangedCostsOnlyItsLine(t *testing.T) {
	eachSampleLog(t, func(t *testing.T, lines [][]byte, starts []int64) {
		for i, line := range lines {
			for at := range line {
				harmed := slices.Clone(lines)
				harmed[i] = slices.Clone(line)
				harmed[i][at] ^= 2 // which makes a version 3
				got, damage, err := startsIn(t, slices.Concat(harmed...))
				if i == 0 && bytes.HasSuffix(line[:at], []byte(`{"iotrace":`)) && errors.Is(err, tracelog.ErrNewerFormat) {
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

// Each of these is found without a call of Events.
func TestDamageThatOnlyParsingFinds(t *testing.T) {
	events := writes(3)
	var totals []tracelog.Total
	for _, e := range events {
		e.Tally(func(f *tracelog.File, op tracelog.Op, c tracelog.Counts) {
			totals = append(totals, tracelog.Total{File: f, Op: op, Rank: e.Rank, Counts: c})
		})
	}
	for name, format := range formats {
		lines := slices.Collect(bytes.Lines(finishedLog(format, events, totals)))
		for harm, c := range map[string]struct {
			log   []byte
			calls int
			want  tracelog.Damage
		}{
			"a total is cut": {slices.Concat(slices.Concat(lines[:5]...), lines[5][:30], []byte("\n"), lines[6], lines[7]), 3, tracelog.Damage{MissingFrames: 1}},
			"an event swallows two totals": {
				slices.Concat(slices.Concat(lines[:3]...), lines[3][:42], []byte("\n"), lines[6], lines[7]), 2, tracelog.Damage{MissingFrames: 1, MissingEvents: 1},
			},
			"the only event is cut": {slices.Concat(lines[0], lines[1][:42], []byte("\n"), slices.Concat(lines[4:]...)), 3, tracelog.Damage{MissingFrames: 1, MissingEvents: 3}},
		} {
			verified, summed := readerOf(t, c.log), readerOf(t, c.log)
			if err := verified.Verify(); err != nil || verified.Damage() != c.want {
				t.Errorf("%s, %s: Verify gives %v and the damage %+v", name, harm, err, verified.Damage())
			}
			if got, err := summed.Totals(); err != nil || len(got) != c.calls {
				t.Errorf("%s, %s: got the totals %v, %v", name, harm, got, err)
			}
			if got := eventsOf(t, summed); len(got) != len(events)-int(c.want.MissingEvents) || summed.Damage() != c.want {
				t.Errorf("%s, %s: %d events, and the damage %+v", name, harm, len(got), summed.Damage())
			}
		}
	}
}

func TestLostHeaderNamesNoTask(t *testing.T) {
	eachSampleLog(t, func(t *testing.T, lines [][]byte, _ []int64) {
		r := readerOf(t, slices.Concat(lines[0][:20], []byte("\n"), slices.Concat(lines[1:]...)))
		if r.Header().Task != tracelog.None || r.Damage() != (tracelog.Damage{HeaderLost: true, MissingFrames: 1}) {
			t.Errorf("got task %d and the damage %+v", r.Header().Task, r.Damage())
		}
	})
}
