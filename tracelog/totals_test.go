package tracelog

import (
	"strconv"
	"testing"
)

func TestTally(t *testing.T) {
	failed, inFlight, copied := NewEvent(OpOpen, 0), readOf(fileA, 0, 5), readOf(fileA, 0, 7)
	failed.File, failed.Errno, failed.Duration = fileB, 2, 19
	inFlight.Flags = InFlight
	copied.Op, copied.File2, copied.Duration, copied.Storage = OpCopy, fileB, 30, 4096
	var got []Total
	for _, e := range []Event{failed, inFlight, NewEvent(OpLost, 0), NewEvent(OpNotice, 0), copied} {
		e.Tally(func(file *File, op Op, c Counts) { got = append(got, Total{File: file, Op: op, Counts: c}) })
	}
	same(t, "rows", got, []Total{
		{File: fileB, Op: OpOpen, Counts: Counts{Calls: 1, Errors: 1, Time: 10}},
		{File: fileA, Op: OpRead, Counts: Counts{Calls: 1, Bytes: 7, Storage: 4096, Time: 15}},
		{File: fileB, Op: OpWrite, Counts: Counts{Calls: 1, Bytes: 7, Time: 15}},
	})
}

func TestTotalsOfPartialLogs(t *testing.T) {
	// In a layout, H is a header and F a footer, c is a chunk of two reads, a digit is a frame of totals that counts
	// so many reads, and _ is a frame that is missing.
	for layout, calls := range map[string]int64{
		"Hc9F":     9, // filtered events are in the totals alone
		"Hc34c5F":  12,
		"H9":       9,
		"Hcc":      4,
		"Hc9cc":    13,
		"Hcc1":     4, // cut within the run
		"Hc9cc1":   13,
		"Hcc1_F":   4,
		"Hcc_1F":   4,
		"Hcc1_c5F": 9,
		"Hc_c2F":   4, // a whole run is gone
		"Hc_c6F":   6, // a chunk is gone
	} {
		t.Run(layout, func(t *testing.T) {
			var log []byte
			for i, letter := range layout {
				switch seq := uint32(i); letter {
				case '_':
				case 'H':
					log = AppendHeader(log, testHeader)
				case 'F':
					log = AppendFooter(log, seq, testHeader, &Footer{})
				case 'c':
					log = append(log, chunkFrame(seq, readOf(fileA, epoch, 1), readOf(fileA, epoch, 1))...)
				default:
					log = AppendTotals(log, seq, []Total{readTotal(fileA, int64(letter-'0'), int64(letter-'0'))})
				}
			}
			same(t, "totals", totalsOf(t, readerOf(t, log)), []Total{readTotal(fileA, calls, calls)})
		})
	}
}

func TestWriterTotalsManyFiles(t *testing.T) {
	var events []Event
	for i := range maxPendingTotals + 10 {
		events = append(events, readOf(&File{Path: strconv.Itoa(i)}, epoch, 1), readOf(fileA, epoch, 3))
	}
	totals := totalsOf(t, readerOf(t, logOf(t, events)))
	same(t, "rows", len(totals), maxPendingTotals+11)
	same(t, "the shared file", totals[1], readTotal(fileA, maxPendingTotals+10, 3*(maxPendingTotals+10)))
}
