package slurm

import (
	"slices"
	"testing"

	"github.com/moby/sys/mountinfo"
)

func TestTaskCgroups(t *testing.T) {
	mounts := []*mountinfo.Info{
		{FSType: "cgroup", Root: "/", Mountpoint: "/cg/cpu,cpuacct", VFSOptions: "rw,cpu,cpuacct"},
		{FSType: "cgroup", Root: "/", Mountpoint: "/cg/memory", VFSOptions: "rw,memory"},
		{FSType: "cgroup2", Root: "/system.slice", Mountpoint: "/cg/unified"},
	}
	for membership, want := range map[string][]Cgroup{
		"0::/system.slice/n1_slurmstepd.scope/job_4/step_2/user/task_1\n":   {{0, "/cg/unified/n1_slurmstepd.scope/job_4/step_2/user/task_1"}},
		"0::/system.slice/slurmstepd.scope/sEKNKTV3WPV5/step_2/user/task_0": {{0, "/cg/unified/slurmstepd.scope/sEKNKTV3WPV5/step_2/user/task_0"}},
		"0::/system.slice/slurmstepd.scope/job_4/step_2/user/task_special":  nil,
		"0::/system.slice/slurmstepd.scope/job_4/step_batch/user/task_0":    nil,
		"0::/\n": nil,
		"4:memory:/slurm/uid_7/job_4/step_2\n3:cpu,cpuacct:/slurm_n1/uid_7/job_4/step_2/task_3\n": {{3, "/cg/cpu,cpuacct/slurm_n1/uid_7/job_4/step_2/task_3"}},
	} {
		if got := TaskCgroups(membership, "2", mounts); !slices.Equal(got, want) {
			t.Errorf("%q gave %v, want %v", membership, got, want)
		}
	}
}
