//go:build linux

package capture

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// metadataBytes allows for the blocks that a file system reads to find a file's data.
const metadataBytes = 64 << 10

// evict takes a file out of the page cache.
func evict(t *testing.T, path string) {
	t.Helper()
	file, err := os.Open(path)
	harness.Check(t, err)
	defer file.Close()
	harness.Check(t, file.Sync())
	harness.Check(t, unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}

func TestBytesFromStorage(t *testing.T) {
	const count, size = 32, 64 << 10
	for _, c := range []struct {
		way, flags string
		cold       bool
		want       int64
	}{
		{"pread", "", true, count * size},
		{"pread", "terse", true, count * size},
		{"pread", "", false, 0},
		{"pread,direct", "", false, count * size},
		{"uring", "", true, count * size},
		{"uring", "", false, 0},
		{"uring,direct", "", false, count * size},
		{"aio,direct", "", false, count * size},
	} {
		t.Run(fmt.Sprintf("%s cold=%t %s", c.way, c.cold, c.flags), func(t *testing.T) {
			needsURing(t, c.way)
			dir := dirOnStorage(t)
			file := harness.MakeFile(t, dir, "file", count*size)
			if c.cold {
				evict(t, file)
			}
			logs, _ := trace(t, dir, c.flags, fmt.Sprintf("read-by %s file %d %d", c.way, count, size))
			if (c.way == "uring" || c.way == "uring,direct") && !showsURing(t, logs) {
				return
			}

			hasTotals(t, logs.CompleteReport(t), read(file, count, size))
			report := reportInDetail(t, logs)
			total := report.file(t, file).Storage
			between(t, "the file's bytes from storage", c.want, total, c.want+min(c.want, metadataBytes))
			if report.Tasks[0].Storage < total {
				t.Errorf("the task has %d B from storage, and its file %d B", report.Tasks[0].Storage, total)
			}
			if c.flags == "terse" {
				return
			}
			share := report.file(t, file).Profile.Read.CachedShare
			equal(t, "the cached share", share, new(1-float64(c.want)/(count*size)))
			var sum int64
			for _, e := range detailsOn(t, logs, "read", file) {
				if e.Storage == harness.Absent {
					t.Fatalf("no storage_bytes in %+v", e)
				}
				sum += e.Storage
			}
			equal(t, "the events' bytes from storage", sum, total)
		})
	}
}

// A hole takes nothing from a disk, and still did not come from the cache.
func TestDirectReadIsNeverACacheHit(t *testing.T) {
	const count, size = 4, 64 << 10
	dir := dirOnStorage(t)
	file := harness.MakeFile(t, dir, "file", 0)
	harness.Check(t, os.Truncate(file, count*size))
	logs, _ := trace(t, dir, "", fmt.Sprint("read-by pread,direct file ", count, " ", size))
	row := reportInDetail(t, logs).file(t, file)
	equal(t, "bytes from storage, and the cached share", []any{row.Storage, row.Profile.Read.CachedShare}, []any{int64(count * size), new(0.0)})
}
