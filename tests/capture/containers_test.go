//go:build linux

package capture

import (
	"os"
	"testing"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

type place struct{ Path, Mount, FSType string }

func placesOf(events harness.Events) []place {
	return column(events, func(e harness.Event) place { return place{e.Path, e.Mount, e.FSType} })
}

func TestPathsAreAsTheTaskSeesThemInContainers(t *testing.T) {
	dir := harness.TempDir(t)
	own := mountOf(t, dir)
	// Each case starts in dir, on a new tmpfs at "m", and ends in the folder where a file is then written.
	const overlay = "mkdir m/lower + mkdir m/upper + mkdir m/work + mkdir m/merged + mkdir m/lower/sub + touch m/lower/sub/file" +
		" + mount overlay none m/merged lowerdir=m/lower,upperdir=m/upper,workdir=m/work"
	harness.Check(t, os.Mkdir(dir+"/m", 0o755))
	harness.Check(t, os.Mkdir(dir+"/outer", 0o755))
	for name, c := range map[string]struct {
		steps string
		want  place
	}{
		"mount namespace":    {"chdir m", place{dir + "/m/file", dir + "/m", "tmpfs"}},
		"nested mounts":      {"mkdir m/n + mount ramfs none m/n - + mkdir m/n/sub + chdir m/n/sub", place{dir + "/m/n/sub/file", dir + "/m/n", "ramfs"}},
		"stacked mounts":     {"mount ramfs none m - + chdir m", place{dir + "/m/file", dir + "/m", "ramfs"}},
		"bound folder":       {"mkdir m/data + bind outer m/data + chdir m/data", place{dir + "/m/data/file", dir + "/m/data", own.FSType}},
		"bound file":         {"touch m/file + touch outer/other + bind outer/other m/file + chdir m", place{dir + "/m/file", dir + "/m/file", own.FSType}},
		"chroot to a mount":  {"chroot m", place{"/file", "/", "tmpfs"}},
		"chroot to a folder": {"mkdir m/root + chroot m/root + mkdir sub + chdir sub", place{"/sub/file", "/", "tmpfs"}},
		"bind in a chroot":   {"mkdir m/data + bind outer m/data + chroot m + chdir data", place{"/data/file", "/data", own.FSType}},
		// The chroot is for machines that run from their initial root, which cannot be pivoted.
		"pivot_root":          {"chroot m + mkdir new + mount ramfs none new - + mkdir new/old + pivot-root new new/old", place{"/file", "/", "ramfs"}},
		"pivot_root old root": {"chroot m + mkdir new + mount ramfs none new - + mkdir new/old + pivot-root new new/old + chdir old", place{"/old/file", "/old", "tmpfs"}},
		"overlayfs":           {overlay + " + chdir m/merged/sub", place{dir + "/m/merged/sub/file", dir + "/m/merged", "overlay"}},
		"overlayfs as root":   {overlay + " + chroot m/merged + chdir sub", place{"/sub/file", "/", "overlay"}},
	} {
		t.Run(name, func(t *testing.T) {
			logs, _ := trace(t, dir, "", "mount tmpfs none m - + "+c.steps+" + write file 2 100 + read "+c.want.Path+" 1 200 + stat file")

			events := logs.Events(t)
			equal(t, "writes", placesOf(events.Op("write")), []place{c.want, c.want})
			equal(t, "reads", placesOf(events.Op("read")), []place{c.want})
			equal(t, "a call that only names a path", placesOf(events.Op("stat")), []place{{Path: c.want.Path}})
			totals := logs.CompleteReport(t).File(c.want.Path)
			equal(t, "bytes in the report", []int64{totals.BytesRead, totals.BytesWritten}, []int64{200, 200})
		})
	}
}

func TestFilesOpenAcrossAChroot(t *testing.T) {
	dir := harness.TempDir(t)
	logs, _ := trace(t, dir, "", "mkdir root + hold root/inside 20 + hold outside 21 + write-fd 20 1 1 + write-fd 21 1 1"+
		" + chroot root + write-fd 20 1 1 + write-fd 21 1 1")

	writes := logs.Events(t).Op("write")
	equal(t, "paths", pathsOf(writes), []string{dir + "/root/inside", dir + "/outside", "/inside", dir + "/outside"})
	equal(t, "flagged as outside the root", column(writes, func(e harness.Event) bool { return e.OutsideRoot }), []bool{false, false, false, true})
}
