package writer

import (
	"encoding/binary"
	"math/bits"
	"time"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// A batch becomes one frame of the log, so it is full well before it reaches the limits of a frame.
const (
	fullEvents = 1 << 14
	fullFiles  = 1 << 11
	fullStacks = 1 << 8
	fullText   = 256 << 10
)

// batch carries events or totals to the writer process. They refer to files, stacks and texts by number, from 1.
type batch struct {
	Files  []tracelog.File
	Stacks []collector.Stack
	Texts  []string
	Totals []numberedTotal
	// Events holds, for each event, a 16-bit mask of the numbers that differ from those of the event before, and then
	// each difference as a varint. That is several times smaller and faster than gob's encoding of a struct.
	Events []byte
}

type numberedTotal struct {
	File   int64
	Op     tracelog.Op
	Rank   int32
	Counts tracelog.Counts
}

// eventNumbers is an event's fields, in the order in which add and appendEvents list them.
type eventNumbers [16]int64

// numbering gives each pointer a number, from 1. nil is 0.
type numbering[T any] struct {
	numbers map[*T]int64
	last    *T
	number  int64 // of last
}

func (n *numbering[T]) of(p *T) int64 {
	if p != n.last {
		n.lookUp(p)
	}
	return n.number
}

func (n *numbering[T]) lookUp(p *T) {
	if n.last, n.number = p, n.numbers[p]; n.number == 0 && p != nil {
		if n.numbers == nil {
			n.numbers = map[*T]int64{}
		}
		n.number = int64(len(n.numbers) + 1)
		n.numbers[p] = n.number
	}
}

// values reads what the pointers point to now, so a file whose name came after its first event is complete.
func (n *numbering[T]) values() []T {
	values := make([]T, len(n.numbers))
	for p, number := range n.numbers {
		values[number-1] = *p
	}
	return values
}

func numbered[T any](values []T, number int64) *T {
	if number == 0 {
		return nil
	}
	return &values[number-1]
}

// batchBuilder packs events into a batch.
type batchBuilder struct {
	batch
	files           numbering[tracelog.File]
	stacks          numbering[collector.Stack]
	last            eventNumbers
	count, textSize int
}

func (b *batchBuilder) add(e *tracelog.Event, stack *collector.Stack) (full bool) {
	var text, file2 int64
	if e.Text != "" {
		b.Texts, b.textSize = append(b.Texts, e.Text), b.textSize+len(e.Text)
		text = int64(len(b.Texts))
	}
	if e.File2 != nil {
		file2 = b.files.of(e.File2)
	}
	numbers := eventNumbers{
		e.Start / int64(tracelog.Tick), int64(e.Duration / tracelog.Tick), int64(e.PID), int64(e.TID), int64(e.Rank),
		int64(e.Op) | int64(e.Call)<<8 | int64(e.Errno)<<16 | int64(e.Flags)<<32,
		e.Offset, e.Offset2, e.Size, e.Bytes, e.Storage, e.Arg, b.files.of(e.File), file2, b.stacks.of(stack), text,
	}
	var changed uint16
	data, maskAt := b.Events, len(b.Events)
	data = append(data, 0, 0)
	for i := range numbers {
		if difference := numbers[i] - b.last[i]; difference != 0 {
			changed, b.last[i], data = changed|1<<i, numbers[i], binary.AppendVarint(data, difference)
		}
	}
	binary.LittleEndian.PutUint16(data[maskAt:], changed)
	b.Events = data
	b.count++
	return b.count >= fullEvents || len(b.files.numbers) >= fullFiles || len(b.stacks.numbers) >= fullStacks || b.textSize >= fullText
}

// take returns the batch, which is valid until the next add, and starts a new one.
func (b *batchBuilder) take() *batch {
	taken := b.batch
	taken.Files, taken.Stacks = b.files.values(), b.stacks.values()
	*b = batchBuilder{batch: batch{Events: b.Events[:0]}}
	return &taken
}

// appendEvents unpacks the events. It calls resolve once for each stack, with a process that the stack was seen in.
func (b *batch) appendEvents(events []tracelog.Event, resolve func(*collector.Stack, int32) *tracelog.Stack) []tracelog.Event {
	var n eventNumbers
	stacks := make([]*tracelog.Stack, 1+len(b.Stacks))
	for data := b.Events; len(data) > 0; {
		changed := binary.LittleEndian.Uint16(data)
		for data = data[2:]; changed != 0; changed &= changed - 1 {
			difference, size := binary.Varint(data)
			n[bits.TrailingZeros16(changed)] += difference
			data = data[size:]
		}
		if n[14] != 0 && stacks[n[14]] == nil {
			stacks[n[14]] = resolve(numbered(b.Stacks, n[14]), int32(n[2]))
		}
		events = append(events, tracelog.Event{
			Start: n[0] * int64(tracelog.Tick), Duration: time.Duration(n[1]) * tracelog.Tick, PID: int32(n[2]), TID: int32(n[3]), Rank: int32(n[4]),
			Op: tracelog.Op(n[5]), Call: tracelog.Call(n[5] >> 8), Errno: tracelog.Errno(n[5] >> 16), Flags: tracelog.EventFlags(n[5] >> 32),
			Offset: n[6], Offset2: n[7], Size: n[8], Bytes: n[9], Storage: n[10], Arg: n[11],
			File: numbered(b.Files, n[12]), File2: numbered(b.Files, n[13]), Stack: stacks[n[14]],
		})
		if n[15] != 0 {
			events[len(events)-1].Text = b.Texts[n[15]-1]
		}
	}
	return events
}

func batchOfTotals(totals []tracelog.Total) *batch {
	var b batchBuilder
	for _, t := range totals {
		b.Totals = append(b.Totals, numberedTotal{b.files.of(t.File), t.Op, t.Rank, t.Counts})
	}
	return b.take()
}

func (b *batch) totals() (totals []tracelog.Total) {
	for _, t := range b.Totals {
		totals = append(totals, tracelog.Total{File: numbered(b.Files, t.File), Op: t.Op, Rank: t.Rank, Counts: t.Counts})
	}
	return totals
}
