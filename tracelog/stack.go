package tracelog

import "encoding/binary"

// Stack is where in a program an operation was called from.
type Stack struct {
	Frames []StackFrame // innermost first
}

// StackFrame is one call site.
type StackFrame struct {
	Module   string // the path of the program or library
	Offset   uint64 // in that file, of the address that the call returns to
	Function string // "" without symbols
	File     string // "" without line information
	Line     int
}

const maxStackFrames = 1024

// putStack numbers a chunk's stacks from 1, and writes each out where it first appears.
func (c *Chunk) putStack(s *Stack) {
	number, known := c.stacks[s]
	if !known && s != nil {
		if c.stacks == nil {
			c.stacks = map[*Stack]int{}
		}
		number = len(c.stacks) + 1
		c.stacks[s] = number
		frames := s.Frames[:min(len(s.Frames), maxStackFrames)]
		b := binary.AppendUvarint(c.columns[columnFrames], uint64(len(frames)))
		for _, f := range frames {
			b = appendBytes(appendBytes(binary.AppendUvarint(appendBytes(b, f.Module), f.Offset), f.Function), f.File)
			b = binary.AppendVarint(b, int64(f.Line))
		}
		c.columns[columnFrames] = b
	}
	c.putUint(columnStack, uint64(number))
}

func (d *chunkDecoder) readStack() *Stack {
	number, frames := d.columns[columnStack].uint(), &d.columns[columnFrames]
	if number == uint64(len(d.stacks))+1 {
		s := new(Stack)
		count := frames.uint()
		frames.failed = frames.failed || count > maxStackFrames
		if count > 0 && !frames.failed {
			s.Frames = make([]StackFrame, 0, count)
		}
		for ; count > 0 && !frames.failed; count-- {
			s.Frames = append(s.Frames, StackFrame{frames.string(), frames.uint(), frames.string(), frames.string(), int(frames.int())})
		}
		d.stacks = append(d.stacks, s)
	}
	if number > uint64(len(d.stacks)) {
		frames.failed = true
	}
	if number == 0 || frames.failed {
		return nil
	}
	return d.stacks[number-1]
}
