package filesystem

import (
	"testing"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

func TestHoldingFindsTheDeepestMount(t *testing.T) {
	// The root comes late, as it does in /proc/self/mountinfo after a switch from the initramfs.
	mounts := NewMounts([]tracelog.Mount{
		{Point: "/proc", FSType: "proc"}, {Point: "/", FSType: "ext4"}, {Point: "/home", FSType: "autofs"},
		{Point: "/home", FSType: "nfs"}, {Point: "/home/a/hosts", FSType: "tmpfs"},
	})
	for path, want := range map[string]string{
		"/": "ext4", "/proc/1/maps": "proc", "/home": "nfs", "/home/": "nfs", "/home/a/b": "nfs", "/homework": "ext4",
		"/home/a/hosts": "tmpfs", "pipe:[7]": "", "": "",
	} {
		if got := mounts.Holding(path).FSType; got != want {
			t.Errorf("%q is on %q, want %q", path, got, want)
		}
	}
	if got := NewMounts(nil).Holding("/a/b"); got != (tracelog.Mount{}) {
		t.Errorf("an empty table gave %v", got)
	}
}
