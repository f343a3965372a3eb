//go:build linux && guest

package guest

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// The capture suite accepts a blind spot wherever a probe is off, so this table is what keeps a probe from going missing.
// It maps a kernel, and then the probes to disable, to the probes that must be on.
var wantProbes = map[string]map[string]string{
	"4.18-amd64": {"": "syscalls fentry-faults fentry-exec-closes"},
	"6.1-amd64":  {"": "syscalls io_uring fentry-faults fentry-aio fentry-exec-closes"},
	"6.1-arm64":  {"": "syscalls io_uring"},
	"6.12-amd64": {
		"":                                       "syscalls direct-reads io_uring fentry-faults fentry-aio exec-closes",
		"fentry-faults":                          "syscalls direct-reads io_uring filemap fault-times fentry-aio exec-closes",
		"direct-reads fentry-faults exec-closes": "syscalls io_uring filemap fault-times fentry-aio fentry-exec-closes",
	},
}

func TestProbes(t *testing.T) {
	release, err := os.ReadFile("/proc/sys/kernel/osrelease")
	harness.Check(t, err)
	kernel := strings.Join(strings.Split(string(release), ".")[:2], ".") + "-" + runtime.GOARCH
	if wantProbes[kernel] == nil {
		// A site's own kernel may have any: RHEL 9's minor releases differ, under one number.
		logs, _ := harness.Shared(t).Trace(t, "/", "", workload(t, "pid")...)
		probes := harness.OpenLog(t, logs.Only(t)).Header().Probes
		t.Logf("%s has the probes %v", strings.TrimSpace(string(release)), probes)
		equal(t, "the first probe", probes[0], "syscalls")
		return
	}
	for disabled, want := range wantProbes[kernel] {
		t.Run("disable="+disabled, func(t *testing.T) {
			tracer := harness.Shared(t)
			if disabled != "" {
				tracer = harness.StartDaemon(t, `disable = ["`+strings.ReplaceAll(disabled, " ", `", "`)+`"]`)
			}
			dir := harness.TempDir(t)
			file := harness.MakeFile(t, dir, "file", 1<<16)
			logs, _ := tracer.Trace(t, dir, "", workload(t, "map-read file 0 65536")...)

			got := harness.OpenLog(t, logs.Only(t)).Header().Probes
			equal(t, "probes", slices.Sorted(slices.Values(got)), slices.Sorted(strings.FieldsSeq(want)))
			equal(t, "faults are seen", len(logs.Events(t).Under(file).Op("fault")) > 0,
				strings.Contains(want, "faults") || strings.Contains(want, "filemap"))
			if t.Failed() {
				t.Logf("the daemon says:\n%s", tracer.Daemon.Stderr())
			}
		})
	}
}
