//go:build linux

package main

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func init() {
	register("exit", "STATUS", "exit with STATUS", func(args []string) { os.Exit(number(args[0])) })
	register("kill", "SIGNAL", "send itself that signal number, and sleep", func(args []string) {
		check(unix.Kill(os.Getpid(), unix.Signal(number(args[0]))))
		sleep(nil)
	})
	register("sleep", "", "sleep until killed; fail after ten minutes", sleep)
	register("touch", "FILE", "create an empty FILE: one open, one close", func(args []string) {
		check(unix.Close(open(args[0], unix.O_WRONLY|unix.O_CREAT)))
	})
	register("await", "FILE", "poll with access calls until FILE exists", func(args []string) {
		for deadline := time.Now().Add(timeout); unix.Access(args[0], unix.F_OK) != nil; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				fail("%s never appeared", args[0])
			}
		}
	})
	register("say", "TEXT", "print a line", func(args []string) { fmt.Println(args[0]) })
	register("pid", "", "print the process id", func([]string) { fmt.Println(os.Getpid()) })
	register("gate", "", "wait for one byte of standard input", func([]string) { repeat(unix.Read, 0, 1, 1) })
}

// timeout bounds every wait, so that a broken test leaves no process behind.
const timeout = 10 * time.Minute

func sleep([]string) {
	time.Sleep(timeout)
	fail("nobody ended the sleep")
}
