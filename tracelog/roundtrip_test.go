package tracelog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var anyBytes = rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 12), func(b []byte) string { return string(b) })

func drawEvent(t *rapid.T, files []*File, previous Event) Event {
	number := rapid.OneOf(rapid.SampledFrom([]int64{None, 0, 4096, previous.Offset + previous.Bytes}), rapid.Int64())
	moment := rapid.OneOf(rapid.Int64Range(epoch, epoch+100), rapid.Int64())
	e := previous
	changes := []func(){
		func() { e.Start = moment.Draw(t, "start") },
		func() { e.Duration = time.Duration(number.Draw(t, "duration")) },
		func() { e.PID = rapid.Int32().Draw(t, "pid") },
		func() { e.TID = rapid.Int32().Draw(t, "tid") },
		func() { e.Rank = rapid.Int32().Draw(t, "rank") },
		func() { e.Op = Op(rapid.Uint8().Draw(t, "op")) },
		func() { e.Call = Call(rapid.Uint8().Draw(t, "call")) },
		func() { e.Errno = Errno(rapid.Uint16().Draw(t, "errno")) },
		func() { e.Flags = EventFlags(rapid.Uint16().Draw(t, "flags")) },
		func() { e.File = rapid.SampledFrom(files).Draw(t, "file") },
		func() { e.File2 = rapid.SampledFrom(files).Draw(t, "file2") },
		func() { e.Offset = number.Draw(t, "offset") },
		func() { e.Offset2 = number.Draw(t, "offset2") },
		func() { e.Size = number.Draw(t, "size") },
		func() { e.Bytes = number.Draw(t, "bytes") },
		func() { e.Storage = number.Draw(t, "storage") },
		func() { e.Arg = number.Draw(t, "arg") },
		func() { e.Text = anyBytes.Draw(t, "text") },
	}
	for _, change := range changes {
		if rapid.Bool().Draw(t, "change") {
			change()
		}
	}
	return e
}

func TestEventsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		files := []*File{nil, fileA, fileB, new(*fileA)}
		for _, f := range rapid.SliceOfN(rapid.Make[File](), 0, 4).Draw(t, "files") {
			f.Path, f.Layout = "/scratch"+anyBytes.Draw(t, "path"), nil // a layout comes from the footer
			files = append(files, &f)
		}
		var want []Event
		batches := make([][]Event, rapid.IntRange(0, 5).Draw(t, "chunks"))
		e := NewEvent(OpRead, epoch)
		for i := range batches {
			for range rapid.IntRange(0, 20).Draw(t, "events") {
				e = drawEvent(t, files, e)
				batches[i] = append(batches[i], e)
				stored := e
				stored.Start, stored.Duration = e.Start-e.Start%10, e.Duration.Truncate(Tick)
				want = append(want, stored)
			}
		}
		r := readerOf(t, logOf(t, batches...))
		got := eventsOf(t, r)
		sameEvents(t, got, byStart(want))
		addresses := map[File]*File{}
		for _, row := range totalsOf(t, r) {
			if row.File != nil {
				addresses[*row.File] = row.File
			}
		}
		for _, e := range got {
			if e.File != nil && addresses[*e.File] != nil && addresses[*e.File] != e.File {
				t.Fatalf("%q has two addresses", e.File.Path)
			}
		}
		same(t, "damage", r.Damage(), Damage{})
	})
}

func TestMetadataRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, f := rapid.Make[Header]().Draw(t, "header"), rapid.Make[Footer]().Draw(t, "footer")
		h.WorkDir, h.Command = anyBytes.Draw(t, "folder"), append(h.Command, "", anyBytes.Draw(t, "word"))
		row := rapid.Make[Total]().Draw(t, "total")
		if row.File != nil {
			row.File.Layout, row.File.ID = nil, FileID{} // so that none comes from the footer
		}
		r := readerOf(t, AppendHeader(nil, &h), AppendTotals(nil, 1, []Total{row}), AppendFooter(nil, 2, &h, &f))
		same(t, "header", r.Header(), &h)
		same(t, "footer", r.Footer(), &f)
		same(t, "totals", totalsOf(t, r), []Total{row})
	})
}

func TestSizeOfEvents(t *testing.T) {
	for random, limit := range map[bool]float64{false: 4, true: 6} {
		events := reads(3*fullEvents, 1, random)
		log := logOf(t, events)
		if size := float64(len(log)) / float64(len(events)); size > limit {
			t.Errorf("random=%v: %.2f bytes an event, want at most %v", random, size, limit)
		}
		sameEvents(t, eventsOf(t, readerOf(t, log)), events)
	}
}

func TestZstdAcceptsLog(t *testing.T) {
	command := exec.CommandContext(t.Context(), "zstd", "-t")
	command.Stdin = bytes.NewReader(logOf(t, reads(2*fullEvents, 4, true)))
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("zstd -t: %v\n%s", err, output)
	}
}

func TestAddDoesNotAllocate(t *testing.T) {
	events := reads(fullEvents, 4, true)
	var c Chunk
	var calls int64
	fill := func() {
		for i := range events[:fullEvents/2] {
			c.Add(&events[i])
			events[i].Tally(func(_ *File, _ Op, counts Counts) { calls += counts.Calls })
		}
	}
	for range 3 {
		fill()
	}
	c.AppendFrame(nil, 1)
	same(t, "allocations", testing.AllocsPerRun(1, fill), 0)
}

func TestNameFilledInLate(t *testing.T) {
	var c Chunk
	f := &File{Flags: PathLost}
	c.Add(new(readOf(f, 25, 1)))
	c.Add(new(readOf(f, 15, 1)))
	first, last := c.Span()
	same(t, "span", []int64{first, last}, []int64{10, 20})
	*f = *fileA
	same(t, "file", eventsOf(t, readerOf(t, c.AppendFrame(nil, 1)))[0].File, fileA)
	same(t, "length after AppendFrame", c.Len(), 0)
}

func TestChunksCompressConcurrently(t *testing.T) {
	events := reads(16_000, 1, true)
	frames := make([][]byte, 16)
	var group sync.WaitGroup
	for i := range frames {
		group.Go(func() { frames[i] = chunkFrame(uint32(i), events[i*1000:][:1000]...) })
	}
	group.Wait()
	sameEvents(t, eventsOf(t, readerOf(t, frames...)), events)
}

func TestLongestNamesAndText(t *testing.T) {
	events := make([]Event, MaxTotals+1)
	for i := range events {
		name := fmt.Sprintf("/%04d", i) + strings.Repeat("x", maxNames/2-5)
		events[i] = readOf(&File{Path: name, Mount: name}, epoch, 1)
	}
	events[0].Text = strings.Repeat("t", maxText+1)
	r := readerOf(t, logOf(t, events))
	events[0].Text, events[0].Flags = events[0].Text[:maxText], TextCut
	sameEvents(t, eventsOf(t, r), events)
	same(t, "rows", len(totalsOf(t, r)), len(events))
	same(t, "damage", r.Damage(), Damage{})
}

type fullDisk struct{ writesLeft int }

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.writesLeft--; d.writesLeft < 0 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

func TestWriterErrors(t *testing.T) {
	e := new(readOf(fileA, epoch, 1))
	w, err := NewWriter(&fullDisk{writesLeft: 1}, testHeader)
	check(t, err)
	check(t, w.Write(e))
	for _, err := range []error{w.Flush(), w.Write(e), w.Close(nil)} {
		same(t, "is the disk's error", errors.Is(err, io.ErrShortWrite), true)
	}

	w, err = NewWriter(io.Discard, testHeader)
	check(t, err)
	if w.Write(new(readOf(&File{Path: strings.Repeat("x", maxNames+1)}, epoch, 1))) == nil {
		t.Error("a name too long to read back was accepted")
	}
	check(t, w.Close(nil))
	same(t, "is closed", errors.Is(w.Write(e), fs.ErrClosed), true)

	if _, err := NewWriter(io.Discard, &Header{Command: slices.Repeat([]string{""}, maxListLength+1)}); err == nil {
		t.Error("a header too long to read back was accepted")
	}
}
