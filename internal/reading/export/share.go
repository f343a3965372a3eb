package export

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Share is this process's position among the tasks that run the same export.
type Share struct {
	Task, Tasks int
	Run         string // the same for them all, and for no other export
}

// Alone is the share of a process that runs an export by itself.
func Alone() Share { return Share{Tasks: 1, Run: "pid" + strconv.Itoa(os.Getpid())} }

// SlurmShare reports whether this process is a task of srun, and which. SLURM_NTASKS would not do: batch scripts and
// salloc's shells have it too.
func SlurmShare() (share Share, isTask bool, err error) {
	task, tasks := os.Getenv("SLURM_PROCID"), os.Getenv("SLURM_STEP_NUM_TASKS")
	if task == "" || tasks == "" || inShell() {
		return Alone(), false, nil
	}
	if share.Task, err = strconv.Atoi(task); err == nil {
		share.Tasks, err = strconv.Atoi(tasks)
	}
	if err != nil || share.Task < 0 || share.Task >= share.Tasks {
		return share, false, fmt.Errorf("SLURM_PROCID=%q and SLURM_STEP_NUM_TASKS=%q name no task of a step", task, tasks)
	}
	for _, name := range []string{"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"} {
		number, _ := strconv.ParseUint(os.Getenv(name), 10, 64) // zero if unset
		share.Run += strconv.FormatUint(number, 10) + "."
	}
	share.Run += strconv.Itoa(share.Tasks)
	return share, true, nil
}

// inShell reports whether this process only inherited a step's variables, so that no other task runs the same command.
func inShell() bool {
	// Slurm numbers salloc's interactive step, and its other special ones, from here.
	const firstSpecialStep = 0xfffffff0
	if step, err := strconv.ParseInt(os.Getenv("SLURM_STEP_ID"), 10, 64); err == nil && (step < 0 || step >= firstSpecialStep) {
		return true
	}
	// A job that a task submitted inherits that task's variables.
	if cgroups, err := os.ReadFile("/proc/self/cgroup"); err == nil && strings.Contains(string(cgroups), "/step_batch") {
		return true
	}
	// The shell of srun --pty.
	terminal, err := os.Readlink("/proc/self/fd/0")
	return err == nil && os.Getenv("SLURM_PTY_PORT") != "" && strings.HasPrefix(terminal, "/dev/pts/")
}
