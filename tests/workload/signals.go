//go:build linux

package main

import (
	"fmt"
	"os"
	"os/signal"
	"time"

	"golang.org/x/sys/unix"
)

func init() {
	register("catch", "SIGNAL", `"say ready", wait for that signal number, and print how many came`, func(args []string) {
		caught := make(chan os.Signal, 16)
		signal.Notify(caught, unix.Signal(number(args[0])))
		fmt.Println("ready")
		select {
		case <-caught:
		case <-time.After(timeout):
			fail("no signal came")
		}
		time.Sleep(300 * time.Millisecond) // time for a duplicate to arrive
		fmt.Println("caught", 1+len(caught))
	})
	register("foreground", "", "fail unless standard input is a terminal with this process in its foreground", func([]string) {
		if group := must(unix.IoctlGetUint32(0, unix.TIOCGPGRP)); int(group) != unix.Getpgrp() {
			fail("the foreground is process group %d, not %d", group, unix.Getpgrp())
		}
	})
}
