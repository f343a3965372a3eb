// Package callsite turns the words that the kernel picked from a stack into call sites. It parses the user's programs,
// so it must run only in a process with the user's rights.
package callsite

import (
	"path"
	"regexp"
	"runtime"
	"slices"

	"github.com/go-delve/delve/pkg/dwarf/frame"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// The DWARF numbers of the stack and frame pointers.
var stackRegister, frameRegister = func() (uint64, uint64) {
	if runtime.GOARCH == "arm64" {
		return 31, 29
	}
	return 7, 6
}()

const maxUnwind = 128

// The slots of the words that were in registers, as bpf/stacks.h numbers them.
const (
	slotPC = 1<<20 + iota
	slotFP
	slotLR
)

var libc = regexp.MustCompile(`^(libc|libpthread|librt|ld|ld-linux.*)(-[0-9.]+)?\.so`)

// Resolver caches the programs and libraries that it has read.
type Resolver struct {
	depth   int
	modules map[collector.Module]*module
	pid     int32 // the process of the stack that is being resolved
}

// NewResolver returns a resolver whose stacks have at most depth frames.
func NewResolver(depth int) *Resolver {
	return &Resolver{depth: depth, modules: map[collector.Module]*module{}}
}

func (r *Resolver) module(key collector.Module) *module {
	if m := r.modules[key]; m == nil || m.missedIn != 0 && m.missedIn != r.pid {
		r.modules[key] = loadModule(key, r.pid)
	}
	return r.modules[key]
}

// Resolve returns the call sites of a stack that was seen in the process pid, from the innermost one outside libc.
func (r *Resolver) Resolve(raw *collector.Stack, pid int32) *tracelog.Stack {
	r.pid = pid
	calls := r.unwind(raw)
	if i := slices.IndexFunc(calls, func(w collector.StackWord) bool { return !libc.MatchString(path.Base(w.Module.Path)) }); i > 0 {
		calls = calls[i:]
	}
	s := new(tracelog.Stack)
	for _, call := range calls[:min(len(calls), r.depth)] {
		f := r.module(call.Module).describe(call.Offset)
		f.Module, f.Offset = call.Module.Path, call.Offset
		s.Frames = append(s.Frames, f)
	}
	return s
}

// unwind follows the return addresses for as long as it can be sure of them. Addresses count from the stack pointer.
func (r *Resolver) unwind(raw *collector.Stack) (calls []collector.StackWord) {
	const unknown = -1
	words := make(map[int]collector.StackWord, len(raw.Words))
	for _, w := range raw.Words {
		words[w.Slot] = w
	}
	framePointer := func(slot int) int {
		if w, ok := words[slot]; ok && w.Module == (collector.Module{}) {
			return int(w.Offset)
		}
		return unknown
	}
	pc, sp, fp := words[slotPC], 0, framePointer(slotFP)
	for pc.Module != (collector.Module{}) && len(calls) < maxUnwind {
		calls = append(calls, pc)
		rules := r.module(pc.Module).rulesAt(pc.Offset)
		// Without a table, a frame record is the best guess: the saved frame pointer, then the return address.
		top, returnSlot, savedSlot := fp+16, fp+8, fp
		if rules != nil {
			switch top = int(rules.CFA.Offset); {
			case rules.CFA.Rule == frame.RuleCFA && rules.CFA.Reg == stackRegister:
				top += sp
			case rules.CFA.Rule == frame.RuleCFA && rules.CFA.Reg == frameRegister && fp != unknown:
				top += fp
			default:
				return calls
			}
			returnSlot, savedSlot = unknown, unknown
			if rule := rules.Regs[rules.RetAddrReg]; rule.Rule == frame.RuleOffset {
				returnSlot = top + int(rule.Offset)
			} else if len(calls) == 1 {
				returnSlot = slotLR
			}
			if rule := rules.Regs[frameRegister]; rule.Rule == frame.RuleOffset {
				savedSlot = top + int(rule.Offset)
			}
		} else if fp == unknown || fp < sp {
			return calls
		}
		if savedSlot != unknown {
			fp = framePointer(savedSlot)
		}
		pc, sp = words[returnSlot], top
	}
	return calls
}
