//go:build linux && guest

package guest

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

const export = "/xfs"

// clientOptions are those of each file system type that a test may ask for.
var clientOptions = map[string]string{
	"nfs4": "vers=4.2,clientaddr=127.0.0.1",
	"nfs":  "vers=3,nolock,noac,port=2049,proto=tcp,mountport=20048,mountproto=tcp",
}

// mountNFS serves the XFS disk on the loopback with the kernel's server, and returns where the client has it.
//
// A guest has no rpc.mountd. The server needs it only to fill three caches, which can be done ahead of time.
func mountNFS(t *testing.T, fsType string) string {
	t.Helper()
	run(t, "modprobe", "-a", "nfsd", "nfsv3", "nfsv4")
	serveRPC(t, "unix", "/run/rpcbind.sock", 1)
	// Success, the 8 bytes of the root's handle by file system id 0, and one way to authenticate: Unix's.
	serveRPC(t, "tcp", "127.0.0.1:20048", 0, 8, 0x01000100, 0, 1, 1)
	harness.Check(t, unix.Mount("nfsd", "/proc/fs/nfsd", "nfsd", 0, ""))
	t.Cleanup(func() { harness.Check(t, unix.Unmount("/proc/fs/nfsd", 0)) })
	tell := func(file, format string, args ...any) {
		t.Helper()
		harness.Check(t, os.WriteFile("/proc/"+file, fmt.Appendf(nil, format+"\n", args...), 0))
	}
	const (
		never                = math.MaxInt32
		noSubtreeCheck, fsid = 0x400, 0x2000
	)
	tell("fs/nfsd/versions", "+3 +4")
	tell("fs/nfsd/nfsv4gracetime", "10") // the least
	tell("fs/nfsd/portlist", "tcp 2049")
	tell("fs/nfsd/threads", "4")
	t.Cleanup(func() { tell("fs/nfsd/threads", "0") })
	tell("net/rpc/auth.unix.ip/channel", "nfsd 127.0.0.1 %d guest", never)
	tell("net/rpc/nfsd.export/channel", "guest %s %d %d 65534 65534 0", export, never, noSubtreeCheck|fsid)
	tell("net/rpc/nfsd.fh/channel", `guest 1 \x00000000 %d %s`, never, export)

	dir := harness.TempDir(t)
	harness.Check(t, unix.Mount("127.0.0.1:/", dir, "nfs", 0, "hard,addr=127.0.0.1,"+clientOptions[fsType]))
	t.Cleanup(func() { harness.Check(t, unix.Unmount(dir, 0)) })
	// The first open waits out the grace time, which is long enough to be logged as hung.
	harness.MakeFile(t, dir, "first", 0)
	return dir
}

// stallServer makes the server sit on every write until resume is called.
func stallServer(t *testing.T) (resume func()) {
	t.Helper()
	run(t, "fsfreeze", "--freeze", export)
	stalled := true
	resume = func() {
		if stalled {
			stalled = false
			run(t, "fsfreeze", "--unfreeze", export)
		}
	}
	t.Cleanup(resume)
	return resume
}

func run(t *testing.T, argv ...string) {
	t.Helper()
	harness.Start(t, exec.Command(argv[0], argv[1:]...)).Succeed(t)
}
