//go:build linux

package tools

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// This is many times what any of the kernel's maps holds.
func TestAMillionFilesHaveExactTaskTotals(t *testing.T) {
	const count = 1_000_000
	for _, level := range []string{"terse", "typical"} {
		t.Run(level, func(t *testing.T) {
			dir := harness.TempDir(t)
			steps := fmt.Sprint("mount tmpfs none ", dir, " - + churn ", dir, "/file- ", count)
			logs, _ := harness.Shared(t).Trace(t, "/", level, append([]string{harness.Workload(t)}, strings.Fields(steps)...)...)

			calls := map[tracelog.Op]int64{}
			var bytes, nameless int64
			for _, total := range logs.Totals(t) {
				if total.Op == tracelog.OpFault || total.Op.Class() == tracelog.ClassProcess {
					continue
				}
				calls[total.Op] += total.Calls
				bytes += total.Bytes
				if total.File == nil || !harness.Within(total.File.Path, dir) {
					nameless += total.Calls
				}
			}
			want := map[tracelog.Op]int64{tracelog.OpOpen: count, tracelog.OpWrite: count, tracelog.OpClose: count, tracelog.OpUnlink: count}
			if diff := cmp.Diff(want, calls); diff != "" {
				t.Errorf("calls (-want +got):\n%s", diff)
			}
			wantBytes(t, "written", bytes, count)
			losses := harness.Footer(t, logs.Only(t)).Losses
			t.Logf("losses: %+v", losses)
			if nameless > losses.Unattributed {
				t.Errorf("%d calls are on no file of the task's, and the log admits to %d", nameless, losses.Unattributed)
			}
		})
	}
}
