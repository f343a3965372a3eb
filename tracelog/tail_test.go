package tracelog

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTailReadsDenseLogInBatches(t *testing.T) {
	const chunks = 200
	log := AppendHeader(nil, &Header{})
	var chunk Chunk
	e := NewEvent(OpMark, 0)
	e.Text = strings.Repeat("a", 1<<20)
	chunk.Add(&e)
	log = append(log, bytes.Repeat(chunk.AppendFrame(nil, 1), chunks)...)
	path := filepath.Join(t.TempDir(), "log.iot")
	tail := NewTail(path)
	if err := os.WriteFile(path, log, 0o600); err != nil {
		t.Fatal(err)
	}
	all := 0
	for more := true; more; {
		batch := 0
		var err error
		if more, err = tail.Read(func(f *Frame, _ error) { batch += len(f.Events) }); err != nil || batch > maxTailWeight/len(e.Text) {
			t.Fatalf("a batch of %d MiB, %v", batch, err)
		}
		all += batch
	}
	if all != chunks {
		t.Errorf("got %d of %d events", all, chunks)
	}
}
