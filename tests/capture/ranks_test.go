//go:build linux

package capture

import (
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestRanks(t *testing.T) {
	const none = harness.Absent
	// Each write has its own size, and ranks gives the rank that goes with it.
	for name, c := range map[string]struct {
		steps string
		ranks map[int64]int
	}{
		"OMPI_COMM_WORLD_RANK": {"export OMPI_COMM_WORLD_RANK 0 + write f 1 1 + child write f 1 2", map[int64]int{1: none, 2: 0}},
		"PMIX_RANK":            {"export PMIX_RANK 17 + child write f 1 1", map[int64]int{1: 17}},
		"PMI_RANK":             {"export PMI_RANK 123456 + child write f 1 1", map[int64]int{1: 123456}},
		"RANK":                 {"export RANK 3 + child write f 1 1", map[int64]int{1: 3}},
		"precedence":           {"export RANK 1 + export OMPI_COMM_WORLD_RANK 2 + export PMI_RANK 3 + child write f 1 1", map[int64]int{1: 2}},
		"nested": {
			"export PMIX_RANK 1 + child write f 1 1 + export RANK 5 + child write f 1 2 + child write f 1 4 + export PMIX_RANK 6 + child write f 1 8",
			map[int64]int{1: 1, 2: 5, 4: 5, 8: 6},
		},
		"inherited": {"export RANK 4 + child threads 1 t 1 1 + child write f 1 2 + clear-environment + child write f 1 4", map[int64]int{1: 4, 2: 4, 4: 4}},
		"no rank": {
			"export LOCAL_RANK 1 + export RANKS 2 + export RANK 3x + export PMI_RANK -4 + export PMIX_RANK 99999999999 + child write f 1 1",
			map[int64]int{1: none},
		},
		"after a long variable": {"export LONG " + strings.Repeat("RANK=9", 5000) + " + export PMI_RANK 2 + child write f 1 1", map[int64]int{1: 2}},
	} {
		for _, level := range []string{"typical", "terse"} {
			t.Run(name+"/"+level, func(t *testing.T) {
				logs, _ := trace(t, harness.TempDir(t), level, c.steps)

				want, got := map[int]int64{}, map[int]int64{}
				for size, rank := range c.ranks {
					if rank != none {
						want[rank] += size
					}
				}
				for _, row := range reportInDetail(t, logs).Ranks {
					got[row.Rank] = row.Written
				}
				equal(t, "bytes written by rank", got, want)
				if level == "terse" {
					return
				}
				ranks := map[int64]int{}
				for _, e := range detailsWhere(t, logs, madeBy("write")) {
					ranks[e.Size] = e.Rank
				}
				equal(t, "ranks by the size of the write", ranks, c.ranks)
			})
		}
	}
}

func TestRankOfTheFirstProcessReachesItsRequests(t *testing.T) {
	dir := harness.TempDir(t)
	file := harness.MakeFile(t, dir, "file", 10)
	steps := "read file 1 10 + read-by aio file 1 10"
	if hasURing() {
		steps += " + read-by uring file 1 10"
	}
	cmd, logs := harness.Shared(t).Prepare(t, dir, "", workload(t, steps)...)
	cmd.Env = append(cmd.Env, "PMI_RANK=7")
	harness.Start(t, cmd).Succeed(t)

	want, got := map[string]int{"read": 7, "libaio": 7}, map[string]int{}
	if hasURing() && showsURing(t, logs) {
		want["io_uring"] = 7
	}
	for _, e := range detailsOn(t, logs, "read", file) {
		got[e.Call] = e.Rank
	}
	equal(t, "ranks by call", got, want)
}
