package tracelog

import (
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/huff0"
)

// maxLiterals is the most that one zstd block holds.
const maxLiterals = 128 << 10

var huffmanCoders = sync.Pool{New: func() any { return &huff0.Scratch{Reuse: huff0.ReusePolicyNone} }}

// appendLiterals appends a zstd frame of data that repeats no strings, such as times. The library's encoder would spend
// a fifth of the collector's time looking for some, so this frame is one block of Huffman-coded literals.
func appendLiterals(dst, data []byte) []byte {
	coder := huffmanCoders.Get().(*huff0.Scratch)
	defer huffmanCoders.Put(coder)
	if len(data) >= maxLiterals {
		return compressor().EncodeAll(data, dst)
	}
	const (
		magic         = "\x28\xb5\x2f\xfd"
		oneSegment    = 0xa0     // and a content size of four bytes
		lastBlock     = 1 | 2<<1 // and compressed
		fourStreams   = 2 | 3<<2 // with a table, and sizes of 18 bits
		literalsHead  = 5
		sequencesSize = 1
	)
	coded, _, err := huff0.Compress4X(data, coder)
	blockSize := literalsHead + len(coded) + sequencesSize
	if err != nil || blockSize >= len(data) {
		return compressor().EncodeAll(data, dst)
	}
	le := binary.LittleEndian
	dst = le.AppendUint32(append(append(dst, magic...), oneSegment), uint32(len(data)))
	blockHead := uint64(lastBlock | blockSize<<3)
	literals := fourStreams | uint64(len(data))<<4 | uint64(len(coded))<<22
	dst = le.AppendUint64(dst, blockHead|literals<<24)
	return append(append(dst, coded...), 0)
}
