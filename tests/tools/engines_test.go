//go:build linux

package tools

import (
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestFioEnginesReadEachByteOnce(t *testing.T) {
	const size, block = 16 << 20, 64 << 10
	for options, call := range map[string]string{
		"psync":                    "pread64",
		"pvsync2":                  "preadv2",
		"posixaio":                 "pread64",
		"splice":                   "splice",
		"libaio":                   "libaio",
		"libaio direct=1":          "libaio",
		"io_uring":                 "io_uring",
		"io_uring direct=1":        "io_uring",
		"io_uring fixedbufs":       "io_uring",
		"io_uring registerfiles":   "io_uring",
		"io_uring sqthread_poll=1": "io_uring",
		"io_uring force_async=1":   "io_uring",
		"io_uring nonvectored=0":   "io_uring",
		"io_uring fixedbufs registerfiles sqthread_poll=1 direct=1": "io_uring",
	} {
		t.Run(options, func(t *testing.T) {
			dir := harness.TempDir(t)
			file := harness.MakeFile(t, dir, "file", size)
			argv := []string{harness.Tool(t, "fio")}
			for option := range strings.FieldsSeq("name=job filename=file rw=randread bs=64k size=16m iodepth=8 ioengine=" + options) {
				argv = append(argv, "--"+option)
			}
			logs, _ := harness.Shared(t).Trace(t, dir, "", argv...)

			wantBytes(t, "read, by the report", logs.CompleteReport(t).File(file).BytesRead, size)
			reads := logs.Events(t).Under(file).Where(func(e harness.Event) bool { return e.Op == "read" || e.Op == "copy" })
			slices.SortFunc(reads, func(a, b harness.Event) int { return int(a.Offset - b.Offset) })
			var next int64
			for _, e := range reads {
				if e.Offset != next || e.Call != call || e.Bytes <= 0 || e.Bytes > block || e.Duration <= 0 {
					t.Fatalf("want %s at offset %d, got %+v", call, next, e)
				}
				next += e.Bytes
			}
			wantBytes(t, "read, by the events", next, size)
		})
	}
}
