//go:build linux

package capture

import (
	"fmt"
	"os"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestPathsOnTheHost(t *testing.T) {
	dir := harness.TempDirWith(t, "run/sub", "other", "data", "image/data")
	harness.MakeFile(t, dir, "data/file", 0)
	harness.MakeFile(t, dir, "other/named", 0)
	for name, c := range map[string]struct{ steps, path, onHost string }{
		"a bound folder":         {"bind run data + chdir data/sub", dir + "/data/sub/file", dir + "/run/sub/file"},
		"a bound file":           {"bind other/named data/file + chdir data", dir + "/data/file", dir + "/other/named"},
		"the upper of two binds": {"bind other data + stat data + bind run data + chdir data", dir + "/data/file", dir + "/run/file"},
		"a bind of a bind":       {"bind run other + bind other/sub data + chdir data", dir + "/data/file", dir + "/run/sub/file"},
		"a bind in a new root":   {"bind run image/data + chroot image + chdir data", "/data/file", dir + "/run/file"},
		"a new root alone":       {"chroot image + chdir data", "/data/file", dir + "/image/data/file"},
		"the same path":          {"bind run data + chdir other", dir + "/other/file", ""},
		"only the task's":        {"mount tmpfs none data - + chdir data", dir + "/data/file", ""},
		"a bind that is hidden":  {"bind run image/data + mount tmpfs none image - + mkdir image/data + chdir image/data", dir + "/image/data/file", ""},
	} {
		t.Run(name, func(t *testing.T) {
			logs, _ := trace(t, dir, "", fmt.Sprintf("%s + stat %s + write file 2 100 + stat file", c.steps+" + touch file", c.path))
			events := logs.Events(t).Under(c.path)
			equal(t, "stats and writes", []int{len(events.Op("stat")), len(events.Op("write"))}, []int{2, 2})
			for _, e := range events {
				equal(t, e.Op+"'s path on the host", e.HostPath, c.onHost)
			}
			equal(t, "the blind spot", reportInDetail(t, logs).blindSpot("host-paths"), 0)
			if c.onHost != "" {
				written, err := os.Stat(c.onHost)
				harness.Check(t, err)
				equal(t, "the size on the host", written.Size(), 200)
			}
		})
	}
}

func TestRunsBoundToOnePathStayApart(t *testing.T) {
	dir := harness.TempDirWith(t, "runA", "runB", "data")
	script := fmt.Sprintf("%s bind runA data + write data/out 1 100 + stat data/out; %[1]s bind runB data + write data/out 2 100", harness.Workload(t))
	written := func(logs harness.Logs, args ...string) (rows []string) {
		var report detailedReport
		logs.Decode(t, &report, append([]string{"report", "--format", "json"}, args...)...)
		for _, f := range report.Files {
			if f.Path == dir+"/data/out" {
				rows = append(rows, fmt.Sprint(f.HostPath, " ", f.Written, " ", f.Calls))
			}
		}
		return rows
	}
	a, b := dir+"/runA/out 100 4", dir+"/runB/out 200 4"
	for _, flags := range []string{"", "terse", "format=text", "format=jsonl"} {
		logs, _ := harness.Shared(t).Trace(t, dir, flags, "sh", "-c", script)
		equal(t, flags+": all", written(logs), []string{b, a})
		equal(t, flags+": by the path inside", written(logs, "--path", dir+"/data"), []string{b, a})
		equal(t, flags+": by the path on the host", written(logs, "--path", dir+"/runA"), []string{a})
	}
	for flags, want := range map[string]int64{"path=runA": 100, "path=data": 300, "skip=runA": 200, "path=data,skip=runB/out": 100} {
		logs, _ := harness.Shared(t).Trace(t, dir, flags, "sh", "-c", script)
		equal(t, "bytes in the events with "+flags, logs.Events(t).Under(dir).Op("write").Bytes(), want)
	}
}

// Containers that follow one another reuse the kernel's addresses, and differ only in a few counters.
func TestEachOfManyContainersHasItsOwnMounts(t *testing.T) {
	dir, runs := harness.TempDirWith(t, "data"), harness.Scaled(200, 100)
	script := fmt.Sprintf("for i in $(seq %d); do mkdir $i; %s bind $i data + write data/out 1 $i; done", runs, harness.Workload(t))
	logs, _ := harness.Shared(t).Trace(t, dir, "", "sh", "-ec", script)
	writes := logs.Events(t).Op("write").Under(dir)
	equal(t, "writes", len(writes), runs)
	for _, e := range writes {
		equal(t, "the path on the host", e.HostPath, fmt.Sprint(dir, "/", e.Bytes, "/out"))
	}
}

func TestTooManyMountsAreABlindSpot(t *testing.T) {
	// Each recursive bind doubles the mounts.
	dir := harness.TempDirWith(t, "m", "run", "data")
	steps := "mount tmpfs none m - + bind run data"
	for i := range 11 {
		steps += fmt.Sprintf(" + mkdir m/%d + rbind m m/%[1]d", i)
	}
	logs, _ := trace(t, dir, "", steps+" + write data/file 1 10")
	equal(t, "has the blind spot", reportInDetail(t, logs).blindSpot("host-paths") > 0, true)
	hasTotals(t, logs.CompleteReport(t), written(dir+"/data/file", 1, 10))
}
