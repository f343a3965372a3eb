//go:build linux && guest

package guest

import (
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestReflinks(t *testing.T) {
	for _, program := range []string{harness.Workload(t), harness.Workload32(t)} {
		dir := dirOnXFS(t)
		logs, result := harness.Shared(t).Trace(t, dir, "", program, "reflinks", dir)

		want := harness.ParseEvents(t, result.Stdout).Op("copy")
		equal(t, "the workload made some", want.Bytes() > 0, true)
		equal(t, "copies of "+program, logs.Events(t).Op("copy").Deeds(), want.Deeds())
		equal(t, "bytes read", logs.CompleteReport(t).File(dir+"/source").BytesRead, want.Bytes())
	}
}
