package callsite

import (
	"path"
	"regexp"
	"runtime"
	"slices"

	"github.com/go-delve/delve/pkg/dwarf/frame"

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

var libc = regexp.MustCompile(`^(libc|libpthread|librt|ld|ld-linux.*)(-[0-9.]+)?\.so`)

// Resolver remembers the programs and libraries that it has read.
type Resolver struct {
	modules map[moduleKey]*module
	pid     int32 // of the event at hand
}

// NewResolver returns a resolver that has read nothing yet.
func NewResolver() *Resolver { return &Resolver{modules: map[moduleKey]*module{}} }

func (r *Resolver) module(key moduleKey) *module {
	if m := r.modules[key]; m == nil || m.missedIn != 0 && m.missedIn != r.pid {
		r.modules[key] = loadModule(key, r.pid)
	}
	return r.modules[key]
}

// Resolve replaces the unresolved stacks of events with at most depth frames, from the innermost outside libc.
func (r *Resolver) Resolve(events []tracelog.Event, depth int) {
	resolved := map[*tracelog.Stack]*tracelog.Stack{nil: nil}
	for i := range events {
		raw := events[i].Stack
		if _, done := resolved[raw]; !done {
			r.pid = events[i].PID
			resolved[raw] = r.resolve(raw, depth)
		}
		events[i].Stack = resolved[raw]
	}
}

func (r *Resolver) resolve(raw *tracelog.Stack, depth int) *tracelog.Stack {
	calls := r.unwind(unpack(raw))
	if i := slices.IndexFunc(calls, func(w word) bool { return !libc.MatchString(path.Base(w.module.path)) }); i > 0 {
		calls = calls[i:]
	}
	s := new(tracelog.Stack)
	for _, call := range calls[:min(len(calls), depth)] {
		f := r.module(call.module).describe(call.offset)
		f.Module, f.Offset = call.module.path, call.offset
		s.Frames = append(s.Frames, f)
	}
	return s
}

// unwind follows the return addresses for as long as it can be sure of them. Addresses count from the stack pointer.
func (r *Resolver) unwind(words map[int]word) (calls []word) {
	const unknown = -1
	framePointer := func(slot int) int {
		if w, ok := words[slot]; ok && w.module == (moduleKey{}) {
			return int(w.offset)
		}
		return unknown
	}
	pc, sp, fp := words[slotPC], 0, framePointer(slotFP)
	for pc.module != (moduleKey{}) && len(calls) < maxUnwind {
		calls = append(calls, pc)
		rules := r.module(pc.module).rulesAt(pc.offset)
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
