package slurm

import (
	"cmp"
	"os"
	"strconv"
)

// Task is how Slurm knows a process.
type Task struct {
	Job, Step           uint32
	ID, Count           int
	JobName             string
	ArrayJob, ArrayTask string
	Attempt             string // empty for the first
}

// OwnTask reports whether this process runs in a task of srun or in a batch script, and in which.
func OwnTask() (Task, bool) {
	valid := true
	number := func(name, otherwise string) uint32 {
		n, err := strconv.ParseInt(cmp.Or(os.Getenv(name), otherwise), 10, 64)
		valid = valid && err == nil
		return uint32(n) // Slurm prints a special step as a negative number in some releases
	}
	t := Task{
		Job: number("SLURM_JOB_ID", ""), Step: number("SLURM_STEP_ID", strconv.FormatUint(batchStep, 10)),
		ID: int(number("SLURM_PROCID", "")), Count: int(number("SLURM_STEP_NUM_TASKS", "1")),
		JobName: os.Getenv("SLURM_JOB_NAME"), ArrayJob: os.Getenv("SLURM_ARRAY_JOB_ID"), ArrayTask: os.Getenv("SLURM_ARRAY_TASK_ID"),
		Attempt: os.Getenv("SLURM_RESTART_COUNT"),
	}
	return t, valid
}
