//go:build linux

package slurm_test

import (
	"encoding/json"
	"testing"

	"github.com/hpc-iotrace/iotrace/internal/reading/analysis"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestReportKnowsSharedFilesAndFamiliesAcrossNodes(t *testing.T) {
	t.Parallel()
	s := login(t)
	s.run(`srun -N2 --ntasks-per-node=2 --iotrace sh -c 'echo a >> all; echo bc > part.$SLURM_PROCID'`)
	var report analysis.Summary
	text := harness.Logs(s.path("iotrace-"+s.jobOf())).Read(t, "report", "--format", "json", "--path", s.dir).Stdout
	harness.Check(t, json.Unmarshal([]byte(text), &report))
	if len(report.SharedFiles) != 1 || len(report.Families) != 1 {
		t.Fatalf("want one shared file and one family: %s", text)
	}
	expect(t, "sharing", *report.SharedFiles[0].Shared, analysis.Sharing{Ranks: 4, Writers: 4, Hosts: 2})
	f := report.Families[0]
	expect(t, "pattern, ranks, hosts, bytes", []any{string(f.Pattern), f.Ranks, f.Hosts, f.BytesWritten}, []any{s.path("part.*"), 4, 2, int64(12)})
}
