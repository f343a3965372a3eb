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

// lead is the fixed-size start of a frame. It describes the compressed body that follows it.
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

// fields points to the lead's numbers in the order in which they follow leadMagic.
func (l *lead) fields() []any {
	return []any{&l.version, (*uint16)(&l.kind), &l.seq, &l.bodySize, &l.rawSize, &l.count, &l.first, &l.last, &l.bodySum}
}

// put writes the lead, and its checksum, over the start of dst.
func (l *lead) put(dst []byte) {
	at := copy(dst, leadMagic)
	for _, field := range l.fields() {
		at += must(binary.Encode(dst[at:], binary.LittleEndian, field))
	}
	binary.LittleEndian.PutUint32(dst[at:], checksum(dst[:at]))
}

// parseLead reports whether data starts with an intact lead, of any version.
func parseLead(data []byte) (l lead, intact bool) {
	const sumAt = leadSize - 4
	at := len(leadMagic)
	if len(data) < leadSize || string(data[:at]) != leadMagic || binary.LittleEndian.Uint32(data[sumAt:]) != checksum(data[:sumAt]) {
		return l, false
	}
	for _, field := range l.fields() {
		at += must(binary.Decode(data[at:], binary.LittleEndian, field))
	}
	return l, true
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
			// Random offsets repeat no strings, so only Huffman coding compresses them.
			zstd.WithAllLitEntropyCompression(true)))
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		return must(zstd.NewReader(nil,
			zstd.WithDecoderConcurrency(min(runtime.GOMAXPROCS(0), maxCoders)),
			zstd.WithDecoderMaxMemory(maxRawSize),
			zstd.WithDecodeAllCapLimit(true)))
	})
)

// must is for calls that can fail only by a mistake in this package, such as a wrong constant option.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// segment is a part of a frame's content that is compressed by itself, so that it gets its own Huffman table.
type segment struct {
	end          int
	literalsOnly bool // it repeats no strings, so a search for matches would be wasted
}

// appendFrame compresses the content raw, fills in the sizes and checksum of l, and appends both. tables is the weight
// of the files and stacks in raw.
func appendFrame(dst []byte, l lead, raw []byte, tables int, segments ...segment) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, leadSize)...)
	from := 0
	for _, s := range segments {
		switch {
		case s.end == from:
		case s.literalsOnly:
			dst = appendLiterals(dst, raw[from:s.end])
		default:
			dst = compressor().EncodeAll(raw[from:s.end], dst)
		}
		from = s.end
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

// expand checks and decompresses the body that follows l.
func (l *lead) expand(body []byte) ([]byte, error) {
	if checksum(body) != l.bodySum {
		return nil, errMalformed
	}
	// The decoder's fast path copies whole blocks, and needs room for the last one.
	const slack = 64
	raw, err := decompressor().DecodeAll(body, make([]byte, 0, l.rawSize+slack))
	if err != nil || len(raw) != int(l.rawSize) {
		return nil, errMalformed
	}
	return raw, nil
}
