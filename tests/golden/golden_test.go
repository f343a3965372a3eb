// Package golden tests that logs survive: later releases, cuts and changed bytes.
package golden

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// format1 gives the start of the SHA-256 of each log followed by its dump. These never change.
var format1 = map[string]string{
	"binary":     "afb067b9c94333b1",
	"lost":       "709ada02eb41eeef",
	"terse":      "fad80dc2ca5c975c",
	"unfinished": "10d1102496ab3170",
	"text":       "26e05a8ee795e000",
	"jsonl":      "b05b953ca9693c41",
}

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/format1/" + name)
	check(t, err)
	return data
}

func isLines(name string) bool { return name == "text" || name == "jsonl" }

func TestFormat1ReadsTheSame(t *testing.T) {
	for name, sum := range format1 {
		t.Run(name, func(t *testing.T) {
			want := read(t, name+".txt")
			if got := fmt.Sprintf("%x", sha256.Sum256(append(read(t, name+".iot"), want...))); got[:16] != sum {
				t.Fatal("the log or its dump was changed: restore it, and mend the reader")
			}
			r, err := tracelog.Open("testdata/format1/" + name + ".iot")
			check(t, err)
			got, err := dumpOf(r)
			check(t, err)
			if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
				t.Errorf("-then +now:\n%s", diff)
			}
		})
	}
}

func TestFormat1LogsHoldEveryField(t *testing.T) {
	filled, unsorted, huffman := map[[2]int]bool{}, false, false
	for name := range format1 {
		if isLines(name) {
			continue
		}
		log := read(t, name+".iot")
		huffman = huffman || bytes.Contains(log, []byte(huffmanFrame))
		for _, f := range framesOf(log) {
			fields := fieldsOf(decompress(t, log[f.start:f.end]))
			unsorted = unsorted || f.kind == kindChunk && fields[4] == nil
			for id, value := range fields {
				// Zeros would read the same if the field were ignored.
				if len(bytes.Trim(value, "\x00")) > 0 {
					filled[[2]int{f.kind, id}] = true
				}
			}
		}
	}
	// These traces are of task 0 of root. tracelog/format_test.go spells out other values.
	filled[[2]int{kindHeader, 4}], filled[[2]int{kindHeader, 8}] = true, true
	for kind, fields := range map[int]int{kindHeader: 17, kindChunk: 23, kindTotals: 11, kindFooter: 6} {
		for id := 1; id <= fields; id++ {
			if !filled[[2]int{kind, id}] {
				t.Errorf("no frame of kind %d has field %d", kind, id)
			}
		}
	}
	if !unsorted || !huffman {
		t.Errorf("an unsorted chunk: %v; a Huffman-only frame: %v", unsorted, huffman)
	}
}
