//go:build linux

package tools

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Rank n writes 1n pieces of 100 bytes, and its child one more.
func TestRanksOfMpirun(t *testing.T) {
	const ranks, rank = 3, "{OMPI_COMM_WORLD_RANK}"
	dir := harness.TempDir(t)
	logs, _ := harness.Shared(t).Trace(t, dir, "", harness.Tool(t, "mpirun"), "--allow-run-as-root", "--oversubscribe",
		"--mca", "oob_tcp_if_include", "lo", "-n", fmt.Sprint(ranks),
		harness.Workload(t), "write", "out"+rank, "1"+rank, "100", "+", "child", "append", "out"+rank, "1", "100")

	wantFiles, wantRanks := map[string]int64{}, map[int]int64{}
	for n := range ranks {
		wantRanks[n] = int64(11+n) * 100
		wantFiles[fmt.Sprintf("rank %d: %s/out%d", n, dir, n)] = wantRanks[n]
	}
	files := map[string]int64{}
	logs.Scan(t, func(e *tracelog.Event) {
		if e.Op == tracelog.OpWrite && e.File != nil && harness.Within(e.File.Path, dir) {
			files[fmt.Sprintf("rank %d: %s", e.Rank, e.File.Path)] += e.Bytes
		}
	})
	if diff := cmp.Diff(wantFiles, files); diff != "" {
		t.Errorf("bytes written, by the events (-want +got):\n%s", diff)
	}

	var report struct {
		Ranks []struct {
			Rank    int
			Written int64 `json:"bytes_written"`
		}
	}
	harness.Check(t, json.Unmarshal([]byte(logs.Read(t, "report", "--format", "json").Stdout), &report))
	reported := map[int]int64{}
	for _, row := range report.Ranks {
		reported[row.Rank] = row.Written
	}
	if diff := cmp.Diff(wantRanks, reported); diff != "" {
		t.Errorf("bytes written, by the report (-want +got):\n%s", diff)
	}
}
