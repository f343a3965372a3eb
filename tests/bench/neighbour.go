//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// neighbour measures what a traced job costs a process that is not traced.
func (b *bench) neighbour() {
	const calls = 2_000_000
	argv := b.loadCommand("seek", b.cachedFile())(calls)
	variants := []func() (undo func()){
		func() func() { return func() {} },
		func() func() {
			_, detach := b.attachProbe("empty_")
			return detach
		},
		func() func() {
			cmd, _ := b.daemon.Prepare(b.t, b.dir, "", harness.Workload(b.t), "say", "up", "+", "gate")
			gate, err := cmd.StdinPipe()
			harness.Check(b.t, err)
			job := harness.Start(b.t, cmd)
			job.AwaitOutput(b.t, "up")
			if b.links() == 0 {
				b.t.Fatalf("a job is traced, yet no link is attached")
			}
			return func() {
				_, err := gate.Write([]byte{0})
				harness.Check(b.t, err)
				job.Succeed(b.t)
				harness.Await(b.t, "the idle daemon to detach", func() bool { return b.links() == 0 })
			}
		},
	}
	perCall := make([]samples, len(variants))
	interleave(len(variants), func(i int) {
		defer variants[i]()()
		perCall[i] = append(perCall[i], b.timed(command(argv...)).loop/calls*1e9)
	})
	empty, traced := perCall[1].minus(perCall[0]), perCall[2].minus(perCall[0])
	fmt.Printf("\nneighbour: an untraced lseek takes %s ns beside an idle daemon, which has %d links\n", perCall[0], b.links())
	fmt.Printf("  ns added by an empty probe  %s\n  ns added by a traced job    %s\n  ratio                       %s\n", empty, traced, traced.over(empty))
}

// descriptors returns what the kernel says of each descriptor of a daemon.
func (b *bench) descriptors(daemon *harness.Tracer) (text string) {
	paths, err := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", daemon.Daemon.Cmd.Process.Pid))
	harness.Check(b.t, err)
	for _, path := range paths {
		text += readProc(path)
	}
	return text
}

func (b *bench) links() int { return strings.Count(b.descriptors(b.daemon), "link_type:") }
