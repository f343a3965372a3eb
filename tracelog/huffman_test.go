package tracelog

import (
	"bytes"
	"math/rand/v2"
	"os/exec"
	"testing"
)

func TestLiteralsRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var all, frames []byte
	handBuilt := 0
	for name, next := range map[string]func(i int) byte{
		"one symbol":     func(int) byte { return 7 },
		"one other":      func(i int) byte { return byte(min(i, 1)) },
		"two symbols":    func(int) byte { return byte(rng.IntN(2)) * 255 },
		"skewed":         func(int) byte { return byte(rng.ExpFloat64() * 6) },
		"barely skewed":  func(int) byte { return byte(rng.IntN(230)) },
		"incompressible": func(int) byte { return byte(rng.Uint32()) },
	} {
		// Around the four streams' least size, a big column, the widths of zstd's size fields, and a block.
		for _, bound := range []int{2, 6, 12, 32, 256, bigColumn, 1 << 10, 1 << 14, 1 << 16, maxLiterals} {
			for size := bound - 2; size <= bound+2; size++ {
				data := make([]byte, size)
				for i := range data {
					data[i] = next(i)
				}
				start := len(frames)
				frames, all = appendLiterals(frames, data), append(all, data...)
				got, err := decompressor().DecodeAll(frames[start:], make([]byte, 0, size+64))
				if err != nil || !bytes.Equal(got, data) {
					t.Fatalf("%s, %d bytes: got %d others, %v", name, size, len(got), err)
				}
				if frames[start+4] == 0xa0 {
					handBuilt++
				}
			}
		}
	}
	if handBuilt < 50 {
		t.Errorf("only %d frames were not the library's", handBuilt)
	}
	// The reference decoder is stricter than the library.
	zstdGives(t, frames, all)
}

func TestZstdAcceptsPadding(t *testing.T) {
	raw := make([]byte, 1<<20)
	frame := appendFrame(nil, lead{kind: kindChunk}, raw, 0)
	same(t, "is padded", bytes.HasSuffix(frame, []byte(emptyZstdFrame)), true)
	zstdGives(t, frame, raw)
}

func zstdGives(t *testing.T, frames, want []byte) {
	t.Helper()
	var complaint bytes.Buffer
	command := exec.CommandContext(t.Context(), "zstd", "-dc")
	command.Stdin, command.Stderr = bytes.NewReader(frames), &complaint
	if got, err := command.Output(); err != nil || !bytes.Equal(got, want) {
		t.Errorf("zstd gives %d bytes for %d: %v %s", len(got), len(want), err, &complaint)
	}
}
