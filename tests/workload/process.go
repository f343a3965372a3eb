//go:build linux

package main

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// self needs no lookup, which would show in the trace.
const self = "/proc/self/exe"

func init() {
	register("threads", "N PREFIX COUNT SIZE", `N threads each "write" PREFIX<its tid>`, func(args []string) {
		runThreads(args, func() {})
	})
	register("gated-threads", "N PREFIX COUNT SIZE", `the same, but once the threads exist, "say ready + gate"`, func(args []string) {
		runThreads(args, func() { runSteps([]string{"say", "ready", "+", "gate"}) })
	})
	register("child", "STEPS...", "run the remaining steps in a child process, and wait for it", func(args []string) {
		pid := must(syscall.ForkExec(self, append([]string{"workload"}, args...), &syscall.ProcAttr{
			Env: os.Environ(), Files: []uintptr{0, 1, 2},
		}))
		awaitChild(pid)
	})
	register("exec", "PROGRAM ARGV...", "become PROGRAM", execute)
	register("thread-exec", "PROGRAM ARGV...", "the same from a thread that is not the leader, whose id it prints", func(args []string) {
		go func() {
			runtime.LockOSThread()
			fmt.Println(unix.Gettid())
			execute(args)
		}()
		sleep(nil)
	})
}

func awaitChild(pid int) {
	var status unix.WaitStatus
	must(unix.Wait4(pid, &status, 0, nil))
	if status != 0 {
		fail("child ended with wait status %#x", status)
	}
}

func execute(args []string) { check(unix.Exec(args[0], args[1:], os.Environ())) }

// runThreads calls gate when all threads exist and none has begun.
func runThreads(args []string, gate func()) {
	var started, finished sync.WaitGroup
	begin := make(chan struct{})
	for range number(args[0]) {
		started.Add(1)
		finished.Go(func() {
			runtime.LockOSThread()
			started.Done()
			<-begin
			writeFile(args[1]+strconv.Itoa(unix.Gettid()), unix.O_TRUNC, number(args[2]), number(args[3]))
		})
	}
	started.Wait()
	gate()
	close(begin)
	finished.Wait()
}
