package darshan

import (
	"fmt"
	"strconv"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

const poolSize = 16

// libraryPatterns renumbers the kernel's patterns as Lustre's library does, from which Darshan takes them.
var libraryPatterns = map[uint32]int64{0x1: 0, 0x100: 2, 0x201: 4}

// appendLayout appends a record of the Lustre module, version 2.
func appendLayout(b []byte, r *record, layout *tracelog.Layout) []byte {
	var targets []int64
	for _, c := range layout.Components {
		for _, target := range c.Targets {
			targets = append(targets, int64(target))
		}
	}
	b = appendInts(order.AppendUint64(b, r.id), r.rank, int64(len(layout.Components)), int64(len(targets)))
	for _, c := range layout.Components {
		pattern, known := libraryPatterns[c.Pattern]
		if !known {
			pattern = unknown
		}
		b = appendInts(b, c.StripeSize, int64(len(c.Targets)), pattern, int64(c.Flags), c.Start, c.End, int64(c.Mirror))
		b = appendPadded(b, escape(c.Pool), poolSize)
	}
	return appendInts(b, targets...)
}

// describeLayout gives the lines that darshan-dxt-parser prints before a striped file's segments.
func describeLayout(b []byte, layout *tracelog.Layout) []byte {
	b = append(b, "# DXT, Lustre stripe components:\n"...)
	for i, c := range layout.Components {
		end := "EOF"
		if c.End != tracelog.None {
			end = strconv.FormatInt(c.End, 10)
		}
		b = fmt.Appendf(b, "#\t[Component %d] stripe_ext: %d - %s, stripe_size: %d, stripe_count: %d, OSTs:", i+1, c.Start, end, c.StripeSize, len(c.Targets))
		for _, target := range c.Targets {
			b = fmt.Appendf(b, " %d", target)
		}
		b = append(b, '\n')
	}
	return b
}

// appendTargets appends the storage targets that hold a range of a file, each once for a component.
func appendTargets(b []byte, layout *tracelog.Layout, offset, length int64) []byte {
	for _, c := range layout.Components {
		start, end, count := max(offset, c.Start), offset+length, int64(len(c.Targets))
		if c.End != tracelog.None {
			end = min(end, c.End)
		}
		if offset < 0 || start >= end {
			continue
		}
		// The parser counts stripes from the component's start.
		first, last := (start-c.Start)/c.StripeSize, (end-1-c.Start)/c.StripeSize
		for i := range min(last-first+1, count) {
			b = fmt.Appendf(b, " [%d]", c.Targets[(first+i)%count])
		}
	}
	return b
}
