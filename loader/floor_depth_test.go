//go:build linux

package loader

import (
	"fmt"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// check_max_stack_depth in kernel/bpf/verifier.c. Newer kernels allow more, so loading on one proves nothing.
const (
	floorFrames       = 8
	floorStack        = 512
	floorStackGranule = 32
)

// spareStack is kept free in every chain of calls, so that the next feature, or another compiler, still fits.
const spareStack = 96

func TestEveryProgramLeavesStackToSpare(t *testing.T) {
	for _, load := range []func() (*ebpf.CollectionSpec, error){loadBase, loadDirect} {
		for name, program := range parse(t, load).Programs {
			for _, fault := range stackFaults(program.Instructions, floorStack-spareStack) {
				t.Errorf("%s needs %s", name, fault)
			}
		}
	}
}

// function is what a subprogram takes of the stack.
type function struct {
	stack   int
	callees map[string]bool
}

// stackFaults lists the chains of calls that are too long or take too much stack.
func stackFaults(program asm.Instructions, room int) (faults []string) {
	functions := map[string]*function{}
	var f *function
	for i, ins := range program {
		if ins.Symbol() != "" {
			f = &function{stack: 1, callees: map[string]bool{}}
			functions[ins.Symbol()] = f
		}
		switch class := ins.OpCode.Class(); {
		case ins.IsFunctionReference():
			f.callees[ins.Reference()] = true
		case class.IsStore() && ins.Dst == asm.RFP:
			f.stack = max(f.stack, -int(ins.Offset))
		case i > 0 && ins.OpCode == asm.Add.Op(asm.ImmSource) && program[i-1].Src == asm.RFP && program[i-1].Dst == ins.Dst:
			f.stack = max(f.stack, -int(ins.Constant)) // the address of a local
		}
	}

	var descend func(name, chain string, frames, stack int)
	descend = func(name, chain string, frames, stack int) {
		own := (functions[name].stack + floorStackGranule - 1) / floorStackGranule * floorStackGranule
		chain += fmt.Sprintf(" %s(%d)", name, own)
		switch {
		case frames > floorFrames:
			faults = append(faults, fmt.Sprintf("room for more than %d frames:%s", floorFrames, chain))
		case stack+own > room:
			faults = append(faults, fmt.Sprintf("room for more than %d bytes of stack:%s", room, chain))
		default:
			for callee := range functions[name].callees {
				descend(callee, chain, frames+1, stack+own)
			}
		}
	}
	descend(program[0].Symbol(), "", 1, 0)
	return faults
}
