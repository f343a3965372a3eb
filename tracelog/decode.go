package tracelog

import "time"

// chunkDecoder undoes Chunk.Add, one event at a time.
type chunkDecoder struct {
	prediction // its event is the one just decoded
	columns    [allFields]scanner
	files      []*File
	stacks     []*Stack
	count      int // of events
	sorted     bool
	size       int // about how much memory it holds
}

func newChunkDecoder(raw []byte, count uint32, known *fileSet, admit admission) (*chunkDecoder, error) {
	d := &chunkDecoder{count: int(count)}
	if !splitFields(raw, d.columns[:]) {
		return nil, errMalformed
	}
	stacks := stacksWeight(d.columns[columnFrames].data)
	if !admit(len(raw) + stacks) {
		return nil, errMalformed
	}
	files, weight, err := decodeFiles(d.columns[:], known, len(raw)+stacks, admit)
	if err != nil {
		return nil, err
	}
	d.files, d.sorted, d.size = files, d.columns[fieldSorted].int() == 1, len(raw)+weight+stacks
	d.reset(len(d.files) - 1)
	return d, nil
}

// decoder reads c's columns back directly, without making a frame of them.
func (c *Chunk) decoder() *chunkDecoder {
	d := &chunkDecoder{files: append([]*File{nil}, c.table.files...), count: c.count, sorted: !c.unsorted, size: c.tablesWeight()}
	for id, column := range c.columns {
		d.columns[id].data = column
		d.size += cap(column)
	}
	d.reset(len(d.files) - 1)
	return d
}

// next decodes one event into d.event, and reports whether the columns held one.
func (d *chunkDecoder) next() bool {
	e, columns := &d.event, &d.columns
	mask := columns[columnMask].uint()
	start := d.end + columns[columnGap].int()
	duration := int64(columns[columnDuration].uint())
	e.Start, e.Duration, d.end = start*tick, time.Duration(duration)*Tick, start+duration
	if columns[columnMask].failed || columns[columnGap].failed || columns[columnDuration].failed {
		return false
	}
	if e.Text != "" {
		e.Text = ""
	}
	e.Bytes, e.Offset2 = e.Size, None
	if mask&^(hasOffset|hasOffset2) != 0 && !d.readChanges(mask) {
		return false
	}
	e.Offset = d.positions[d.file]
	if mask&hasOffset != 0 {
		switch shift := columns[columnShift].uint(); {
		case shift > shiftNone || columns[columnShift].failed:
			return false
		case shift == shiftNone:
			e.Offset = None
		default:
			e.Offset += (columns[columnJump].int()<<1 | 1) << shift
		}
	}
	d.advance(d.file, e.Offset, e.Bytes)
	if mask&hasOffset2 != 0 {
		e.Offset2 = d.positions[d.file2] + columns[columnJump].int()
		d.advance(d.file2, e.Offset2, e.Bytes)
	}
	return !columns[columnJump].failed
}

func (d *chunkDecoder) readChanges(mask uint64) bool {
	e, columns := &d.event, &d.columns
	if mask&hasOp != 0 {
		e.Op, e.Call = Op(columns[columnOp].byte()), Call(columns[columnOp].byte())
	}
	if mask&hasTID != 0 {
		e.TID += int32(columns[columnTID].int())
	}
	if mask&hasProcess != 0 {
		e.PID, e.Rank = e.TID+int32(columns[columnProcess].int()), int32(columns[columnProcess].int())
	}
	if mask&hasSize != 0 {
		e.Size = columns[columnSize].int()
		e.Bytes = e.Size
	}
	if mask&hasBytes != 0 {
		e.Bytes = columns[columnBytes].int()
	}
	if mask&hasArg != 0 {
		e.Arg = columns[columnArg].int()
	}
	if mask&hasErrno != 0 {
		e.Errno = Errno(columns[columnErrno].uint())
	}
	if mask&hasFlags != 0 {
		e.Flags = EventFlags(columns[columnFlags].uint())
	}
	if mask&hasStorage != 0 {
		e.Storage = columns[columnStorage].int()
	}
	if mask&hasText != 0 {
		e.Text = columns[columnText].string()
	}
	if mask&hasStack != 0 {
		e.Stack = d.readStack()
	}
	if mask&hasFile != 0 {
		d.file, e.File = d.readFile(columnFile, d.file)
	}
	if mask&hasFile2 != 0 {
		d.file2, e.File2 = d.readFile(columnFile2, d.file2)
	}
	for id := columnOp; id < chunkFields; id++ {
		if columns[id].failed {
			return false
		}
	}
	return true
}

func (d *chunkDecoder) readFile(column, last int) (int, *File) {
	number := int64(last) + d.columns[column].int()
	if number < 0 || number >= int64(len(d.files)) {
		d.columns[column].failed = true
		return 0, nil
	}
	return int(number), d.files[number]
}
