//go:build linux

package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/cluster"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// start measures what tracing adds to a step that does nothing, from srun's start to its end, on an idle node.
func (b *bench) start() {
	const manyTasks = 65
	slurm := cluster.Start(b.t, cluster.ConfigFromEnvironment())
	milliseconds := make([]samples, 4)
	interleave(len(milliseconds), func(i int) {
		tasks, traced, dir := []int{1, manyTasks}[i/2], i%2 == 1, slurm.WorkDir(b.t)
		argv, want := []string{"srun", "-N1", "--overcommit", "-n" + strconv.Itoa(tasks)}, 0
		if traced {
			argv, want = append(argv, "--iotrace"), tasks
		}
		time.Sleep(300 * time.Millisecond) // for Slurm to release the last job
		start := time.Now()
		slurm.Run(b.t, dir, append(argv, "true")...)
		milliseconds[i] = append(milliseconds[i], time.Since(start).Seconds()*1e3)
		if logs, _ := filepath.Glob(dir + "/*/*/*.iot"); len(logs) != want {
			b.t.Fatalf("%q left %d logs", argv, len(logs))
		} else if traced {
			harness.Logs(dir).CompleteReport(b.t)
		}
	})
	one, many := milliseconds[1].minus(milliseconds[0]), milliseconds[3].minus(milliseconds[2])
	fmt.Printf("\nstart: `srun true` takes %s ms untraced\n", milliseconds[0])
	fmt.Printf("  ms added to a step of one task, closing its log included  %s\n", one)
	fmt.Printf("  ms added for each further task, up to %d                  %s\n", manyTasks, many.minus(one).times(1.0/(manyTasks-1)))
}
