//go:build linux

package loader

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
)

// The floor is the oldest supported kernel, RHEL 8.10's. These lists are what it offers on both x86-64 and arm64, from
// the source of AlmaLinux's 4.18.0-553.66.1.
var (
	// bpf_tracing_func_proto and raw_tp_prog_func_proto in kernel/trace/bpf_trace.c. It has more for some program types.
	floorHelpers = []asm.BuiltinFunc{
		asm.FnMapLookupElem, asm.FnMapUpdateElem, asm.FnMapDeleteElem, asm.FnMapPushElem, asm.FnMapPopElem,
		asm.FnMapPeekElem, asm.FnKtimeGetNs, asm.FnKtimeGetBootNs, asm.FnKtimeGetCoarseNs, asm.FnTailCall,
		asm.FnGetCurrentPidTgid, asm.FnGetCurrentTask, asm.FnGetCurrentTaskBtf, asm.FnGetCurrentUidGid,
		asm.FnGetCurrentComm, asm.FnTracePrintk, asm.FnGetSmpProcessorId, asm.FnGetNumaNodeId, asm.FnPerfEventRead,
		asm.FnProbeWriteUser, asm.FnCurrentTaskUnderCgroup, asm.FnGetPrandomU32, asm.FnProbeReadUser,
		asm.FnProbeReadKernel, asm.FnProbeReadUserStr, asm.FnProbeReadKernelStr, asm.FnGetCurrentCgroupId,
		asm.FnGetCurrentAncestorCgroupId, asm.FnSendSignal, asm.FnSendSignalThread, asm.FnPerfEventReadValue,
		asm.FnGetNsCurrentPidTgid, asm.FnRingbufOutput, asm.FnRingbufReserve, asm.FnRingbufSubmit, asm.FnRingbufDiscard,
		asm.FnRingbufQuery, asm.FnJiffies64, asm.FnGetTaskStack, asm.FnSnprintfBtf, asm.FnPerCpuPtr, asm.FnThisCpuPtr,
		asm.FnForEachMapElem, asm.FnSnprintf, asm.FnPerfEventOutput, asm.FnGetStackid, asm.FnGetStack,
	}
	// include/linux/bpf_types.h, less those for networking.
	floorMaps = []ebpf.MapType{
		ebpf.Array, ebpf.PerCPUArray, ebpf.ProgramArray, ebpf.PerfEventArray, ebpf.CGroupArray, ebpf.Hash, ebpf.PerCPUHash,
		ebpf.LRUHash, ebpf.LRUCPUHash, ebpf.LPMTrie, ebpf.StackTrace, ebpf.ArrayOfMaps, ebpf.HashOfMaps, ebpf.Queue,
		ebpf.Stack, ebpf.RingBuf,
	}
	// include/trace/events. The programs that user space runs attach to nothing.
	floorSections = []string{
		"raw_tp", "tp_btf/sys_enter", "tp_btf/sys_exit", "tp_btf/task_newtask", "tp_btf/sched_process_exec",
		"tp_btf/sched_process_exit", "tp_btf/cgroup_attach_task",
	}
)

func TestBaseKeepsToTheFloor(t *testing.T) {
	for _, fault := range aboveFloor(parse(t, loadBase), floorPrograms()) {
		t.Errorf("RHEL 8.10 lacks %s", fault)
	}
}

func TestFloorRefusesTheDirectObject(t *testing.T) {
	wantFault(t, aboveFloor(parse(t, loadDirect), floorPrograms()), "the kernel function bpf_rdonly_cast")
}

func TestFloorRefusesEachKindOfNovelty(t *testing.T) {
	with := func(ins asm.Instruction, offset int16) asm.Instruction { ins.Offset = offset; return ins }
	for want, ins := range map[string]asm.Instruction{
		"the helper FnLoop":           asm.FnLoop.Call(),
		"the helper FnTaskStorageGet": asm.FnTaskStorageGet.Call(),
		"atomics but add: fetch":      asm.FetchAdd.Mem(asm.R1, asm.R2, asm.DWord, 0),
		"atomics but add: exchange":   asm.CmpXchg.Mem(asm.R1, asm.R2, asm.DWord, 0),
		"atomics but add: or":         asm.OrAtomic.Mem(asm.R1, asm.R2, asm.Word, 0),
		"sign-extending loads":        asm.LoadMemSX(asm.R1, asm.R2, 0, asm.Word),
		"signed arithmetic: move":     asm.MovSX8.Reg(asm.R1, asm.R2),
		"signed arithmetic: divide":   asm.SDiv.Reg(asm.R1, asm.R2),
		"signed arithmetic: cast":     with(asm.Mov.Reg(asm.R1, asm.R2), 1),
		"unconditional byte swaps":    asm.BSwap(asm.R1, asm.Word),
		"long jumps":                  asm.LongJump("on_exit"),
		"may_goto":                    {OpCode: asm.OpCode(asm.JumpClass) | 0xe0},
		"more than 512 bytes":         asm.StoreImm(asm.RFP, -512, 0, asm.Word),
	} {
		t.Run(want, func(t *testing.T) {
			spec := parse(t, loadBase)
			// At the end, it is part of a subprogram.
			program := spec.Programs[baseProgOnExit]
			program.Instructions = append(program.Instructions, ins)
			kind, _, _ := strings.Cut(want, ":")
			wantFault(t, aboveFloor(spec, floorPrograms()), kind)
		})
	}

	spec := parse(t, loadBase)
	spec.Maps[baseMapThreads].Type = ebpf.TaskStorage
	spec.Maps[baseMapRings].InnerMap.Type = ebpf.UserRingbuf
	var deep asm.Instructions
	for i := range floorFrames {
		deep = append(deep, asm.Call.Label(fmt.Sprint(i+1)).WithSymbol(fmt.Sprint(i)))
	}
	deep = append(deep, asm.Return().WithSymbol(fmt.Sprint(floorFrames)))
	spec.Programs[baseProgAdopt].Instructions = deep
	faults := aboveFloor(spec, append(floorPrograms(), baseProgOnPrepareExec))
	for _, want := range []string{"TaskStorage", "UserRingbuf", "more than 8 frames", "tp_btf/sched_prepare_exec"} {
		wantFault(t, faults, want)
	}
}

func floorPrograms() []string {
	return append([]string{baseProgAdopt, baseProgOwnPidLevel}, baseProgramNames...)
}

func parse(t *testing.T, load func() (*ebpf.CollectionSpec, error)) *ebpf.CollectionSpec {
	t.Helper()
	spec, err := load()
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func wantFault(t *testing.T, faults []string, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(faults, "\n"), want) {
		t.Errorf("%q is not among the faults %q", want, faults)
	}
}

// aboveFloor lists what the maps and the named programs, which hold their subprograms, need beyond the floor.
func aboveFloor(spec *ebpf.CollectionSpec, programs []string) []string {
	found := map[string]bool{}
	for name, m := range spec.Maps {
		for ; m != nil; m = m.InnerMap {
			if !slices.Contains(floorMaps, m.Type) {
				found[fmt.Sprintf("the map type %v, in %s", m.Type, name)] = true
			}
		}
	}
	for _, name := range programs {
		program := spec.Programs[name]
		faults := append(stackFaults(program.Instructions, floorStack), unwrittenReads(spec, program.Instructions)...)
		if !slices.Contains(floorSections, program.SectionName) {
			faults = append(faults, "the hook "+program.SectionName)
		}
		for _, ins := range program.Instructions {
			if fault := novelty(ins); fault != "" {
				faults = append(faults, fault)
			}
		}
		for _, fault := range faults {
			found[fault+", in "+name] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// novelty names what an instruction needs that the floor lacks. The instruction set there is v3.
func novelty(ins asm.Instruction) string {
	op := ins.OpCode
	switch class := op.Class(); {
	case ins.IsKfuncCall():
		return "the kernel function " + ins.Reference()
	case ins.IsBuiltinCall() && !slices.Contains(floorHelpers, asm.BuiltinFunc(ins.Constant)):
		return fmt.Sprint("the helper ", asm.BuiltinFunc(ins.Constant))
	case class.IsStore() && op.Mode() == asm.AtomicMode && op.AtomicOp() != asm.AddAtomic:
		return "atomics but add, on arm64" // arch/arm64/net/bpf_jit_comp.c
	case class.IsLoad() && op.Mode() == asm.MemSXMode:
		return "sign-extending loads"
	case class.IsALU() && (ins.Offset != 0 || slices.Contains([]asm.ALUOp{asm.SDiv, asm.SMod, asm.MovSX8, asm.MovSX16, asm.MovSX32}, op.ALUOp())):
		return "signed arithmetic or address space casts"
	case class == asm.ALU64Class && op.ALUOp() == asm.Swap:
		return "unconditional byte swaps"
	case class == asm.Jump32Class && op.JumpOp() == asm.Ja:
		return "long jumps"
	case class.IsJump() && op.JumpOp() > asm.JSLE:
		return "may_goto"
	}
	return ""
}
