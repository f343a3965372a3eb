//go:build linux

package steering

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// The program and its libc are at paths that the host lacks. Each case mounts the image at root.
func TestCallSitesInContainers(t *testing.T) {
	data := harness.Root(t) + "/tests/steering/testdata"
	for name, c := range map[string]struct{ mount, after string }{
		"a bound folder": {mount: "mount --bind image root"},
		"an overlay":     {mount: "mkdir empty && mount -t overlay -o lowerdir=empty:image none root"},
		// As with a SquashFS image, the host cannot reach it, so the container is still there when its log is written.
		"a file system of its own": {mount: "mount -t tmpfs none root && cp -a image/. root", after: "--linger"},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t)
			j.shell(fmt.Sprintf(`mkdir -p image/app image/out image/libs root
				cc -g -O2 -fPIC -shared -o image/libs/libsites.so '%[1]s/library.c'
				cc -g -O2 -o image/app/sites '%[1]s/sites.c' -Limage/libs -lsites -Wl,-rpath,/libs -Wl,--dynamic-linker=/libs/ld.so
				ldd /bin/true | awk '/libc\.so/ {print $3, "libc.so.6"} /ld-/ {print $1, "ld.so"}' | while read -r from to; do cp "$from" "image/libs/$to"; done`, data))
			script := fmt.Sprintf(`unshare -m sh -c '%s && mount --bind . root/out && $W chroot root + chdir out + exec /app/sites sites %s'`, c.mount, c.after)
			logs, p, proceed := j.start("stack=2", "echo ready; "+script)
			if c.after != "" {
				harness.Await(t, "the writes in the log", func() bool {
					return len(logs.Paths(t)) > 0 && len(j.cat(logs, "--op", "write", "--path", "/out/buffered")) > 0
				})
				proceed()
			}
			p.Succeed(t)

			for file, want := range map[string][]string{
				"/out/direct":   {site(t, "save", data+"/sites.c", "direct") + "/app/sites+0x", site(t, "checkpoint", data+"/sites.c", "to save")},
				"/out/buffered": {site(t, "log_line", data+"/library.c", "from the library") + "/libs/libsites.so+0x", site(t, "main", data+"/sites.c", "to the library")},
			} {
				got := j.cat(logs, "--op", "write", "--path", file)[0].Stack
				if len(got) != 2 || !strings.HasPrefix(got[0], want[0]) || !strings.HasPrefix(got[1], want[1]) {
					t.Errorf("%s: want frames that start with %q, got %q", file, want, got)
				}
			}
		})
	}
}
