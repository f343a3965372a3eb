//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

func init() {
	register("random", "SEED DIR PROCESSES THREADS MOVES", `"random-threads" in several processes at once`, func(args []string) {
		seed, dir := number(args[0]), args[1]
		var children []int
		for process := range number(args[2]) {
			argv := []string{"workload", "random-threads", strconv.Itoa(seed), dir, strconv.Itoa(process), args[3], args[4]}
			children = append(children, must(syscall.ForkExec(self, argv, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})))
		}
		for _, pid := range children {
			awaitChild(pid)
		}
	})
	register("random-threads", "SEED DIR PROCESS THREADS MOVES",
		"make random calls below DIR, the working directory, and print the events to expect", randomThreads)
}

func randomThreads(args []string) {
	seed, dir, process := number(args[0]), args[1], number(args[2])
	models := make([]*model, number(args[3]))
	var threads sync.WaitGroup
	for thread := range models {
		threads.Go(func() {
			runtime.LockOSThread()
			random := rand.New(rand.NewPCG(uint64(seed), uint64(process)<<32|uint64(thread)))
			m := newModel(random, dir, fmt.Sprintf("p%d-t%d", process, thread))
			for range number(args[4]) {
				m.move()
			}
			for len(m.handles) > 0 {
				m.close()
			}
			m.expect("close", "close", m.folder()).done(unix.Close(m.folderFD))
			models[thread] = m
		})
	}
	threads.Wait()
	for _, m := range models {
		printEvents(m.events)
	}
}
