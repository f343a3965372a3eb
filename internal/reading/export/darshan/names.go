package darshan

import (
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/eventfmt"
)

// unnamed is the record of operations on no file, or on one whose name was lost. Darshan names <STDIN> likewise.
const unnamed = "<unnamed>"

// escape makes text safe for Darshan's tools, which print it as it is and decode it as UTF-8. It adds no quotes,
// because they find a file's mount by the start of its name.
func escape(text string) string { return eventfmt.Escape(text) }

// shorten cuts text to at most limit bytes, between characters.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("...")], "") + "..."
}

// recordID is Bob Jenkins's lookup8 hash with seed 0, which Darshan uses: a path has the same id in its logs and ours.
func recordID(name string) uint64 {
	const blockSize = 24
	state := [3]uint64{2: 0x9e3779b97f4a7c13}
	absorb := func(block []byte) {
		for i := range state {
			state[i] += order.Uint64(block[8*i:])
		}
		for _, shifts := range [4][3]uint{{43, 9, 8}, {38, 23, 5}, {35, 49, 11}, {12, 18, 22}} {
			state[0] = (state[0] - state[1] - state[2]) ^ state[2]>>shifts[0]
			state[1] = (state[1] - state[2] - state[0]) ^ state[0]<<shifts[1]
			state[2] = (state[2] - state[0] - state[1]) ^ state[1]>>shifts[2]
		}
	}
	rest := []byte(name)
	for ; len(rest) >= blockSize; rest = rest[blockSize:] {
		absorb(rest)
	}
	// The last block skips the lowest byte of its third word, in favour of the length.
	var last [blockSize]byte
	copy(last[17:], rest[copy(last[:16], rest):])
	state[2] += uint64(len(name))
	absorb(last[:])
	return state[2]
}
