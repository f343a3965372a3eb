// Package callsite turns the words that the kernel picked from a stack into call sites. It reads the user's programs,
// so resolving belongs in the process that has the user's rights.
package callsite

import (
	"cmp"
	"strconv"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// The slots of words that were in registers. The same values as the programs'.
const (
	slotPC = 1<<20 + iota
	slotFP
	slotLR
)

// Word is an address of code, or without a Module a frame pointer.
type Word struct {
	Slot   int // bytes above the stack pointer
	Module *tracelog.File
	Offset uint64 // in the module, or else the slot that it points to
	Source Source
}

// Source is where a module can be read from outside its container.
type Source struct {
	Path  string
	Inode uint64
}

// Unresolved packs words into a Stack, so that they can reach [Resolver.Resolve] in a chunk. No log holds one.
func Unresolved(words []Word) *tracelog.Stack {
	s := &tracelog.Stack{Frames: make([]tracelog.StackFrame, len(words))}
	for i, w := range words {
		s.Frames[i] = tracelog.StackFrame{Line: w.Slot, Offset: w.Offset}
		if w.Module != nil {
			s.Frames[i].Module, s.Frames[i].Function = w.Module.Path, w.Source.Path
			s.Frames[i].File = strconv.FormatUint(w.Source.Inode, 10)
		}
	}
	return s
}

// word is a Word unpacked.
type word struct {
	module moduleKey // zero for a frame pointer
	offset uint64
}

type moduleKey struct{ path, source, inode string }

func unpack(s *tracelog.Stack) map[int]word {
	words := make(map[int]word, len(s.Frames))
	for _, f := range s.Frames {
		words[f.Line] = word{moduleKey{f.Module, cmp.Or(f.Function, f.Module), f.File}, f.Offset}
	}
	return words
}
