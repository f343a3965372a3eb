//go:build linux

package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

type tracer struct {
	name string
	// shorten divides the number of calls, so that a slow tracer does not take all day.
	shorten int
	// seesRequests says that it can trace I/O that is no system call.
	seesRequests bool
	// run fails the benchmark unless the tracer saw that many witnesses.
	run func(w workload, argv []string, witnesses int) timing
}

func (b *bench) tracers(w workload) []tracer {
	all := []tracer{
		{"untraced", 1, true, func(_ workload, argv []string, _ int) timing { return b.timed(command(argv...)) }},
		{"bare probe", 1, false, b.bareProbe},
		{"iotrace terse", 1, true, b.iotrace("terse")},
		{"iotrace typical", 1, true, b.iotrace("typical")},
		{"bpftrace", 1, false, b.bpftrace},
		{"strace", 50, false, b.strace},
	}
	if library := os.Getenv("DARSHAN_LIB"); library != "" {
		all = append(all, tracer{"Darshan counters", 1, false, b.darshan(library, false)}, tracer{"Darshan DXT", 1, false, b.darshan(library, true)})
	}
	return slices.DeleteFunc(all, func(t tracer) bool {
		return t.name != "untraced" && !matches(tracers, t.name) || w.witness.syscall == "" && !t.seesRequests
	})
}

// overhead compares all tracers on one workload.
func (b *bench) overhead(w workload) {
	tracers := b.tracers(w)
	perCall, whole := map[string]samples{}, map[string]samples{}
	interleave(len(tracers), func(i int) {
		t, calls := tracers[i], w.calls
		if !w.fixed {
			calls /= t.shorten
		}
		took := t.run(w, w.argv(calls), calls/w.per)
		perCall[t.name] = append(perCall[t.name], took.loop/float64(calls)*1e6)
		if calls == w.calls {
			whole[t.name] = append(whole[t.name], took.whole)
		}
	})

	fmt.Printf("\n%s: %d %s; untraced %s µs each\n", w.name, w.calls, w.what, perCall["untraced"])
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  tracer\tµs added to each\tloop ratio\twhole-run ratio")
	added := map[string]samples{}
	for _, t := range tracers[1:] {
		added[t.name] = perCall[t.name].minus(perCall["untraced"])
		run := "-"
		if whole[t.name] != nil {
			run = whole[t.name].over(whole["untraced"]).String()
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", t.name, added[t.name], perCall[t.name].over(perCall["untraced"]), run)
	}
	harness.Check(b.t, table.Flush())
	for _, pair := range [][2]string{
		{"iotrace typical", "bare probe"}, {"iotrace typical", "bpftrace"}, {"iotrace typical", "Darshan DXT"}, {"iotrace terse", "Darshan counters"},
	} {
		if w.name == "read" && added[pair[0]] != nil && added[pair[1]] != nil {
			fmt.Printf("  added by %s / by %s: %s\n", pair[0], pair[1], added[pair[0]].over(added[pair[1]]))
		}
	}
}

func (b *bench) iotrace(level string) func(workload, []string, int) timing {
	return func(w workload, argv []string, witnesses int) timing {
		cmd, logs := b.daemon.Prepare(b.t, b.dir, level, argv...)
		took := b.timed(cmd)
		b.requireAll(logs, w, witnesses)
		return took
	}
}

// requireAll fails the benchmark unless a log lost nothing, and counts exactly that many witnesses.
func (b *bench) requireAll(logs harness.Logs, w workload, witnesses int) {
	log := harness.OpenLog(b.t, logs.Only(b.t))
	totals, err := log.Totals()
	harness.Check(b.t, err)
	seen := int64(0)
	for _, total := range totals {
		if total.Op == w.witness.op && total.File != nil && strings.HasPrefix(total.File.Path, w.prefix) {
			seen += total.Calls - total.Errors
		}
	}
	if footer := log.Footer(); seen != int64(witnesses) || footer == nil || footer.Losses.Any() {
		b.t.Fatalf("%s: iotrace counted %d of %d calls, with the footer %+v", w.name, seen, witnesses, footer)
	}
}

// requireSeen is for the peers, which also count the calls that a program makes as it starts.
func (b *bench) requireSeen(peer string, w workload, seen, witnesses int) {
	if seen < witnesses {
		b.t.Fatalf("%s: %s saw %d of %d calls", w.name, peer, seen, witnesses)
	}
}
