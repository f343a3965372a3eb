package slurm

import (
	"cmp"
	"os"
	"strconv"
)

// OwnTask returns the ids of the srun task or batch script that this process runs in, under the names that the daemon's
// "run" request gives them (docs/protocol.md). Outside Slurm it returns nil.
func OwnTask() map[string]string {
	ids := map[string]string{
		"job": os.Getenv("SLURM_JOB_ID"), "step": cmp.Or(os.Getenv("SLURM_STEP_ID"), strconv.FormatUint(batchStep, 10)),
		"task": os.Getenv("SLURM_PROCID"), "tasks": cmp.Or(os.Getenv("SLURM_STEP_NUM_TASKS"), "1"),
	}
	for key, text := range ids {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil
		}
		ids[key] = strconv.FormatUint(uint64(uint32(n)), 10) // some releases of Slurm print a special step as a negative number
	}
	ids["job_name"], ids["attempt"] = os.Getenv("SLURM_JOB_NAME"), os.Getenv("SLURM_RESTART_COUNT")
	ids["array_job"], ids["array_task"] = os.Getenv("SLURM_ARRAY_JOB_ID"), os.Getenv("SLURM_ARRAY_TASK_ID")
	return ids
}
