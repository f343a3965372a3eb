//go:build linux

package main

import "golang.org/x/sys/unix"

// These steps change the view of the main thread, and of the children that it starts.
func init() {
	register("mount", "TYPE SOURCE DIR OPTIONS", `mount in a private namespace; "-" is no options`, func(args []string) {
		options := args[3]
		if options == "-" {
			options = ""
		}
		mountPrivately(args[1], args[2], args[0], 0, options)
	})
	register("bind", "SOURCE TARGET", "the same for a bind mount", func(args []string) {
		mountPrivately(args[0], args[1], "", unix.MS_BIND, "")
	})
	register("rbind", "SOURCE TARGET", "the same with all that is mounted below SOURCE", func(args []string) {
		mountPrivately(args[0], args[1], "", unix.MS_BIND|unix.MS_REC, "")
	})
	register("chroot", "DIR", "change the root, and go there", func(args []string) {
		check(unix.Chroot(args[0]))
		check(unix.Chdir("/"))
	})
	register("pivot-root", "NEW OLD", "the same with pivot_root, after a mount", func(args []string) {
		check(unix.PivotRoot(args[0], args[1]))
		check(unix.Chdir("/"))
	})
}

var hasOwnMounts bool

func mountPrivately(source, target, fstype string, flags uintptr, options string) {
	if !hasOwnMounts {
		check(unix.Unshare(unix.CLONE_NEWNS))
		check(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
		hasOwnMounts = true
	}
	if err := unix.Mount(source, target, fstype, flags, options); err != nil {
		fail("mount %s (%s) on %s: %v", source, fstype, target, err)
	}
}
