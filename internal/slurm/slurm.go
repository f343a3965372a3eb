// Package slurm knows how Slurm names steps and lays out cgroups.
package slurm

import "strconv"

// StepName returns a step id as Slurm's commands and cgroups write it.
func StepName(id uint32) string {
	switch id {
	case 0xfffffffb:
		return "batch"
	case 0xfffffffc:
		return "extern"
	case 0xfffffffa:
		return "interactive"
	default:
		return strconv.FormatUint(uint64(id), 10)
	}
}
