//go:build linux

package capture

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// gist is what the workload announces about a request.
type gist struct {
	Op, Call, Path, Path2, Errno string
	Offset, Size, Bytes          int64
	Unknown                      bool `json:"result_unknown"`
	Uncertain                    bool `json:"offset_uncertain"`
}

// detailed is a line of `iotrace cat --format jsonl` with the keys that only some events have.
type detailed struct {
	gist
	Offset2                                           int64
	Time                                              time.Time
	Duration                                          time.Duration `json:"dur_ns"`
	Rank                                              int
	Storage                                           int64 `json:"storage_bytes"`
	InFlight                                          bool  `json:"in_flight"`
	Mount, FSType, Prot, Access, Fault, Lock, Request string
	MapFlags                                          string `json:"map_flags"`
	SyncFlags                                         string `json:"sync_flags"`
}

func parseDetailed(t *testing.T, text string, keep func(detailed) bool) (events []detailed) {
	t.Helper()
	const absent = harness.Absent
	for line := range strings.Lines(text) {
		e := detailed{gist: gist{Offset: absent, Size: absent, Bytes: absent}, Offset2: absent, Rank: absent, Storage: absent}
		harness.Check(t, json.Unmarshal([]byte(line), &e))
		if keep(e) {
			events = append(events, e)
		}
	}
	return events
}

func detailsWhere(t *testing.T, logs harness.Logs, keep func(detailed) bool) []detailed {
	t.Helper()
	return parseDetailed(t, logs.EventsJSON(t), keep)
}

func detailsOn(t *testing.T, logs harness.Logs, op, path string) []detailed {
	t.Helper()
	return detailsWhere(t, logs, func(e detailed) bool { return e.Op == op && e.Path == path })
}

func gists(events []detailed) (list []gist) {
	for _, e := range events {
		list = append(list, e.gist)
	}
	return list
}

// reportRow is any row of `iotrace report --format json`.
type reportRow struct {
	Path, Mount, FSType string
	HostPath            string `json:"host_path"`
	Profile             struct {
		Read struct {
			CachedShare *float64 `json:"cached_share"`
		}
	}
	Rank                    int
	Calls, Mappings, Faults int64
	Storage                 int64 `json:"storage_bytes"`
	Written                 int64 `json:"bytes_written"`
}

type detailedReport struct {
	Tasks, Ranks, Files []reportRow
	BlindSpots          []struct {
		ID    string
		Count int64
	} `json:"blind_spots"`
}

func reportInDetail(t *testing.T, logs harness.Logs) (report detailedReport) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(logs.ReportJSON(t)), &report))
	return report
}

func (r detailedReport) file(t *testing.T, path string) reportRow {
	t.Helper()
	i := slices.IndexFunc(r.Files, func(f reportRow) bool { return f.Path == path })
	if i < 0 {
		t.Fatalf("the report lacks %s", path)
	}
	return r.Files[i]
}

func (r detailedReport) blindSpot(id string) int64 {
	for _, spot := range r.BlindSpots {
		if spot.ID == id {
			return spot.Count
		}
	}
	return 0
}

func probeWasOn(t *testing.T, logs harness.Logs, probe string) bool {
	t.Helper()
	return slices.Contains(harness.OpenLog(t, logs.Only(t)).Header().Probes, probe)
}

const (
	// withoutFentry leaves the probes that stand in where a kernel has no fentry.
	withoutFentry = `disable = ["fentry-faults", "fentry-aio"]`
	// withoutProbes makes blind spots of page faults and io_uring.
	withoutProbes = `disable = ["fentry-faults", "filemap", "io_uring"]`
)

// withAndWithoutFentry runs test with the kernel's best probes, and again with their fallbacks.
func withAndWithoutFentry(t *testing.T, test func(*testing.T, *harness.Tracer)) {
	t.Helper()
	t.Run("best", func(t *testing.T) { test(t, harness.Shared(t)) })
	t.Run("without fentry", func(t *testing.T) { test(t, harness.SharedWith(t, withoutFentry)) })
}

// dirOnStorage returns a temporary folder that has O_DIRECT and a page cache that can be emptied.
func dirOnStorage(t *testing.T) string {
	t.Helper()
	dir := harness.TempDir(t)
	var status unix.Statfs_t
	harness.Check(t, unix.Statfs(dir, &status))
	if kind := uint32(status.Type); kind == unix.TMPFS_MAGIC || kind == unix.RAMFS_MAGIC {
		t.Fatalf("%s is in memory: set TMPDIR to a folder on a disk", dir)
	}
	return dir
}
