package tracelog

import (
	"math"
	"testing"
)

func TestEveryKnownOperationHasAKind(t *testing.T) {
	for id := range math.MaxUint8 + 1 {
		op := Op(id)
		isIO := op.Class()&(ClassData|ClassMeta|ClassSync|ClassMmap) != 0
		if known := op.Class() != 0; known != (op.Kind() != OpKindUnknown) || isIO != op.Kind().IsIO() {
			t.Errorf("%v has class %d and kind %d", op, op.Class(), op.Kind())
		}
	}
}

func TestSplitCopy(t *testing.T) {
	from, to := &File{Path: "/from"}, &File{Path: "/to"}
	e := Event{Op: OpCopy, Start: 100, Duration: 31, File: from, File2: to, Offset: 1, Offset2: 2, Bytes: 9, Storage: 4096}
	want := []Event{
		{Op: OpRead, Start: 100, Duration: 15, File: from, Offset: 1, Offset2: None, Bytes: 9, Storage: 4096},
		{Op: OpWrite, Start: 115, Duration: 16, File: to, Offset: 2, Offset2: None, Bytes: 9, Storage: None},
	}
	if read, write := e.SplitCopy(); read != want[0] || write != want[1] {
		t.Errorf("got %+v and %+v, want %+v", read, write, want)
	}
}

// The collector calls Tally for each event, and must not make garbage for it.
func TestTallyAllocatesNothing(t *testing.T) {
	for _, op := range []Op{OpStat, OpCopy} {
		e := NewEvent(op, 0)
		if n := testing.AllocsPerRun(10, func() { e.Tally(func(*File, Op, Counts) {}) }); n != 0 {
			t.Errorf("%v: %v allocations", op, n)
		}
	}
}
