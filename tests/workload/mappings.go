//go:build linux

package main

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

func init() {
	register("map-read", "FILE OFFSET SIZE", "map, close, read each page, and print the kernel's count of faults, and of major ones", func(args []string) {
		touchPages(mapRange(args, unix.PROT_READ, unix.MAP_SHARED), false)
	})
	register("map-copy", "FILE OFFSET SIZE", "the same, writing to each page of a private mapping", func(args []string) {
		touchPages(mapRange(args, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE), true)
	})
	register("map-sync", "FILE OFFSET SIZE", "the same with a shared one; then msync all but its first page", func(args []string) {
		memory := mapRange(args, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		touchPages(memory, true)
		check(unix.Msync(memory[os.Getpagesize():], unix.MS_SYNC))
	})
}

func mapRange(args []string, protection, flags int) []byte {
	access := unix.O_RDONLY
	if protection&unix.PROT_WRITE != 0 {
		access = unix.O_RDWR
	}
	fd := open(args[0], access)
	memory := must(unix.Mmap(fd, int64(number(args[1])), number(args[2]), protection, flags))
	check(unix.Close(fd))
	return memory
}

func touchPages(memory []byte, write bool) {
	var sum byte
	before, majorBefore := threadFaults()
	for at := 0; at < len(memory); at += os.Getpagesize() {
		if write {
			memory[at] = 1
		} else {
			sum += memory[at]
		}
	}
	after, majorAfter := threadFaults()
	fmt.Println(after-before, majorAfter-majorBefore)
	runtime.KeepAlive(sum) // or the compiler would drop the reads
}

func threadFaults() (all, major int) {
	var usage unix.Rusage
	check(unix.Getrusage(unix.RUSAGE_THREAD, &usage))
	return int(usage.Minflt + usage.Majflt), int(usage.Majflt)
}
