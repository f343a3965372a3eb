//go:build linux

// Command demo traces a job on a throwaway two-node Slurm, and prints its report.
package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/hpc-iotrace/iotrace/tests/cluster"
	"github.com/hpc-iotrace/iotrace/tests/harness"
)

// Each task writes a file of its own size and sums it.
const job = `#!/bin/sh
dd if=/dev/urandom of=part.$SLURM_PROCID bs=64k count=$((32 * (SLURM_PROCID + 1))) status=none
cksum part.$SLURM_PROCID
`

func main() {
	harness.Program(func(t harness.T) {
		fmt.Println("Starting a two-node Slurm in private namespaces.")
		c := cluster.Start(t, cluster.ConfigFromEnvironment())
		dir := c.WorkDir(t)
		harness.Check(t, os.WriteFile(filepath.Join(dir, "job.sh"), []byte(job), 0o755))
		for _, line := range []string{
			"sinfo",
			"srun -N2 --ntasks-per-node=2 --iotrace ./job.sh",
			"ls -l iotrace-1/0",
			"iotrace cat iotrace-1 | grep part.3 | head -n 5",
			"iotrace report --top 4 iotrace-1",
		} {
			fmt.Printf("\n%s$ %s\n", c.User.Name, line)
			cmd := c.Command(t, dir, "sh", "-c", `PATH="$0:$PATH"; `+line, filepath.Dir(harness.Iotrace(t)))
			cmd.Stdout, cmd.Stderr = os.Stdout, os.Stdout
			c.Start(t, cmd).Succeed(t)
		}
	})
}
