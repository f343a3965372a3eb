package tracelog

import (
	"encoding/binary"
	"hash/crc32"
	"testing"
)

// These tests spell out docs/format.md in bytes, so that the writer and the reader cannot drift from it together.

func literalFrame(kind uint16, seq, count uint32, first, last uint64, raw string) []byte {
	le, table := binary.LittleEndian, crc32.MakeTable(crc32.Castagnoli)
	body := compressor().EncodeAll([]byte(raw), nil)
	frame := append(le.AppendUint32(le.AppendUint32(nil, 0x184D2A5A), 48), "IOTR"...)
	frame = le.AppendUint16(le.AppendUint16(frame, 1), kind)
	for _, n := range []uint32{seq, uint32(len(body)), uint32(len(raw)), count} {
		frame = le.AppendUint32(frame, n)
	}
	frame = le.AppendUint32(le.AppendUint64(le.AppendUint64(frame, first), last), crc32.Checksum(body, table))
	return append(le.AppendUint32(frame, crc32.Checksum(frame, table)), body...)
}

func TestVersion1WithUnknownAdditions(t *testing.T) {
	const (
		unknown = "\x63\x03new"
		header  = "\x01\x017\x02\x01n\x03\x010\x04\x01\x06\x05\x01\x08\x06\x01h\x07\x01u\x08\x01\x0a\x09\x01a\x09\x00" +
			"\x0a\x01w\x0b\x01f\x0c\x01t\x0d\x01k\x0e\x01x\x0f\x01p\x10\x06\x01/\x01y\x01s\x11\x03\x02\x04\x7f" + unknown
		files = "\x01\x06\x01/\x03xfs" + "\x02\x07\x00\x02/a\x01\x01b" +
			"\x03\x0c\x00\x08\x00\x05\x06\x18\x00\x04\x01\x05\x00\x02"
		chunk = files + unknown + "\x04\x01\x02" +
			"\x05\x06\xaf\x01\x00\xd3\xfe\x40" + // masks; the last has the unknown bit 20
			"\x06\x04\xc8\x01\x04\x00" + "\x07\x03\x03\x04\x01" + // gaps, durations
			"\x08\x02\x00\x03" + "\x09\x03\x00\x01\x02" + // shifts, jumps
			"\x0a\x04\x03\x07\x16\x00" + "\x0b\x01\x02" + "\x0c\x01\x10" + "\x0d\x01\x04" + // op, file, size, bytes
			"\x0e\x01\x16" + "\x0f\x01\x06" + "\x10\x02\x01\x01" + "\x11\x01\x05" + // tid, arg, process, errno
			"\x12\x01\x01" + "\x13\x01\x12" + "\x14\x01\x04" + "\x15\x03\x02hi" // flags, storage, file2, text
		totals = files + unknown + "\x04\x01\x04\x05\x01\x08\x06\x01\x01\x07\x01\x02\x08\x01\x04\x09\x01\x06\x0a\x01\x08\x0b\x01\x0a"
		footer = "\x02\x01\x0e\x03\x02\x00\x12\x04\x01\x06\x05\x04\x02\x04\x06\x08\x06\x05\x01i\x01m\x04" + unknown
	)
	r := readerOf(t, literalFrame(1, 0, 0, 0, 0, header), literalFrame(2, 1, 3, 1000, 1090, chunk),
		literalFrame(99, 2, 1<<31, 5, 0, "a later kind"), literalFrame(3, 3, 1, 0, 0, totals), literalFrame(4, 4, 0, 0, 0, footer))

	same(t, "header", r.Header(), &Header{
		Job: "7", JobName: "n", Step: "0", Task: 3, Tasks: 4, Host: "h", User: "u", UID: 5, Command: []string{"a", ""},
		WorkDir: "w", Flags: "f", Tracer: "t", Kernel: "k", Arch: "x", Probes: []string{"p"},
		Mounts: []Mount{{"/", "y", "s"}}, Clock: Clock{1, 2},
	})
	a := &File{Path: "/a", Mount: "/", FSType: "xfs", Kind: KindRegular, ID: FileID{5, 6, 12}}
	b := &File{Path: "/b", Mount: "/", FSType: "xfs", Kind: KindDirectory, Flags: PathCut, ID: FileID{5, 0, 13}}
	first := readOf(a, 1000, 8)
	first.Duration, first.PID, first.TID, first.Offset = 30, 10, 11, 0
	second := first
	second.Start, second.Duration, second.Offset = 1050, 40, 8
	sameEvents(t, eventsOf(t, r), []Event{first, second, {
		Start: 1090, Duration: 10, PID: 10, TID: 11, Rank: None, Op: OpCopy, Errno: 5, Flags: OffsetUncertain,
		File: a, File2: b, Offset: 8, Offset2: 0, Size: 8, Bytes: 2, Storage: 9, Arg: 3, Text: "hi",
	}})
	same(t, "totals", totalsOf(t, r), []Total{{b, OpWrite, None, Counts{1, 2, 3, 4, 5}}})
	same(t, "footer", r.Footer(), &Footer{
		End: 7, Exit: &Exit{Signal: 9}, Events: 3, Losses: Losses{1, 2, 3, 4}, BlindSpots: []BlindSpot{{"i", "m", 2}},
	})
	same(t, "damage", r.Damage(), Damage{})
}
