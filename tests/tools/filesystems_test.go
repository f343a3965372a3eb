//go:build linux

package tools

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// traceOnImage runs the workload's steps in dir, where only it sees a new file system. The loop device goes with it.
func traceOnImage(t *testing.T, fstype, dir, program, steps string) (harness.Logs, harness.Result) {
	t.Helper()
	const smallestXFS = 300 << 20
	image := harness.MakeFile(t, harness.TempDir(t), "image", 0)
	harness.Check(t, os.Truncate(image, smallestXFS))
	harness.Start(t, exec.Command(harness.Tool(t, "mkfs."+fstype), "-q", image)).Succeed(t)

	cmd, logs := harness.Shared(t).Prepare(t, "/", "", append([]string{program}, strings.Fields(steps)...)...)
	cmd.Path = harness.Tool(t, "sh")
	cmd.Args = append([]string{"sh", "-c", fmt.Sprintf(`mount -o loop %s %s && cd %[2]s && exec "$@"`, image, dir), "sh"}, cmd.Args...)
	cmd.SysProcAttr = &unix.SysProcAttr{Unshareflags: unix.CLONE_NEWNS} // Go also makes the mounts private
	return logs, harness.Start(t, cmd).Succeed(t)
}

func TestReflinksHaveBothEnds(t *testing.T) {
	for name, program := range map[string]string{"native": harness.Workload(t), "32-bit": harness.Workload32(t)} {
		t.Run(name, func(t *testing.T) {
			dir := harness.TempDir(t)
			logs, result := traceOnImage(t, "xfs", dir, program, "reflinks "+dir)

			want, got := harness.ParseEvents(t, result.Stdout).Op("copy"), logs.Events(t).Op("copy")
			if diff := cmp.Diff(want.Deeds(), got.Deeds()); diff != "" || len(got) == 0 {
				t.Fatalf("copies (-want +got):\n%s", diff)
			}
			if got[0].Mount != dir || got[0].FSType != "xfs" {
				t.Errorf("the source is on %s at %s, want xfs at %s", got[0].FSType, got[0].Mount, dir)
			}
			report := logs.CompleteReport(t)
			wantBytes(t, "read from the source", report.File(dir+"/source").BytesRead, want.Bytes())
			wantBytes(t, "written to the targets", report.File(dir+"/whole").BytesWritten+report.File(dir+"/part").BytesWritten, want.Bytes())
		})
	}
}

// An ext4 that nobody else uses gives a freed inode to the next file.
func TestReusedInodeNumberIsAnotherFile(t *testing.T) {
	dir := harness.TempDir(t)
	logs, _ := traceOnImage(t, "ext4", dir, harness.Workload(t), "write first 1 10 + unlink first + write second 1 20")

	writes := logs.Events(t).Op("write")
	if len(writes) != 2 || writes[0].Path != dir+"/first" || writes[1].Path != dir+"/second" {
		t.Fatalf("want a write to each file, got %+v", writes)
	}
	inode := func(e harness.Event) string { return e.FileID[:strings.LastIndex(e.FileID, ":")] }
	if inode(writes[0]) != inode(writes[1]) || writes[0].FileID == writes[1].FileID {
		t.Errorf("want two generations of one inode, got %s and %s", writes[0].FileID, writes[1].FileID)
	}
	report := logs.CompleteReport(t)
	wantBytes(t, "written to the first", report.File(dir+"/first").BytesWritten, 10)
	wantBytes(t, "written to the second", report.File(dir+"/second").BytesWritten, 20)
}
