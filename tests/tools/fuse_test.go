//go:build linux

package tools

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// withBindfs is a script that shows the folder $1 at $2 through FUSE, as DAOS names itself, while the rest runs.
const withBindfs = `below=$(stat -c %d "$2"); bindfs -f -o nonempty,subtype=daos "$1" "$2" & at=$2; shift 2
	while [ "$(stat -c %d "$at")" = "$below" ]; do sleep 0.01; done
	"$@"; status=$?; umount "$at"; wait; exit $status`

// traceOnFUSE traces a program in dir, where dir/source is mounted at dir/m.
func traceOnFUSE(t *testing.T, dir, flags string, argv ...string) harness.Logs {
	t.Helper()
	harness.Tool(t, "bindfs")
	cmd, logs := harness.Shared(t).Prepare(t, dir, flags, argv...)
	cmd.Path, cmd.Args = harness.Tool(t, "sh"), append([]string{"sh", "-c", withBindfs, "sh", "source", "m"}, cmd.Args...)
	cmd.SysProcAttr = &unix.SysProcAttr{Unshareflags: unix.CLONE_NEWNS} // Go also makes the mounts private
	harness.Start(t, cmd).Succeed(t)
	return logs
}

type object = map[string]any

func TestFUSEKeepsNoAccountOfStorage(t *testing.T) {
	const size = 16 << 20
	for _, c := range []struct{ flags, options string }{{"", "--direct=1"}, {"", "--direct=0"}, {"terse", "--direct=1"}} {
		t.Run(c.flags+c.options, func(t *testing.T) {
			dir := harness.TempDirWith(t, "source", "m")
			harness.MakeFile(t, dir, "source/file", size)
			logs := traceOnFUSE(t, dir, c.flags, harness.Tool(t, "fio"), "--name=x", "--filename=m/file", "--rw=read", "--bs=64k", "--output=/dev/null", c.options)
			wantBytes(t, "read", logs.CompleteReport(t).File(dir+"/m/file").BytesRead, size)

			var report struct {
				Total, Profile object
				Mounts, Files  []object
				NotKnown       []string `json:"storage_not_known"`
			}
			logs.Decode(t, &report, "report", "--format", "json")
			var types []any
			for _, mount := range report.Mounts {
				if mount["mount"] == dir+"/m" {
					types = append(types, mount["fstype"])
				}
			}
			if diff := cmp.Diff([]any{[]any{"fuse.daos"}, []string{"fuse.daos"}}, []any{types, report.NotKnown}); diff != "" {
				t.Errorf("the mount's rows, and where storage is not known (-want +got):\n%s", diff)
			}
			// fio's own libraries, on a disk, keep their figures.
			shown := fmt.Sprint(report.Total["storage_bytes"], report.Files[0]["storage_bytes"])
			if text := fmt.Sprint(report.Profile["read"], report.Files[0]["profile"]); shown != "<nil> <nil>" || strings.Contains(text, "cache") {
				t.Errorf("want no figures about storage or the cache, got %s and %s", shown, text)
			}
			events := logs.Read(t, "cat", "--path", dir+"/m").Stdout
			text := logs.Read(t, "report").Stdout
			if strings.Contains(events, "storage_bytes") || strings.Contains(text, "% cached") || !strings.Contains(text, "not known on fuse.daos") {
				t.Errorf("got:\n%s\n%.1000s", text, events)
			}
		})
	}
}

func TestOverlapOnFUSETakesOneMount(t *testing.T) {
	dir := harness.TempDirWith(t, "source", "other", "m")
	write := func(rank int) string {
		return fmt.Sprintf("env RANK=%d %s write m/out 10 4096", rank, harness.Workload(t))
	}
	// Without its subtype, nothing says that a FUSE mount is shared.
	private := strings.Replace(withBindfs, "daos", "local", 1)
	for second, want := range map[string]bool{
		write(1): true,
		`unshare -m sh -c "$0" sh other m ` + write(1): false,
	} {
		script := fmt.Sprintf(`unshare -m sh -c "$0" sh source m sh -c '%s && %s' "$0"`, write(0), second)
		logs, _ := harness.Shared(t).Trace(t, dir, "", "sh", "-c", script, private)
		wantBytes(t, "written", logs.CompleteReport(t).File(dir+"/m/out").BytesWritten, 2*10*4096)
		if text := logs.Read(t, "report", "--format", "json").Stdout; strings.Contains(text, "overlapping-writes") != want {
			t.Errorf("%s: want overlapping-writes to be %t", second, want)
		}
	}
}
