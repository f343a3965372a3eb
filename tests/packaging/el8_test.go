//go:build linux

package packaging

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestPluginNeedsNoGlibcAfter228(t *testing.T) {
	file, err := elf.Open(harness.Plugin(t))
	harness.Check(t, err)
	defer file.Close()
	symbols, err := file.ImportedSymbols()
	harness.Check(t, err)
	newest := 0
	for _, symbol := range symbols {
		var minor int
		if _, err := fmt.Sscanf(symbol.Version, "GLIBC_2.%d", &minor); err == nil && minor > 28 {
			t.Errorf("%s is of %s", symbol.Name, symbol.Version)
		}
		newest = max(newest, minor)
	}
	if newest == 0 {
		t.Errorf("found no version of glibc among %v", symbols)
	}
}

func TestUnitNeedsNoSystemdAfter239(t *testing.T) {
	// 239 knows all of these but OOMPolicy, and does by itself what ours asks for.
	known := strings.Fields(`Description Documentation After Before Type ExecStart Restart TimeoutStartSec WatchdogSec KillMode
		OOMPolicy RuntimeDirectory RuntimeDirectoryPreserve TasksMax LimitMEMLOCK CapabilityBoundingSet NoNewPrivileges
		LockPersonality MemoryDenyWriteExecute RestrictNamespaces RestrictAddressFamilies SystemCallArchitectures
		SystemCallErrorNumber SystemCallFilter ProtectSystem ProtectControlGroups ReadOnlyPaths WantedBy`)
	for line := range strings.Lines(read(t, harness.Root(t)+"/packaging/iotrace.service")) {
		if key, _, sets := strings.Cut(line, "="); sets && line[0] != '#' && !slices.Contains(known, key) {
			t.Errorf("look %s up in systemd 239", key)
		}
	}

	// It drops the capabilities whose names it does not know.
	dir := harness.TempDir(t)
	run, logs := harness.Embedded(t, "").Prepare(t, dir, "", harness.Workload(t), "write", "out", "7", "1000")
	script := fmt.Sprintf(`setpriv --bounding-set=-bpf,-perfmon "$@" && chown -R %d "$0"`, os.Getuid())
	cmd := exec.Command(harness.Root(t)+"/scripts/as-root.sh", append([]string{"sh", "-c", script, string(logs)}, run.Args...)...)
	cmd.Dir, cmd.Env = run.Dir, run.Env
	harness.Start(t, cmd).Succeed(t)
	if got := logs.CompleteReport(t).File(dir + "/out").BytesWritten; got != 7000 {
		t.Errorf("without CAP_BPF and CAP_PERFMON, the log has %d of 7000 bytes", got)
	}
}
