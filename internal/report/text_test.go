package report

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/internal/analysis"
)

func TestMappedFileIsNoBareZero(t *testing.T) {
	sums := analysis.Sums{Opens: 1, Mappings: 1, Faults: 4096, Storage: 16 << 20}
	var out strings.Builder
	if err := Text(&out, &analysis.Summary{
		Total:     sums,
		Tasks:     []*analysis.Task{{Label: "a", Job: "1", Step: "0", Sums: sums}},
		Ranks:     []*analysis.Rank{{Job: "1", Step: "0", Rank: 3, Sums: sums}},
		Mounts:    []*analysis.Mount{{Point: "/s", FSType: "xfs", Sums: sums}},
		Files:     []*analysis.File{{Path: "/s/in", Sums: sums}},
		FileCount: 1,
	}); err != nil {
		t.Fatal(err)
	}
	_, got, _ := strings.Cut(out.String(), "Tasks")
	if diff := cmp.Diff(`
  STEP  TASK  EXIT        READ  WRITTEN   STORAGE  READS  WRITES  MAPS  FAULTS  OPENS  STATS  ERRORS  I/O TIME
  1.0   a     unfinished   0 B      0 B  16.0 MiB      0       0     1   4,096      1      0       0    0.0 us

Ranks
  STEP  RANK  READ  WRITTEN   STORAGE  READS  WRITES  MAPS  FAULTS  OPENS  STATS  ERRORS  I/O TIME
  1.0   3      0 B      0 B  16.0 MiB      0       0     1   4,096      1      0       0    0.0 us

Mounts
  TYPE  READ  WRITTEN   STORAGE  READS  WRITES  MAPS  FAULTS  OPENS  STATS  ERRORS  I/O TIME  MOUNT
  xfs    0 B      0 B  16.0 MiB      0       0     1   4,096      1      0       0    0.0 us  /s

Files: 1
  READ  WRITTEN   STORAGE  READS  WRITES  MAPS  FAULTS  OPENS  STATS  ERRORS  I/O TIME  PATH
   0 B      0 B  16.0 MiB      0       0     1   4,096      1      0       0    0.0 us  /s/in
`, got); diff != "" {
		t.Error(diff)
	}
}
