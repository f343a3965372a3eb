//go:build linux

// Command run runs a shell command in one guest, and fails if it does.
//
//	go run ./tests/vm/run 6.1-arm64 'capture.test -test.v -test.run TestCalls'
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hpc-iotrace/iotrace/tests/harness"
	"github.com/hpc-iotrace/iotrace/tests/vm"
)

var suiteName = regexp.MustCompile(`\b(capture|guest|lustre|restart|slurm|tools)\.test\b`)

func main() {
	hostPrograms := flag.Bool("usr", false, "use this machine's /usr, such as its Slurm and fio, in the place of busybox")
	modules := flag.String("modules", "", "the folder of modules of a KERNEL that is given by its path")
	parameters := flag.String("append", "", "more for the kernel's command line")
	files := flag.String("files", "", "a folder to copy to /opt/files")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "Usage: run [OPTIONS] KERNEL COMMAND\nKERNEL is one of %v, or with -modules the path of an image.\n", vm.Kernels)
		flag.PrintDefaults()
	}
	flag.Parse()
	chosen := slices.IndexFunc(vm.Kernels, func(k vm.Kernel) bool { return k.String() == flag.Arg(0) })
	if flag.NArg() != 2 || (chosen < 0) == (*modules == "") {
		flag.Usage()
		os.Exit(2)
	}

	guest := vm.Guest{HostPrograms: *hostPrograms, Script: flag.Arg(1)}
	guest.CountedClock = strings.Contains(guest.Script, "slurm.test")
	for _, match := range suiteName.FindAllStringSubmatch(guest.Script, -1) {
		suite := "./tests/" + match[1]
		if match[1] == "guest" || match[1] == "lustre" {
			suite = "./tests/vm/" + match[1]
		}
		if !slices.Contains(guest.Suites, suite) {
			guest.Suites = append(guest.Suites, suite)
		}
	}
	harness.Program(func(t harness.T) {
		if chosen < 0 {
			guest.Kernel = vm.OwnKernel(t, flag.Arg(0), *modules, *parameters)
		} else {
			guest.Kernel = vm.Kernels[chosen]
			guest.Kernel.Parameters = *parameters
		}
		if *files != "" {
			var err error
			guest.Files, err = filepath.Abs(*files)
			harness.Check(t, err)
		}
		if status := guest.Run(t, os.Stdout); status != 0 {
			t.Errorf("exit status %d", status)
		}
	})
}
