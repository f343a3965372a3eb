//go:build linux

package faults

import (
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// The test plays a plugin that stops waiting for a slow daemon, and lets its task run. Tracing from the next exec would
// then miss everything, and give a finished log that shows no I/O.
func TestTaskThatStartedBeforeTheDaemonAnsweredGetsNoLog(t *testing.T) {
	tracer, dir := harness.StartDaemon(t, ""), harness.TempDir(t)
	tracer.RequestOK(t, "op=step", "job=77", "step=0", "uid=0", "gid=0", "host=n1", "cwd="+dir, "tasks=1", "flags=dir=logs")
	cmd := exec.Command("sh", "-c", `read go; exec "$0" write out 3 10 + say written + gate`, harness.Workload(t))
	cmd.Dir = dir
	input, err := cmd.StdinPipe()
	harness.Check(t, err)
	task := harness.Start(t, cmd)

	thaw := tracer.Daemon.Freeze(t)
	conn, err := net.Dial("unix", tracer.Socket)
	harness.Check(t, err)
	_, err = fmt.Fprintf(conn, "op=task\x00task=0\x00pid=%d\x00\x00", cmd.Process.Pid)
	harness.Check(t, err)
	harness.Check(t, conn.Close())
	_, err = io.WriteString(input, "\n")
	harness.Check(t, err)
	task.AwaitOutput(t, "written")
	thaw()

	logs := func() []string {
		paths, err := filepath.Glob(dir + "/logs/*/*")
		harness.Check(t, err)
		return paths
	}
	harness.Await(t, "the daemon to handle the request", func() bool {
		return len(logs()) > 0 || strings.Contains(tracer.Daemon.Stderr(), "stopped waiting")
	})
	tracer.RequestOK(t, "op=end")
	if paths := logs(); len(paths) > 0 {
		t.Errorf("a task that was never traced has the log %q", paths)
	}
}
