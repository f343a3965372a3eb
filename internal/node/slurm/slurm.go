// Package slurm knows how Slurm names steps and lays out cgroups.
package slurm

import "strconv"

const batchStep = 0xfffffffb

var specialSteps = map[uint32]string{batchStep: "batch", 0xfffffffc: "extern", 0xfffffffa: "interactive"}

// StepName returns a step id as Slurm's commands and cgroups write it.
func StepName(id uint32) string {
	if name, special := specialSteps[id]; special {
		return name
	}
	return strconv.FormatUint(uint64(id), 10)
}
