//go:build linux && guest

package guest

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func TestLogOnNFSThatSquashesRoot(t *testing.T) {
	const user, squashRoot = 54321, 0x4
	mount := mountNFS(t, "nfs4")
	harness.Check(t, os.Mkdir(export+"/home", 0o700))
	harness.Check(t, os.Chown(export+"/home", user, user))
	// This replaces mountNFS's export with one of the same file system id.
	const noSubtreeCheck, fsid = 0x400, 0x2000
	harness.Check(t, os.WriteFile("/proc/net/rpc/nfsd.export/channel",
		fmt.Appendf(nil, "guest %s %d %d 65534 65534 0\n", export, math.MaxInt32, noSubtreeCheck|fsid|squashRoot), 0))
	home := mount + "/home"
	if err := os.Mkdir(home+"/roots", 0o755); !errors.Is(err, fs.ErrPermission) {
		t.Fatalf("root is not squashed: %v", err)
	}

	cmd := harness.Shared(t).Command(t, home, append([]string{"-o", "logs", "--"}, workload(t, "write file 5 100")...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	if result := harness.Start(t, cmd).Succeed(t); !strings.Contains(result.Stderr, "the log is in "+home+"/logs") {
		t.Fatalf("got %q", result.Stderr)
	}
	onServer := harness.Logs(export + "/home/logs")
	var stat syscall.Stat_t
	harness.Check(t, syscall.Stat(onServer.Only(t), &stat))
	equal(t, "owner and mode", []uint32{stat.Uid, stat.Mode & 0o7777}, []uint32{user, 0o600})
	equal(t, "bytes written", onServer.CompleteReport(t).File(home+"/file").BytesWritten, 500)
}
