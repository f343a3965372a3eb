//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

const ranks = 4

func iorBenchmarks() []benchmark {
	return append(ifOnPath("ior",
		ior("IOR file per process", "write", "-a POSIX -F -t 1m -b 128m -e"),
		ior("IOR shared", "write", "-a POSIX -t 1m -b 16m -s 8 -e"),
		ior("IOR O_DIRECT", "write", "-a POSIX -F -t 1m -b 128m -e --posix.odirect"),
		ior("IOR O_DIRECT, reading", "read", "-a POSIX -F -t 1m -b 128m --posix.odirect"),
		ior("IOR collective", "write", "-a MPIIO -c -t 64k -b 64k -s 1024 -e"),
	), ifOnPath("mdtest", benchmark{"mdtest", mdtest})...)
}

// ifOnPath is for the programs that Debian does not package.
func ifOnPath(program string, benchmarks ...benchmark) []benchmark {
	if _, err := exec.LookPath(program); err != nil {
		fmt.Println("Not run, because it is not on the PATH:", program)
		return nil
	}
	return benchmarks
}

func mpirun(t harness.T, command string) []string {
	options := fmt.Sprint("--allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo --mca btl ^tcp -n ", ranks, " ")
	return append([]string{harness.Tool(t, "mpirun")}, strings.Fields(options+command)...)
}

func ior(name, lane, options string) benchmark {
	return benchmark{name, func(t harness.T, dir string) comparison {
		// The files are kept, because IOR does not time their removal.
		command := "ior -k -o " + dir + "/data " + options
		if lane == "read" {
			argv := mpirun(t, command+" -w")
			harness.Start(t, exec.Command(argv[0], argv[1:]...)).Succeed(t)
		}
		logs, result := harness.Shared(t).Trace(t, dir, "", mpirun(t, command+" -"+lane[:1])...)
		// The columns are MiB/s, seven others, and the seconds from open to close.
		own := numbers(t, result.Stdout, `(?m)^`+lane+` +(\S+)(?: +\S+){7} +(\S+)`)[0]
		return compare(t, logs, lane, own[0]*(1<<20), seconds(own[1]))
	}}
}

func mdtest(t harness.T, dir string) comparison {
	const items = 4000
	logs, result := harness.Shared(t).Trace(t, dir, "", mpirun(t, fmt.Sprint("mdtest -u -n ", items, " -d ", dir))...)
	var took float64
	for _, rate := range numbers(t, result.Stdout, `(?m)^ +(?:Directory|File) [a-z]+ +:? *([0-9.]+)`) {
		if rate[0] > 0 {
			took += ranks * items / rate[0]
		}
	}
	return compare(t, logs, "", 0, seconds(took))
}

// numbers returns the groups of each match of a pattern.
func numbers(t harness.T, output, pattern string) (rows [][]float64) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(output, -1) {
		var row []float64
		for _, text := range match[1:] {
			value, err := strconv.ParseFloat(text, 64)
			harness.Check(t, err)
			row = append(row, value)
		}
		rows = append(rows, row)
	}
	if rows == nil {
		t.Fatalf("no %s in:\n%s", pattern, output)
	}
	return rows
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
