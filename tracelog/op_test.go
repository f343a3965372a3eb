package tracelog

import (
	"math"
	"testing"
	"time"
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

func TestCopyWithAStream(t *testing.T) {
	file, pipe := &File{Path: "/f", Kind: KindRegular}, &File{Path: "/fifo", Kind: KindPipe}
	for _, c := range []struct {
		from, to    *File
		flags       EventFlags
		read, write time.Duration
	}{
		{file, pipe, 0, 0, 100}, {pipe, file, 0, 100, 0}, {pipe, pipe, 0, 50, 50},
		{file, pipe, StreamReady, 100, 0}, {pipe, file, StreamReady, 0, 100},
	} {
		e := Event{Op: OpCopy, Duration: 100, File: c.from, File2: c.to, Flags: c.flags}
		if read, write := e.SplitCopy(); read.Duration != c.read || write.Duration != c.write || write.Start != int64(c.read) {
			t.Errorf("%+v: the read has %v, and the write %v from %d", c, read.Duration, write.Duration, write.Start)
		}
	}
}

func TestIsStream(t *testing.T) {
	for f, want := range map[*File]bool{
		nil: false, {}: false, {Path: "/f", Kind: KindRegular}: false, {Path: "/dev/sda", Kind: KindBlock}: false,
		{Path: "/dev/ss0", Kind: KindCharacter}: false, {Path: "tmpfs:memfd:x", Kind: KindRegular}: false, {Path: "/pipe:[1]"}: false,
		{Path: "/dev/pts/0", Kind: KindCharacter}: true, {Path: "/fifo", Kind: KindPipe}: true, {Path: "/fifo", Flags: Stream}: true,
		{Path: "pipe:[1]"}: true, {Path: "socket:[1]"}: true, {Path: "anon_inodefs:[eventfd]", Kind: KindRegular}: true,
	} {
		if f.IsStream() != want {
			t.Errorf("%+v: want %v", f, want)
		}
	}
}
