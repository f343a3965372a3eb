package tracelog

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
)

// sampleLog has a header, three chunks of two reads of ten bytes, totals and a footer.
func sampleLog() (frames [][]byte, events []Event) {
	frames = [][]byte{AppendHeader(nil, testHeader)}
	for i := range int64(3) {
		events = append(events, readOf(fileA, epoch+100*i, 10), readOf(fileA, epoch+100*i+50, 10))
		frames = append(frames, chunkFrame(uint32(i+1), events[2*i:]...))
	}
	return append(frames, AppendTotals(nil, 4, []Total{readTotal(fileA, 6, 60)}),
		AppendFooter(nil, 5, testHeader, &Footer{Events: 6})), events
}

func TestCutAtEveryByte(t *testing.T) {
	frames, events := sampleLog()
	log := slices.Concat(frames...)
	at := 0
	for i, frame := range frames {
		for extra := range frame {
			if i == 0 {
				_, err := NewReader(bytes.NewReader(log), int64(extra))
				same(t, "is ErrNotLog", errors.Is(err, ErrNotLog), true)
				continue
			}
			r, whole := readerOf(t, log[:at+extra]), int64(2*min(i-1, 3))
			sameEvents(t, eventsOf(t, r), events[:whole])
			if whole > 0 {
				same(t, "totals", totalsOf(t, r), []Total{readTotal(fileA, whole, 10*whole)})
			}
			same(t, "footer", r.Footer(), nil)
			same(t, "damage", r.Damage(), Damage{Unfinished: true, TrailingBytes: int64(extra)})
		}
		at += len(frame)
	}
}

func TestAnyByteHarmedCostsOnlyItsFrame(t *testing.T) {
	harms := map[string]func(frame []byte, at int) []byte{
		"bit changed":  func(frame []byte, at int) []byte { frame[at] ^= 1 << (at % 8); return frame },
		"byte changed": func(frame []byte, at int) []byte { frame[at] ^= 0xff; return frame },
		// The whole tail goes, because a lost byte can be replaced by an equal one after it.
		"tail lost": func(frame []byte, at int) []byte { return frame[:min(at, len(frame)-2)] },
	}
	for name, harm := range harms {
		t.Run(name, func(t *testing.T) {
			frames, events := sampleLog()
			for i, frame := range frames {
				want := slices.Clone(events)
				if 1 <= i && i <= 3 {
					want = slices.Delete(want, 2*i-2, 2*i)
				}
				for at := range frame {
					harmed := slices.Clone(frames)
					harmed[i] = harm(slices.Clone(frame), at)
					r := readerOf(t, harmed...)
					sameEvents(t, eventsOf(t, r), want)
					same(t, "header", r.Header(), testHeader)
					same(t, "totals", totalsOf(t, r), []Total{readTotal(fileA, 6, 60)})
					damage := r.Damage()
					same(t, "missing events", damage.MissingEvents, int64(len(events)-len(want)))
					same(t, "unfinished", damage.Unfinished, i == 5)
					if !damage.Any() || damage.String() == "" {
						t.Fatalf("frame %d, byte %d: no damage reported", i, at)
					}
					verified := readerOf(t, harmed...)
					check(t, verified.Verify())
					same(t, "damage after Verify alone", verified.Damage(), damage)
				}
			}
		})
	}
}

func TestFramesOutOfPlace(t *testing.T) {
	f, events := sampleLog()
	whole := slices.Concat(f...)
	type layout struct {
		frames [][]byte
		events int
		damage Damage
	}
	cases := map[string]layout{
		"repeated":        {[][]byte{f[0], f[1], f[1], f[2], f[3], f[4], f[5]}, 6, Damage{SkippedBytes: int64(len(f[1]))}},
		"after a footer":  {[][]byte{whole, whole}, 6, Damage{TrailingBytes: int64(len(whole))}},
		"a second header": {[][]byte{f[0], f[1], whole}, 2, Damage{Unfinished: true, TrailingBytes: int64(len(whole))}},
		"no head or tail": {f[1:3], 4, Damage{Unfinished: true, HeaderLost: true, MissingFrames: 1}},
	}
	for _, n := range []int{1, searchWindow - leadSize, searchWindow - leadSize + 1, searchWindow - 1, 3 * searchWindow} {
		r := readerOf(t, f[0], make([]byte, n), whole[len(f[0]):])
		sameEvents(t, eventsOf(t, r), events)
		same(t, "damage", r.Damage(), Damage{SkippedBytes: int64(n)})
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			r := readerOf(t, c.frames...)
			sameEvents(t, eventsOf(t, r), events[:c.events])
			same(t, "damage", r.Damage(), c.damage)
		})
	}
}

// relead changes a frame's lead and recomputes its checksum.
func relead(frame []byte, change func(*lead)) []byte {
	l, _ := parseLead(frame)
	change(&l)
	frame = slices.Clone(frame)
	l.put(frame)
	return frame
}

func TestNewerVersionSaysUpgrade(t *testing.T) {
	log := relead(AppendHeader(nil, testHeader), func(l *lead) { l.version++ })
	_, err := NewReader(bytes.NewReader(log), int64(len(log)))
	if !errors.Is(err, ErrNewerFormat) || !strings.Contains(err.Error(), "upgrade") {
		t.Fatalf("got %v", err)
	}
}

func TestCraftedFramesAreRefused(t *testing.T) {
	frames, events := sampleLog()
	bomb := appendFrame(nil, lead{kind: kindChunk, seq: 1, count: 1}, make([]byte, 8<<20), 0)
	// Each further path repeats the 1 MiB of the first, for four bytes.
	paths := append(appendBytes([]byte{0}, make([]byte, 1<<20)), bytes.Repeat([]byte{0x80, 0x80, 0x40, 0}, 4000)...)
	names := appendField(appendField(appendField(nil, fieldMounts, "\x00\x00"), fieldPaths, paths), fieldFiles, make([]byte, 6*4001))
	for name, frame := range map[string][]byte{
		"huge body":        relead(frames[1], func(l *lead) { l.bodySize = 1<<32 - 1 }),
		"huge raw size":    relead(frames[1], func(l *lead) { l.rawSize = 1<<32 - 1 }),
		"huge count":       relead(frames[1], func(l *lead) { l.count = 1<<32 - 1 }),
		"false time range": relead(frames[1], func(l *lead) { l.first, l.last = 0, 10 }),
		"zstd bomb":        relead(bomb, func(l *lead) { l.rawSize = 100 }),
		"prefix bomb":      appendFrame(nil, lead{kind: kindChunk, seq: 1, count: 1}, names, 0),
		"no columns":       appendFrame(nil, lead{kind: kindChunk, seq: 1, count: 1}, nil, 0),
	} {
		t.Run(name, func(t *testing.T) {
			allocated := allocatedBy(func() {
				r := readerOf(t, frames[0], frame, slices.Concat(frames[2:]...))
				sameEvents(t, eventsOf(t, r), events[2:])
				same(t, "missing events", r.Damage().MissingEvents, 2)
			})
			if allocated > 2*maxRawSize {
				t.Errorf("allocated %d bytes", allocated)
			}
		})
	}
}
