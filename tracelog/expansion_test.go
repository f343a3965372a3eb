package tracelog

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func allocatedBy(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// unpadded is a frame as small as zstd makes it.
func unpadded(kind frameKind, count uint32, raw []byte) []byte {
	return appendFrame(nil, lead{kind: kind, count: count, last: math.MaxInt64}, raw, -len(raw))
}

// columnsOf joins fields, given as ids and values in turn.
func columnsOf(pairs ...any) (raw []byte) {
	for pair := range slices.Chunk(pairs, 2) {
		raw = appendField(raw, pair[0].(int), pair[1].([]byte))
	}
	return raw
}

func uvarint(n int) []byte { return binary.AppendUvarint(nil, uint64(n)) }

// eventWith is a chunk of one event with that mask, and more fields.
func eventWith(mask int, fields ...any) []byte {
	return unpadded(kindChunk, 1, columnsOf(append(fields, columnMask, uvarint(mask), columnGap, []byte{0}, columnDuration, []byte{0})...))
}

// tableOf is a file table in which each path repeats the one before.
func tableOf(files, pathLength int) []any {
	paths := append(appendBytes([]byte{0}, make([]byte, pathLength)), bytes.Repeat(append(uvarint(pathLength), 1, 'x'), files-1)...)
	return []any{fieldMounts, []byte{0, 0}, fieldPaths, paths, fieldFiles, bytes.Repeat([]byte{0, 0, 0, 0, 0, 2}, files)}
}

func TestManyBombsCostLittleMoreThanOne(t *testing.T) {
	const nearLimit, stacks = maxRawSize - 100, 500
	stack := append(uvarint(maxStackFrames), make([]byte, 5*maxStackFrames)...)
	var numbers []byte
	for i := range stacks {
		numbers = append(numbers, uvarint(i+1)...)
	}
	empty := unpadded(kindChunk, 1, nil)
	for name, bomb := range map[string][]byte{
		"claimed size":    relead(empty, func(l *lead) { l.rawSize = maxRawSize }),
		"claimed events":  relead(empty, func(l *lead) { l.count = maxFrameEvents }),
		"unknown field":   eventWith(0, 99, make([]byte, nearLimit)),
		"text":            eventWith(hasText, columnText, appendBytes(nil, make([]byte, nearLimit))),
		"long paths":      eventWith(0, tableOf(4000, 8000)...),
		"paths of totals": unpadded(kindTotals, 0, columnsOf(tableOf(4000, 8000)...)),
		"many files":      eventWith(0, tableOf(maxFrameFiles, 1)...),
		"many mounts":     eventWith(0, fieldMounts, make([]byte, 2*maxFrameFiles+2)),
		"stacks": unpadded(kindChunk, stacks, columnsOf(columnMask, bytes.Repeat(uvarint(hasStack), stacks), columnGap, make([]byte, stacks),
			columnDuration, make([]byte, stacks), columnStack, numbers, columnFrames, bytes.Repeat(stack, stacks))),
	} {
		t.Run(name, func(t *testing.T) {
			frames := [][]byte{AppendHeader(nil, testHeader)}
			copies := uint32(min(100, max(20, 30_000/len(bomb))))
			for i := range copies {
				frames = append(frames, relead(bomb, func(l *lead) { l.seq = i + 1 }))
			}
			sound := readOf(fileA, epoch, 10)
			log := slices.Concat(append(frames, chunkFrame(copies+1, sound))...)
			r := readerOf(t, log)
			var last Event
			allocated := allocatedBy(func() {
				for e, err := range r.Events() {
					check(t, err)
					last = *e
				}
				totalsOf(t, r)
			})
			// Both passes read the frames, and copy what they hold.
			if limit := uint64(6*spareWeight + 6*maxExpansion*len(log)); allocated > limit {
				t.Errorf("allocated %d bytes for a log of %d, want at most %d", allocated, len(log), limit)
			}
			if refused := r.Damage().CorruptFrames; refused < int64(copies)-4 {
				t.Errorf("only %d frames were refused", refused)
			}
			sameEvents(t, []Event{last}, []Event{sound})
		})
	}
}

func TestWriterNeedsNoSpareWeight(t *testing.T) {
	var events []Event
	for i := range fullFiles {
		events = append(events, readOf(&File{Path: strings.Repeat("/deep", 2000) + strconv.Itoa(i)}, epoch, 1))
	}
	events[0].Text = strings.Repeat("a", maxText)
	events[1].Stack = &Stack{Frames: make([]StackFrame, maxStackFrames)}
	r := readerOf(t, logOf(t, events))
	r.excess = spareWeight
	sameEvents(t, eventsOf(t, r), events)
	same(t, "rows", len(totalsOf(t, r)), len(events))
	same(t, "damage", r.Damage(), Damage{})
}

type countingSource struct {
	io.ReaderAt
	reads int
}

func (s *countingSource) ReadAt(p []byte, at int64) (int, error) {
	s.reads++
	return s.ReaderAt.ReadAt(p, at)
}

func TestChunksThatTakeTurnsAreNotReadOnceAnEvent(t *testing.T) {
	const chunks, each = 3, 1000
	batches := make([][]Event, chunks)
	for i := range chunks * each {
		batches[i%chunks] = append(batches[i%chunks], readOf(fileA, epoch+int64(i)*tick, 1))
	}
	log := logOf(t, batches...)
	source := &countingSource{ReaderAt: bytes.NewReader(log)}
	r, err := NewReader(source, int64(len(log)))
	check(t, err)
	source.reads = 0
	events := 0
	for _, err := range newMerger([]*Reader{r}, 1).run {
		check(t, err)
		events++
	}
	if events != chunks*each || source.reads > 2*maxLoads*chunks {
		t.Errorf("%d events took %d reads", events, source.reads)
	}
}
