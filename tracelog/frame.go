package tracelog

import (
	"encoding/binary"
	"hash/crc32"
	"runtime"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// FormatVersion is the version of the format that this package writes, and the newest that it reads.
const FormatVersion = 1

const (
	// leadMagic is the magic number of a skippable zstd frame, the length of the rest of the lead, and our own mark.
	leadMagic = "\x5a\x2a\x4d\x18\x30\x00\x00\x00IOTR"
	leadSize  = 56

	// A reader refuses a frame beyond these limits, so that no input makes it allocate without bound.
	maxRawSize     = 32 << 20
	maxBodySize    = maxRawSize + 1<<20
	maxFrameEvents = 1 << 16
	maxFrameFiles  = 1 << 17
	maxListLength  = 1 << 20

	maxCoders = 4
)

type frameKind uint16

const (
	kindHeader frameKind = 1 + iota
	kindChunk
	kindTotals
	kindFooter
)

// lead describes the compressed body that follows it.
type lead struct {
	version     uint16
	kind        frameKind
	seq         uint32
	bodySize    uint32
	rawSize     uint32
	count       uint32 // events or rows
	first, last int64  // the earliest and latest start in a chunk
	bodySum     uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

func (l *lead) put(dst []byte) {
	le := binary.LittleEndian
	copy(dst, leadMagic)
	le.PutUint16(dst[12:], l.version)
	le.PutUint16(dst[14:], uint16(l.kind))
	le.PutUint32(dst[16:], l.seq)
	le.PutUint32(dst[20:], l.bodySize)
	le.PutUint32(dst[24:], l.rawSize)
	le.PutUint32(dst[28:], l.count)
	le.PutUint64(dst[32:], uint64(l.first))
	le.PutUint64(dst[40:], uint64(l.last))
	le.PutUint32(dst[48:], l.bodySum)
	le.PutUint32(dst[52:], checksum(dst[:52]))
}

// parseLead reports whether data starts with an intact lead, of any version.
func parseLead(data []byte) (lead, bool) {
	le := binary.LittleEndian
	if len(data) < leadSize || string(data[:len(leadMagic)]) != leadMagic || le.Uint32(data[52:]) != checksum(data[:52]) {
		return lead{}, false
	}
	return lead{
		version:  le.Uint16(data[12:]),
		kind:     frameKind(le.Uint16(data[14:])),
		seq:      le.Uint32(data[16:]),
		bodySize: le.Uint32(data[20:]),
		rawSize:  le.Uint32(data[24:]),
		count:    le.Uint32(data[28:]),
		first:    int64(le.Uint64(data[32:])),
		last:     int64(le.Uint64(data[40:])),
		bodySum:  le.Uint32(data[48:]),
	}, true
}

func (l *lead) withinLimits() bool {
	return l.version > 0 && l.bodySize <= maxBodySize && l.rawSize <= maxRawSize &&
		(l.kind != kindChunk || l.count <= maxFrameEvents && l.first <= l.last) &&
		(l.kind != kindTotals || l.count <= MaxTotals)
}

// All logs share one encoder and one decoder, each of which serves a few callers at once and queues the rest.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		return must(zstd.NewWriter(nil,
			zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithEncoderConcurrency(min(runtime.GOMAXPROCS(0), maxCoders)),
			zstd.WithWindowSize(256<<10),
			zstd.WithZeroFrames(true),
			// Random offsets repeat no strings: all their gain is in the Huffman coding.
			zstd.WithAllLitEntropyCompression(true)))
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		return must(zstd.NewReader(nil,
			zstd.WithDecoderConcurrency(min(runtime.GOMAXPROCS(0), maxCoders)),
			zstd.WithDecoderMaxMemory(maxRawSize),
			zstd.WithDecodeAllCapLimit(true)))
	})
)

// must is for constructors that fail only on options, which are constant here.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// cut ends a zstd frame.
type cut struct {
	end   int
	noise bool // what it ends repeats no strings
}

// appendFrame completes l, and appends it and the compressed raw. tables is the weight of raw's files and stacks.
func appendFrame(dst []byte, l lead, raw []byte, tables int, cuts ...cut) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, leadSize)...)
	from := 0
	for _, c := range cuts {
		switch {
		case c.end == from:
		case c.noise:
			dst = appendNoise(dst, raw[from:c.end])
		default:
			dst = compressor().EncodeAll(raw[from:c.end], dst)
		}
		from = c.end
	}
	if from < len(raw) || from == 0 {
		dst = compressor().EncodeAll(raw[from:], dst)
	}
	dst = padToWeight(dst, start, len(raw)+tables)
	body := dst[start+leadSize:]
	l.version, l.bodySize, l.rawSize, l.bodySum = FormatVersion, uint32(len(body)), uint32(len(raw)), checksum(body)
	l.put(dst[start:])
	return dst
}

// expand checks and decompresses the body that l leads.
func (l *lead) expand(body []byte) ([]byte, error) {
	if checksum(body) != l.bodySum {
		return nil, errMalformed
	}
	// The decoder's fast path copies in strides, and wants room for the last one.
	const slack = 64
	raw, err := decompressor().DecodeAll(body, make([]byte, 0, l.rawSize+slack))
	if err != nil || len(raw) != int(l.rawSize) {
		return nil, errMalformed
	}
	return raw, nil
}
