package golden

import (
	"encoding/binary"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// This file is written from docs/format.md, and uses nothing of the reader.

const (
	leadSize = 56

	kindHeader, kindChunk, kindTotals, kindFooter = 1, 2, 3, 4

	// huffmanFrame starts a zstd frame of one segment with a four-byte size and no checksum. Only the writer's own do.
	huffmanFrame = "\x28\xb5\x2f\xfd\xa0"
)

type frame struct {
	kind, count int
	start, end  int
}

func framesOf(log []byte) (frames []frame) {
	le := binary.LittleEndian
	for at := 0; at < len(log); at = frames[len(frames)-1].end {
		lead := log[at:]
		frames = append(frames, frame{int(le.Uint16(lead[14:])), int(le.Uint32(lead[28:])), at, at + leadSize + int(le.Uint32(lead[20:]))})
	}
	return frames
}

func decompress(t *testing.T, data []byte) []byte {
	t.Helper()
	decoder, err := zstd.NewReader(nil)
	check(t, err)
	defer decoder.Close()
	content, err := decoder.DecodeAll(data, nil)
	check(t, err)
	return content
}

// fieldsOf returns the last value of each field.
func fieldsOf(content []byte) map[int][]byte {
	fields := map[int][]byte{}
	for len(content) > 0 {
		id, n := binary.Uvarint(content)
		length, m := binary.Uvarint(content[n:])
		fields[int(id)], content = content[n+m:][:length], content[n+m:][length:]
	}
	return fields
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
