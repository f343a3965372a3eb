package tracelog

import (
	"encoding/binary"
	"math/bits"
	"sync"
)

// The fields of a chunk, after its file table. All but the first are columns.
const (
	fieldSorted = afterFileFields + iota
	columnMask
	columnGap
	columnDuration
	columnShift
	columnJump
	columnOp
	columnFile
	columnSize
	columnBytes
	columnTID
	columnArg
	columnProcess
	columnErrno
	columnFlags
	columnStorage
	columnFile2
	columnText
	columnStack
	columnFrames
	chunkFields
)

// An event's mask has a bit for each value that differs from its prediction. The common ones fit in one byte.
const (
	hasOffset = 1 << iota
	hasOp
	hasFile
	hasSize
	hasBytes
	hasTID
	hasArg
	hasProcess
	hasErrno
	hasFlags
	hasStorage
	hasFile2
	hasOffset2
	hasText
	hasStack
)

const (
	// A chunk is full when it reaches any of these.
	fullEvents = 1 << 14
	fullFiles  = 1 << 11
	fullText   = 256 << 10

	maxText = 1 << 20

	// shiftNone in columnShift says that the offset is None.
	shiftNone = 64
	// A column of this size is worth its own zstd frame, and so its own Huffman table.
	bigColumn = 512

	tick = int64(Tick)
)

// prediction holds the values expected of the next event. A chunk stores only what differs from them, so its encoder
// and its decoder update a prediction in the same way.
type prediction struct {
	event       Event   // the last one
	end         int64   // of the last event, in ticks
	file, file2 int     // the numbers of its files
	positions   []int64 // the expected next offset in each file, by number
}

// reset prepares p for the first event of a chunk that has this many files so far.
func (p *prediction) reset(files int) {
	*p = prediction{event: NewEvent(0, 0), positions: p.positions[:0]}
	p.cover(files)
}

// cover extends positions to the file of this number.
func (p *prediction) cover(file int) {
	for len(p.positions) <= file {
		p.positions = append(p.positions, None)
	}
}

func (p *prediction) advance(file int, offset, bytes int64) {
	if offset != None {
		p.positions[file] = offset + max(bytes, 0)
	}
}

// Chunk gathers events, in any order, into one frame. Its zero value is ready for use. Different chunks may be used
// from different goroutines.
type Chunk struct {
	count       int
	first, last int64 // in ticks
	unsorted    bool
	expected    prediction
	table       fileTable
	stacks      map[*Stack]int
	columns     [chunkFields][]byte
}

// Len returns the number of events in c.
func (c *Chunk) Len() int { return c.count }

// Full reports whether it is time for AppendFrame: c has many events, many files or much text. There is room for some
// more, but readers refuse a chunk that has grown far past this point.
func (c *Chunk) Full() bool {
	return c.count >= fullEvents || len(c.table.files) >= fullFiles || len(c.columns[columnText])+len(c.columns[columnFrames]) >= fullText
}

// Span returns the earliest and the latest start in c, as a reader will see them, or zeros if c is empty.
func (c *Chunk) Span() (first, last int64) { return c.first * tick, c.last * tick }

// Add encodes e, with its times truncated to a Tick and its Text cut at 1 MiB. It keeps only the File pointers, which
// identify the files; their fields are first read in AppendFrame.
func (c *Chunk) Add(e *Event) {
	start, duration := e.Start/tick, int64(e.Duration/Tick)
	expected := &c.expected
	if c.count == 0 {
		expected.reset(0)
		c.first, c.last = start, start
	}
	c.count++
	if start >= c.last {
		c.last = start
	} else {
		c.first, c.unsorted = min(c.first, start), true
	}
	c.putInt(columnGap, start-expected.end)
	c.putUint(columnDuration, uint64(duration))
	expected.end = start + duration

	mask := c.putRequest(e) | c.putResult(e)
	if e.File != expected.event.File {
		mask |= hasFile
		expected.event.File, expected.file = e.File, c.putFile(columnFile, e.File, expected.file)
	}
	if e.File2 != expected.event.File2 {
		mask |= hasFile2
		expected.event.File2, expected.file2 = e.File2, c.putFile(columnFile2, e.File2, expected.file2)
	}
	if position := expected.positions[expected.file]; e.Offset != position {
		mask |= hasOffset
		c.putOffset(e.Offset, position)
	}
	expected.advance(expected.file, e.Offset, e.Bytes)
	if e.Offset2 != None {
		mask |= hasOffset2
		c.putInt(columnJump, e.Offset2-expected.positions[expected.file2])
		expected.advance(expected.file2, e.Offset2, e.Bytes)
	}
	c.putUint(columnMask, mask)
}

// putRequest encodes the caller and the arguments of an event.
func (c *Chunk) putRequest(e *Event) (mask uint64) {
	last := &c.expected.event
	if e.Op != last.Op || e.Call != last.Call {
		mask |= hasOp
		c.columns[columnOp] = append(c.columns[columnOp], byte(e.Op), byte(e.Call))
		last.Op, last.Call = e.Op, e.Call
	}
	if e.TID != last.TID {
		mask |= hasTID
		c.putInt(columnTID, int64(e.TID-last.TID))
		last.TID = e.TID
	}
	if e.PID != last.PID || e.Rank != last.Rank {
		mask |= hasProcess
		c.putInt(columnProcess, int64(e.PID-e.TID))
		c.putInt(columnProcess, int64(e.Rank))
		last.PID, last.Rank = e.PID, e.Rank
	}
	if e.Size != last.Size {
		mask |= hasSize
		c.putInt(columnSize, e.Size)
		last.Size = e.Size
	}
	if e.Stack != last.Stack {
		mask |= hasStack
		c.putStack(e.Stack)
		last.Stack = e.Stack
	}
	if e.Arg != last.Arg {
		mask |= hasArg
		c.putInt(columnArg, e.Arg)
		last.Arg = e.Arg
	}
	return mask
}

// putResult encodes the result, text and flags of an event.
func (c *Chunk) putResult(e *Event) (mask uint64) {
	last := &c.expected.event
	if e.Bytes != e.Size {
		mask |= hasBytes
		c.putInt(columnBytes, e.Bytes)
	}
	if e.Errno != last.Errno {
		mask |= hasErrno
		c.putUint(columnErrno, uint64(e.Errno))
		last.Errno = e.Errno
	}
	if e.Storage != last.Storage {
		mask |= hasStorage
		c.putInt(columnStorage, e.Storage)
		last.Storage = e.Storage
	}
	flags := e.Flags
	if text := e.Text; text != "" {
		if len(text) > maxText {
			text, flags = text[:maxText], flags|TextCut
		}
		mask |= hasText
		c.columns[columnText] = appendBytes(c.columns[columnText], text)
	}
	if flags != last.Flags {
		mask |= hasFlags
		c.putUint(columnFlags, uint64(flags))
		last.Flags = flags
	}
	return mask
}

func (c *Chunk) putFile(column int, f *File, last int) int {
	number := c.table.number(f)
	c.expected.cover(number)
	c.putInt(column, int64(number-last))
	return number
}

// putOffset stores the distance from the expected position as a count of its trailing zero bits, and the bits above its
// lowest set bit. Aligned offsets thus take few bytes.
func (c *Chunk) putOffset(offset, position int64) {
	shift := shiftNone
	if offset != None {
		jump := offset - position
		shift = bits.TrailingZeros64(uint64(jump))
		c.putInt(columnJump, jump>>shift>>1)
	}
	c.putUint(columnShift, uint64(shift))
}

func (c *Chunk) putInt(column int, value int64) { c.putUint(column, uint64(value<<1^value>>63)) }

func (c *Chunk) putUint(column int, value uint64) {
	// Appending in place, unlike binary.AppendUvarint, stores no pointer unless the column grows.
	data := &c.columns[column]
	for ; value >= 0x80; value >>= 7 {
		*data = append(*data, byte(value)|0x80)
	}
	*data = append(*data, byte(value))
}

var rawBuffers = sync.Pool{New: func() any { return new([]byte) }}

// AppendFrame appends c as the frame with sequence number seq, and empties c for reuse.
func (c *Chunk) AppendFrame(dst []byte, seq uint32) []byte {
	buffer := rawBuffers.Get().(*[]byte)
	defer rawBuffers.Put(buffer)
	raw := c.table.appendFields((*buffer)[:0])
	if !c.unsorted {
		raw = appendField(raw, fieldSorted, appendInts(nil, 1))
	}
	tables := c.tablesWeight()
	segments := make([]segment, 0, 2*chunkFields)
	inTimes := false // the current segment holds gaps or durations
	for id, column := range c.columns {
		if len(column) == 0 {
			continue
		}
		raw = binary.AppendUvarint(binary.AppendUvarint(raw, uint64(id)), uint64(len(column)))
		if len(column) >= bigColumn {
			segments = append(segments, segment{end: len(raw), literalsOnly: inTimes})
			inTimes = id == columnGap || id == columnDuration
		}
		raw = append(raw, column...)
		if inTimes && id >= columnDuration {
			segments, inTimes = append(segments, segment{end: len(raw), literalsOnly: true}), false
		}
		c.columns[id] = column[:0]
	}
	*buffer = raw
	l := lead{kind: kindChunk, seq: seq, count: uint32(c.count)}
	l.first, l.last = c.Span()
	c.count, c.first, c.last, c.unsorted = 0, 0, 0, false
	c.table.reset()
	clear(c.stacks)
	c.expected.reset(0)
	return appendFrame(dst, l, raw, tables, segments...)
}
