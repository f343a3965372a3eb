//go:build linux

package capture

import (
	"slices"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// tests/steering has the details. This one runs on every kernel what the controls ask of its programs.
func TestControlsWorkOnThisKernel(t *testing.T) {
	dir := harness.TempDir(t)
	logs, _ := harness.Shared(t).Trace(t, dir, "paused,size=10,path=.,stack=8", "sh", "-ec",
		`"$0" write before 1 10; "$1" ctl resume; "$0" write small 1 9 + write kept 1 10`, harness.Workload(t), harness.Iotrace(t))
	var seen []string
	logs.Scan(t, func(e *tracelog.Event) {
		if e.Op == tracelog.OpMark {
			seen = append(seen, "mark")
			return
		}
		seen = append(seen, e.File.Path)
		if e.Stack == nil || !slices.ContainsFunc(e.Stack.Frames, func(f tracelog.StackFrame) bool { return f.Function == "main.writeFile" }) {
			t.Errorf("the write's stack lacks its caller: %+v", e.Stack)
		}
	})
	equal(t, "events", seen, []string{"mark", dir + "/kept"})
}
