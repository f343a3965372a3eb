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
	// Events holds, for each event, its start and duration, a 16-bit mask of the numbers that differ from those of the
	// event before, and those differences. That is several times smaller and faster than gob's encoding of a struct.
	Events []byte
}

type numberedTotal struct {
	File   int64
	Op     tracelog.Op
	Rank   int32
	Counts tracelog.Counts
}

// eventNumbers is an event's other fields, in the order in which add and appendEvents list them. The offset counts from
// the bytes moved so far, so in a run of sequential calls no number changes.
type eventNumbers [14]int64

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
	start           int64 // of the last event, in ticks
	moved           int64 // the bytes of all events so far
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
	start, duration := e.Start/int64(tracelog.Tick), int64(e.Duration/tracelog.Tick)
	numbers := eventNumbers{
		int64(e.PID), int64(e.TID), int64(e.Rank), int64(e.Op) | int64(e.Call)<<8 | int64(e.Errno)<<16 | int64(e.Flags)<<32,
		e.Offset - b.moved, e.Offset2, e.Size, e.Bytes, e.Storage, e.Arg, b.files.of(e.File), file2, b.stacks.of(stack), text,
	}
	data := binary.AppendUvarint(binary.AppendVarint(b.Events, start-b.start), uint64(duration))
	var changed uint16
	maskAt := len(data)
	if data = append(data, 0, 0); numbers != b.last {
		for i := range numbers {
			if difference := numbers[i] - b.last[i]; difference != 0 {
				changed, b.last[i], data = changed|1<<i, numbers[i], binary.AppendVarint(data, difference)
			}
		}
		binary.LittleEndian.PutUint16(data[maskAt:], changed)
	}
	b.Events, b.start, b.moved = data, start, b.moved+e.Bytes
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
	var e tracelog.Event
	var start, moved int64
	stacks := make([]*tracelog.Stack, 1+len(b.Stacks))
	for data := b.Events; len(data) > 0; {
		gap, gapSize := binary.Varint(data)
		duration, size := binary.Uvarint(data[gapSize:])
		changed := binary.LittleEndian.Uint16(data[gapSize+size:])
		if data = data[gapSize+size+2:]; changed != 0 {
			for ; changed != 0; changed &= changed - 1 {
				difference, size := binary.Varint(data)
				n[bits.TrailingZeros16(changed)] += difference
				data = data[size:]
			}
			if n[12] != 0 && stacks[n[12]] == nil {
				stacks[n[12]] = resolve(numbered(b.Stacks, n[12]), int32(n[0]))
			}
			e = tracelog.Event{
				PID: int32(n[0]), TID: int32(n[1]), Rank: int32(n[2]),
				Op: tracelog.Op(n[3]), Call: tracelog.Call(n[3] >> 8), Errno: tracelog.Errno(n[3] >> 16), Flags: tracelog.EventFlags(n[3] >> 32),
				Offset2: n[5], Size: n[6], Bytes: n[7], Storage: n[8], Arg: n[9],
				File: numbered(b.Files, n[10]), File2: numbered(b.Files, n[11]), Stack: stacks[n[12]],
			}
			if n[13] != 0 {
				e.Text = b.Texts[n[13]-1]
			}
		}
		start, events = start+gap, append(events, e)
		last := &events[len(events)-1]
		last.Start, last.Duration, last.Offset = start*int64(tracelog.Tick), time.Duration(duration)*tracelog.Tick, n[4]+moved
		moved += e.Bytes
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
