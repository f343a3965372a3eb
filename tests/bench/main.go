//go:build linux

// Command bench measures iotrace on this machine. It fails when a tracer missed a call, never for being slow.
package main

import (
	"flag"
	"fmt"
	"regexp"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

var (
	rounds  = flag.Int("rounds", 9, "interleaved rounds for each ratio")
	only    = flag.String("only", "", "run just the sections and workloads that match this `regexp`")
	tracers = flag.String("tracers", "", "compare just the tracers that match this `regexp`")
)

func matches(pattern *string, name string) bool {
	return regexp.MustCompile(*pattern).MatchString(name)
}

func main() {
	flag.Parse()
	harness.Program(func(t harness.T) {
		harness.RequireRoot(t)
		b := newBench(t)
		fmt.Printf("Medians of %d interleaved rounds, with their quartiles. Each ratio is taken within one round.\n", *rounds)
		for _, w := range b.workloads() {
			if matches(only, w.name) {
				b.overhead(w)
			}
		}
		for _, section := range []struct {
			name string
			run  func()
		}{{"neighbour", b.neighbour}, {"flood", b.flood}, {"logs", b.logs}, {"start", b.start}, {"scale", b.scale}, {"memory", b.memory}} {
			if matches(only, section.name) {
				section.run()
			}
		}
	})
}
