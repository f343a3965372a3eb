// Package slurm knows how Slurm names steps and lays out cgroups.
package slurm

import "strconv"

const batchStep = 0xfffffffb

// StepName returns a step id as Slurm's commands and cgroups write it.
func StepName(id uint32) string {
	switch id {
	case batchStep:
		return "batch"
	case 0xfffffffc:
		return "extern"
	case 0xfffffffa:
		return "interactive"
	default:
		return strconv.FormatUint(uint64(id), 10)
	}
}
