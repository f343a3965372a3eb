//go:build linux

package loader

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
)

// Before RHEL 9.3, Linux 5.15.163 and 6.1.100, the verifier refuses a program that could read a stack byte that it has
// not written, even padding. Later ones accept it, so this file follows the instructions to apply the rule itself.

func TestNoProgramReadsUnwrittenStack(t *testing.T) {
	for _, load := range []func() (*ebpf.CollectionSpec, error){loadBase, loadDirect} {
		spec, faults := parse(t, load), map[string]bool{}
		for _, program := range spec.Programs {
			for _, fault := range unwrittenReads(spec, program.Instructions) {
				faults[fault] = true
			}
		}
		for _, fault := range slices.Sorted(maps.Keys(faults)) {
			t.Errorf("older kernels lack %s", fault)
		}
	}
}

func TestUnwrittenReadsAreFound(t *testing.T) {
	spec := &ebpf.CollectionSpec{Maps: map[string]*ebpf.MapSpec{"m": {KeySize: 8, ValueSize: 16}}}
	takesPair := btf.WithFuncMetadata(asm.Return().WithSymbol("global"), &btf.Func{Type: &btf.FuncProto{
		Params: []btf.FuncParam{{Type: &btf.Pointer{Target: &btf.Struct{Size: 16}}}},
	}})
	type code = asm.Instructions
	store := func(at int16, size asm.Size) code { return code{asm.StoreMem(asm.RFP, at, asm.R6, size)} }
	address := func(r asm.Register, at int32) code { return code{asm.Mov.Reg(r, asm.RFP), asm.Add.Imm(r, at)} }
	skip := asm.JEq.Imm(asm.R6, 0, "")
	skip.Offset = 1
	lookUp := slices.Concat(code{asm.LoadMapPtr(asm.R1, 0).WithReference("m")}, address(asm.R2, -8), code{asm.FnMapLookupElem.Call()})
	call := append(address(asm.R1, -16), asm.Call.Label("global"))
	output := append(address(asm.R2, -16), asm.Mov.Imm(asm.R3, 16), asm.FnRingbufOutput.Call())
	fill := append(address(asm.R1, -16), asm.Mov.Imm(asm.R2, 16), asm.FnProbeReadKernel.Call())
	spilled := append(address(asm.R7, -16), asm.StoreMem(asm.RFP, -24, asm.R7, asm.DWord), asm.LoadMem(asm.R1, asm.RFP, -24, asm.DWord), asm.Call.Label("global"))
	for name, c := range map[string]struct {
		parts []code
		want  string
	}{
		"a whole struct":         {[]code{store(-16, asm.DWord), store(-8, asm.DWord), call}, ""},
		"filled by a helper":     {[]code{fill, call, output, lookUp}, ""},
		"padding":                {[]code{store(-16, asm.DWord), store(-8, asm.Word), call}, "byte -4 of main, in global"},
		"half of a key":          {[]code{store(-8, asm.Word), lookUp}, "byte -4 of main, in FnMapLookupElem"},
		"a record":               {[]code{store(-8, asm.DWord), output}, "byte -16 of main, in FnRingbufOutput"},
		"written on one branch":  {[]code{{skip}, store(-8, asm.DWord), lookUp}, "byte -8 of main"},
		"a pointer that spilled": {[]code{store(-16, asm.DWord), spilled}, "byte -8 of main, in global"},
		"a load":                 {[]code{store(-8, asm.Half), {asm.LoadMem(asm.R0, asm.RFP, -8, asm.Word)}}, "byte -6 of main, in a load"},
		"an unlisted helper":     {[]code{address(asm.R1, -8), {asm.FnTracePrintk.Call()}}, "FnTracePrintk"},
	} {
		t.Run(name, func(t *testing.T) {
			program := slices.Concat(code{asm.Mov.Imm(asm.R6, 0).WithSymbol("main")}, slices.Concat(c.parts...), code{asm.Return(), takesPair})
			if faults := unwrittenReads(spec, program); c.want != "" {
				wantFault(t, faults, c.want)
			} else if len(faults) > 0 {
				t.Errorf("found %q", faults)
			}
		})
	}
}

// value is what a register or a spilled register holds on all paths to an instruction.
type value struct {
	offsets  []int // where in the stack it may point
	certain  bool  // it points to the one offset
	constant int64 // or 0 if that is not known
	mapName  string
}

func (v value) join(other value) value {
	if reflect.DeepEqual(v, other) {
		return v
	}
	return value{offsets: slices.Compact(slices.Sorted(slices.Values(slices.Concat(v.offsets, other.offsets))))}
}

// frame is what is known before an instruction. A write counts only if every path to it has made that write.
type frame struct {
	registers [asm.RFP + 1]value
	spills    [floorStack / 8]value
	written   [floorStack]bool
}

func (f frame) join(other *frame) frame {
	for i := range f.registers {
		f.registers[i] = f.registers[i].join(other.registers[i])
	}
	for i := range f.spills {
		f.spills[i] = f.spills[i].join(other.spills[i])
	}
	for i := range f.written {
		f.written[i] = f.written[i] && other.written[i]
	}
	return f
}

func onStack(offset int) bool { return -floorStack <= offset && offset < 0 }

// write stores v through a pointer, if that is sure to be to the stack.
func (f *frame) write(pointer value, offset, size int, v value) {
	if !pointer.certain {
		return
	}
	start := pointer.offsets[0] + offset
	for at := start; at < start+size && onStack(at); at++ {
		f.written[at+floorStack], f.spills[(at+floorStack)/8] = true, value{}
	}
	if size == 8 && onStack(start) {
		f.spills[(start+floorStack)/8] = v
	}
}

// flow follows one function of a program.
type flow struct {
	spec      *ebpf.CollectionSpec
	functions map[string]asm.Instructions
	name      string
	faults    map[string]bool
}

// unwrittenReads lists the reads of stack bytes, by a load, a helper or a function, that some path leaves unwritten.
func unwrittenReads(spec *ebpf.CollectionSpec, program asm.Instructions) []string {
	fl := flow{spec: spec, functions: map[string]asm.Instructions{}, faults: map[string]bool{}}
	for _, ins := range program {
		if ins.Symbol() != "" {
			fl.name = ins.Symbol()
		}
		fl.functions[fl.name] = append(fl.functions[fl.name], ins)
	}
	for fl.name = range fl.functions {
		fl.follow(fl.functions[fl.name])
	}
	return slices.Sorted(maps.Keys(fl.faults))
}

func (fl *flow) follow(function asm.Instructions) {
	// Jumps count in slots, of which a 64-bit load takes two.
	bySlot := map[int]*asm.Instruction{}
	for each := function.Iterate(); each.Next(); {
		bySlot[int(each.Offset)] = each.Ins
	}
	before, pending := map[int]*frame{0: {}}, []int{0}
	before[0].registers[asm.RFP] = value{offsets: []int{0}, certain: true}
	for len(pending) > 0 {
		slot := slices.Min(pending)
		pending = slices.DeleteFunc(pending, func(s int) bool { return s == slot })
		after := *before[slot]
		fl.step(&after, bySlot[slot])
		for _, next := range successors(slot, bySlot[slot]) {
			joined := after
			if before[next] != nil {
				joined = after.join(before[next])
			}
			if bySlot[next] != nil && !reflect.DeepEqual(before[next], &joined) {
				before[next], pending = &joined, append(pending, next)
			}
		}
	}
}

func successors(slot int, ins *asm.Instruction) []int {
	next := slot + int(ins.Size()/asm.InstructionSize)
	switch ins.OpCode.JumpOp() {
	case asm.Exit:
		return nil
	case asm.Ja:
		return []int{next + int(ins.Offset)}
	case asm.Call, asm.InvalidJumpOp:
		return []int{next}
	default:
		return []int{next, next + int(ins.Offset)}
	}
}

func (fl *flow) step(f *frame, ins *asm.Instruction) {
	op := ins.OpCode
	switch class := op.Class(); {
	case op.JumpOp() == asm.Call:
		fl.call(f, ins)
		clear(f.registers[:asm.R6])
	case class.IsJump():
	case op.IsDWordLoad():
		f.registers[ins.Dst] = value{mapName: ins.Reference()}
	case class.IsLoad():
		pointer, loaded := f.registers[ins.Src], value{}
		fl.read(f, pointer, int(ins.Offset), op.Size().Sizeof(), "a load")
		if pointer.certain && op.Size() == asm.DWord && onStack(pointer.offsets[0]+int(ins.Offset)) {
			loaded = f.spills[(pointer.offsets[0]+int(ins.Offset)+floorStack)/8]
		}
		f.registers[ins.Dst] = loaded
	case class == asm.StXClass:
		f.write(f.registers[ins.Dst], int(ins.Offset), op.Size().Sizeof(), f.registers[ins.Src])
	case class == asm.StClass:
		f.write(f.registers[ins.Dst], int(ins.Offset), op.Size().Sizeof(), value{})
	case op.ALUOp() == asm.Mov && op.Source() == asm.ImmSource:
		f.registers[ins.Dst] = value{constant: ins.Constant}
	case op.ALUOp() == asm.Mov:
		f.registers[ins.Dst] = f.registers[ins.Src]
	case op == asm.Add.Op(asm.ImmSource) && f.registers[ins.Dst].offsets != nil:
		moved := value{certain: f.registers[ins.Dst].certain}
		for _, offset := range f.registers[ins.Dst].offsets {
			if offset += int(ins.Constant); onStack(offset) {
				moved.offsets = append(moved.offsets, offset)
			}
		}
		moved.certain = moved.certain && moved.offsets != nil
		f.registers[ins.Dst] = moved
	default:
		f.registers[ins.Dst] = value{offsets: f.registers[ins.Dst].offsets}
	}
}

func (fl *flow) read(f *frame, pointer value, offset, size int, reader string) {
	for _, start := range pointer.offsets {
		for at := start + offset; at < start+offset+size; at++ {
			if !onStack(at) || !f.written[at+floorStack] {
				fl.faults[fmt.Sprintf("reads of unwritten stack: byte %d of %s, in %s", at, fl.name, reader)] = true
				break
			}
		}
	}
}

func (fl *flow) call(f *frame, ins *asm.Instruction) {
	arguments := f.registers[asm.R1:asm.R6]
	if ins.IsKfuncCall() {
		return // the kernels that have these kernel functions allow unwritten reads
	}
	if ins.IsFunctionCall() {
		// The verifier takes a global function to read all that its parameters point to.
		if function := btf.FuncMetadata(&fl.functions[ins.Reference()][0]); function != nil {
			for i, parameter := range function.Type.(*btf.FuncProto).Params {
				if pointer, ok := btf.As[*btf.Pointer](parameter.Type); ok {
					size, _ := btf.Sizeof(pointer.Target)
					fl.read(f, arguments[i], 0, size, ins.Reference())
				}
			}
		}
		return
	}
	// What is not known is taken to be as large as can be.
	key, entry := floorStack, floorStack
	if m := fl.spec.Maps[arguments[0].mapName]; m != nil {
		key, entry = int(m.KeySize), int(m.ValueSize)
	}
	var reads [5]int
	helper := asm.BuiltinFunc(ins.Constant)
	switch helper {
	case asm.FnMapLookupElem, asm.FnMapDeleteElem:
		reads[1] = key
	case asm.FnMapUpdateElem:
		reads[1], reads[2] = key, entry
	case asm.FnMapPushElem:
		reads[1] = entry
	case asm.FnMapPopElem:
		f.write(arguments[1], 0, entry, value{})
	case asm.FnRingbufOutput:
		if reads[1] = int(arguments[2].constant); reads[1] == 0 {
			reads[1] = floorStack
		}
	case asm.FnProbeReadKernel, asm.FnProbeReadUser, asm.FnProbeReadKernelStr, asm.FnProbeReadUserStr:
		// A buffer may be unwritten only if its size is a constant.
		if f.write(arguments[0], 0, int(arguments[1].constant), value{}); arguments[1].constant == 0 {
			reads[0] = floorStack
		}
	case asm.FnKtimeGetNs, asm.FnGetCurrentTask, asm.FnGetCurrentTaskBtf, asm.FnGetCurrentPidTgid, asm.FnGetSmpProcessorId,
		asm.FnRingbufQuery, asm.FnSendSignalThread:
	default:
		reads = [5]int{floorStack, floorStack, floorStack, floorStack, floorStack}
	}
	for i, size := range reads {
		fl.read(f, arguments[i], 0, size, helper.String())
	}
}
